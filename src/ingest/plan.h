// What a run must do to bring the folder in step with its inputs.
#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <vector>

#include "ingest/catalog.h"
#include "ingest/inputs.h"
#include "octavo/parse.h"

namespace octavo::ingestion {

// A file to parse and embed.
struct Work {
  Input input;
  std::string source;
  uint64_t size_bytes = 0;  // 0 where the file cannot be read.
  int64_t modified_ns = 0;
  std::string hash;  // Empty where its size shows that no other file has its contents.

  // Of files with equal contents, only the first is worked on, unless that fails.
  std::vector<size_t> twins;  // The others' places in the plan.
  bool is_twin = false;
};

// A guess at a file's share of the time, in no unit. Large files are mostly pictures, so it grows
// more slowly than the size.
double effort_of(const Work& work);

struct Plan {
  Rearrangement rearrangement;  // It comes before the work.
  std::vector<Work> work;
  int64_t unchanged = 0;
  int64_t reused = 0;
  int64_t pruned = 0;
  std::vector<Problem> warnings;
};

struct PlanOptions {
  Prune prune = Prune::none;
  // A document that the folder has is still to be parsed again if this is false.
  std::function<bool(const StoredDocument&)> is_complete = [](const auto&) { return true; };
  ParseLimits limits;
  int jobs = 1;
};

// A file at a known path is that document: unchanged, or to be replaced. A file at a new path is a
// known document that has moved if it has its name and contents. If it has only its contents, it
// gets a copy of its rows, and the document leaves if its own file is gone. If it has only its
// name, it is another document and gets a longer name, so that nothing is lost.
Plan make_plan(Survey survey, const Catalog& catalog, const PlanOptions& options,
               const std::stop_token& stop);

}  // namespace octavo::ingestion
