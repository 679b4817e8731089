// Cuts a document into chunks that the model reads whole.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "octavo/document.h"
#include "octavo/ingest.h"

namespace octavo::ingestion {

struct TokenLimit {
  int max_tokens;
  std::function<int(std::string_view)> count;  // With the model's special tokens.
  int overlap = 0;  // The most that a chunk repeats of the one before it in its section.
};

struct CountedChunk {
  Chunk chunk;  // Without its id and source.
  int tokens;
};

// Every block but the page furniture lands in a chunk, in order. A chunk stays within one section,
// opens with its nearest headings, and ends at the coarsest boundary that lets it fit: a block, a
// line or table row, a sentence, a word. A table's later chunks repeat its header.
std::vector<CountedChunk> chunk_document(const Document& document, const TokenLimit& limit);

}  // namespace octavo::ingestion
