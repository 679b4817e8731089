// Which of a run's inputs the folder lacks, and the source that each is to have.
#pragma once

#include <cstdint>
#include <stop_token>
#include <vector>

#include "ingest/catalog.h"
#include "ingest/inputs.h"

namespace octavo::ingestion {

struct Work {
  Input input;
  std::string source;
  uint64_t size_bytes = 0;  // 0 where the file cannot be read.
};

// A guess at a file's share of the time, in no unit. Large files are mostly pictures, so it grows
// more slowly than the size.
double effort_of(const Work& work);

struct Plan {
  std::vector<Work> work;
  std::vector<Sighting> sightings;  // Files with known contents at a new path or time.
  int64_t unchanged = 0;
};

// A file at a known path is that document: unchanged, or to be replaced. A file at a new path is a
// known document that has moved if it has its name and contents. If it has only its name, it is
// another document and gets a longer name, so that nothing is lost.
Plan make_plan(std::vector<Input> inputs, const Catalog& catalog, const std::stop_token& stop);

}  // namespace octavo::ingestion
