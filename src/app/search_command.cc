#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "app/commands.h"
#include "app/output.h"
#include "base/error.h"
#include "ingest/records.h"

namespace octavo::app {
namespace {

std::string hit_text(int rank, const Hit& hit) {
  const Chunk& chunk = hit.chunk;
  std::string text = fmt::format("{}{}. {}, page{} {} (score {:.3f})\n", rank > 1 ? "\n" : "", rank,
                                 printable(chunk.source), chunk.pages.size() > 1 ? "s" : "",
                                 fmt::join(chunk.pages, ", "), hit.score);
  std::istringstream lines{chunk.text};
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) text += concat("   ", printable(line), "\n");
  }
  return text;
}

}  // namespace

int run(const SearchCommand& command, const std::stop_token& stop) {
  const std::vector<Hit> hits =
      search(command.out, command.query, command.k, show_downloads(), stop);
  if (hits.empty()) complain(concat(command.out, " holds no chunks; see `octavo status`"));
  int rank = 0;
  for (const Hit& hit : hits) print(command.json ? ingestion::to_line(hit) : hit_text(++rank, hit));
  return exit_ok;
}

}  // namespace octavo::app
