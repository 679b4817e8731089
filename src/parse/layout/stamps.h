// Text that lies over a page, and is set aside before the page is read.
#pragma once

#include <vector>

#include "parse/content.h"
#include "parse/layout/draft.h"

namespace octavo::parsing {

// Removes watermarks and all slanted text, which is read in the order drawn.
std::vector<Draft> take_stamps(PageContent& content);

}  // namespace octavo::parsing
