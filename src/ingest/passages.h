// A document's blocks as plain text that still knows where it stands, and the ways to cut it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/document.h"

namespace octavo::ingestion {

struct Passage {
  std::string text;
  std::vector<Place> places;  // A table has one for each row.
  bool is_table = false;
  size_t header_bytes = 0;  // A table's header rows, which open `text`.
};

Box united(const Box& a, const Box& b);

// A list item begins with its marker. A table has a line a row, with " | " between the cells.
Passage passage_of(const Block& block);

// From the coarsest to the finest.
enum class Grain { passage, line, sentence, word, half };

// The parts of `text` at `grain`, in order and without the white space between them.
std::vector<std::string_view> cut(std::string_view text, Grain grain);

}  // namespace octavo::ingestion
