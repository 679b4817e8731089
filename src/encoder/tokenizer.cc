#include "encoder/tokenizer.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace octavo::encoder {
namespace {

// A long text is read in stretches of about this size, and only as far as its tokens are wanted.
constexpr size_t stretch_bytes = 2048;

bool starts_character(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) != 0x80; }

std::vector<Token> normalized(std::vector<Token> tokens, const NormalizerOptions& options) {
  for (Token& token : tokens) normalize(std::exchange(token.text, {}), options, token.text);
  return tokens;
}

}  // namespace

Tokenizer::AddedTokens::AddedTokens(std::vector<Token> tokens) : tokens_(std::move(tokens)) {
  std::erase_if(tokens_, [](const Token& token) { return token.text.empty(); });
  std::ranges::stable_sort(tokens_, std::greater{}, [](const Token& t) { return t.text.size(); });
  for (const Token& token : tokens_) first_bytes_.set(static_cast<uint8_t>(token.text[0]));
}

std::pair<std::string_view, const Token*> Tokenizer::AddedTokens::take(
    std::string_view& text) const {
  for (size_t at = 0; at < text.size() && !tokens_.empty(); ++at) {
    if (!first_bytes_[static_cast<uint8_t>(text[at])]) continue;
    for (const Token& token : tokens_) {
      if (!text.substr(at).starts_with(token.text)) continue;
      const std::string_view before = text.substr(0, at);
      text.remove_prefix(at + token.text.size());
      return {before, &token};
    }
  }
  return {std::exchange(text, {}), nullptr};
}

bool Tokenizer::AddedTokens::span_words() const {
  return std::ranges::any_of(
      tokens_, [](const Token& token) { return token.text.find(' ') != std::string::npos; });
}

Tokenizer::Tokenizer(TokenizerSpec spec)
    : spec_(std::move(spec)),
      added_raw_(spec_.added_raw),
      added_normalized_(normalized(spec_.added_normalized, spec_.normalizer)),
      cuts_at_spaces_(!added_raw_.span_words() && !added_normalized_.span_words()) {
  word_starts_.reserve(2 * spec_.vocabulary.size());
  continuations_.reserve(spec_.vocabulary.size());
  for (const Token& token : spec_.vocabulary) {
    const std::string_view text = token.text;
    word_starts_[text] = token.id;
    if (text.starts_with(spec_.continuation_prefix)) {
      continuations_[text.substr(spec_.continuation_prefix.size())] = token.id;
    }
    longest_piece_bytes_ = std::max(longest_piece_bytes_, text.size());
  }
}

void Tokenizer::encode(std::string_view text, std::vector<TokenId>& ids, size_t limit) const {
  const size_t full = ids.size() + limit - 1;
  ids.push_back(spec_.first);
  while (!text.empty() && ids.size() < full) {
    const std::string_view stretch =
        cuts_at_spaces_ ? text.substr(0, text.find(' ', stretch_bytes)) : text;
    encode_stretch(stretch, ids, full);
    text.remove_prefix(stretch.size());
  }
  ids.resize(std::min(ids.size(), full));
  ids.push_back(spec_.last);
}

// May stop once `ids` holds `full` entries.
void Tokenizer::encode_stretch(std::string_view text, std::vector<TokenId>& ids,
                               size_t full) const {
  std::string buffer;
  while (!text.empty() && ids.size() < full) {
    const auto [raw, raw_token] = added_raw_.take(text);
    buffer.clear();
    normalize(raw, spec_.normalizer, buffer);
    for (std::string_view rest = buffer; !rest.empty();) {
      auto [words, token] = added_normalized_.take(rest);
      while (!words.empty() && ids.size() < full) encode_word(take_word(words), ids);
      if (token != nullptr) ids.push_back(token->id);
    }
    if (raw_token != nullptr) ids.push_back(raw_token->id);
  }
}

// Takes the longest piece again and again. A word that cannot be spelled so is one unknown token.
void Tokenizer::encode_word(std::string_view word, std::vector<TokenId>& ids) const {
  const size_t most = spec_.max_word_characters;
  if (word.size() > most && std::cmp_greater(std::ranges::count_if(word, starts_character), most)) {
    return ids.push_back(spec_.unknown);
  }
  const size_t start = ids.size();
  for (const Pieces* pieces = &word_starts_; !word.empty(); pieces = &continuations_) {
    size_t length = std::min(word.size(), longest_piece_bytes_);
    for (; length > 0; --length) {
      if (length < word.size() && !starts_character(word[length])) continue;
      if (const auto piece = pieces->find(word.substr(0, length)); piece != pieces->end()) {
        ids.push_back(piece->second);
        break;
      }
    }
    if (length == 0) {
      ids.resize(start);
      return ids.push_back(spec_.unknown);
    }
    word.remove_prefix(length);
  }
}

}  // namespace octavo::encoder
