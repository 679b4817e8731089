// BERT's treatment of characters, as Hugging Face's `tokenizers` library does it.
#pragma once

#include <string>
#include <string_view>

namespace octavo::encoder {

struct NormalizerOptions {
  bool clean = true;        // Drops control characters.
  bool isolate_cjk = true;  // Makes each ideograph a word.
  bool strip_accents = true;
  bool lowercase = true;
};

// Appends `text` to `out` as valid UTF-8. Bytes that are not UTF-8 count as U+FFFD.
void normalize(std::string_view text, const NormalizerOptions& options, std::string& out);

// Removes the first word from normalised `text` and returns it; empty at the end. Words end at
// white space, and each punctuation mark is one.
std::string_view take_word(std::string_view& text);

}  // namespace octavo::encoder
