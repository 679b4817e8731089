// An input that its path, size and time do not show to be unchanged, while a plan is made.
#pragma once

#include <optional>
#include <string>

#include "ingest/inputs.h"
#include "ingest/records.h"

namespace octavo::ingestion {

struct Candidate {
  Input input;
  std::optional<Sighting> file;           // Absent where it cannot be read.
  const StoredDocument* known = nullptr;  // The document that it is, changed or not.
  std::string hash;                       // Empty where nothing can be learnt from it.
  std::string origin;                     // Of kept JSON: the source of its PDF.

  // The source that it would like, or its second or later choice.
  std::string name(int choice = 0) const {
    if (!origin.empty()) {
      return choice == 0 ? origin : origin + " (" + std::to_string(choice + 1) + ")";
    }
    return choice == 0 ? input.name()
                       : Input{input.given, input.path, input.name_parts + choice}.name();
  }
};

}  // namespace octavo::ingestion
