#include "parse/tables/tables.h"

namespace octavo::parsing {

std::vector<Inset> take_tables(Sheet& /*sheet*/) { return {}; }

bool continue_table(Block& /*table*/, Block& /*next*/) { return false; }

}  // namespace octavo::parsing
