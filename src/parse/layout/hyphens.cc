// A hyphen at the end of a line either breaks a word or belongs to it. The document's own spelling
// elsewhere decides; failing that, the shape of the two halves does.
#include <algorithm>
#include <unordered_map>

#include "parse/basics/characters.h"
#include "parse/basics/strings.h"
#include "parse/layout/patterns.h"
#include "parse/layout/stages.h"
#include "parse/layout/text.h"

namespace octavo::parsing {
namespace {

constexpr size_t max_half_bytes = 48;
constexpr size_t rare_break_bytes = 2000;

bool begins_compounds(std::string_view word) {
  static constexpr std::string_view words[] = {"self", "well", "non",   "long", "short",
                                               "high", "low",  "cross", "half", "third"};
  return is_among(word, words);
}

bool ends_compounds(std::string_view word) {
  static constexpr std::string_view words[] = {"based", "related", "specific", "level", "term",
                                               "scale", "driven",  "oriented", "free",  "known"};
  return is_among(word, words);
}

// Any byte of a character beyond ASCII counts as a letter's.
bool is_word_byte(char byte) { return static_cast<unsigned char>(byte) >= 0x80 || is_letter(byte); }

// FNV-1a, blind to ASCII case.
uint64_t hash_word(std::string_view word, uint64_t hash = 0xCBF29CE484222325) {
  for (const char byte : word)
    hash = (hash ^ static_cast<unsigned char>(byte | 0x20)) * 0x100000001B3;
  return hash;
}

struct Break {
  char32_t hyphen = 0;
  uint32_t hyphen_begin = 0;
  std::string_view head;
  std::string_view tail;
  bool in_compound = false;  // As in "state-of-|the-art".

  uint64_t closed() const { return hash_word(tail, hash_word(head)); }
  uint64_t hyphenated() const { return hash_word(tail, hash_word("-", hash_word(head))); }
};

Break read_break(std::string_view text, size_t at) {
  std::string_view before = text.substr(0, at);
  const char32_t hyphen = take_last(before);
  size_t begin = before.size();
  while (begin > 0 && before.size() - begin < max_half_bytes && is_word_byte(text[begin - 1]))
    --begin;
  size_t end = at + 1;
  while (end < text.size() && end - at < max_half_bytes && is_word_byte(text[end])) ++end;
  return {hyphen, static_cast<uint32_t>(before.size()), before.substr(begin),
          text.substr(at + 1, end - at - 1),
          (begin > 0 && text[begin - 1] == '-' && before.size() - begin <= 3)};
}

// How often the document uses the spellings that its breaks ask about.
class Spellings {
 public:
  void ask_about(const Break& at) {
    for (const uint64_t hash :
         {at.closed(), at.hyphenated(), hash_word(at.head), hash_word(at.tail)}) {
      counts_.try_emplace(hash, 0);
    }
    ++breaks_;
  }
  bool empty() const { return counts_.empty(); }

  void read(std::string_view text) {
    bytes_ += text.size();
    uint64_t previous = 0;
    for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
      for (end = begin; end < text.size() && is_word_byte(text[end]);) ++end;
      const std::string_view word = text.substr(begin, end - begin);
      const char before = begin > 0 ? text[begin - 1] : ' ';
      const bool broken =
          before == undecided_break || (end + 1 < text.size() && text[end + 1] == undecided_break);
      if (word.empty() || broken) continue;
      if (before == '-') count(hash_word(word, hash_word("-", previous)));
      previous = hash_word(word);
      count(previous);
    }
  }

  bool keeps_hyphen(const Break& at) const {
    if (at.hyphen == soft_hyphen) return false;
    const char32_t last = last_character(at.head);
    const char32_t next = first_character(at.tail);
    if (!is_letter(last) || !is_letter(next)) return true;
    const int closed = counts_.at(at.closed());
    const int hyphenated = counts_.at(at.hyphenated());
    if (closed != hyphenated) return hyphenated > closed;
    if (is_lower(last) != is_lower(next) || at.in_compound || at.head.size() == 1) return true;
    if ((begins_compounds(at.head) && at.tail.size() > 3) || ends_compounds(at.tail)) return true;
    if (at.head.size() <= 3 || at.tail.size() <= 3) return false;
    const int known = (counts_.at(hash_word(at.head)) > 0) + (counts_.at(hash_word(at.tail)) > 0);
    // A producer that does not hyphenate breaks lines only at hyphens, and so seldom.
    return known >= (breaks_ * rare_break_bytes < bytes_ ? 1 : 2);
  }

 private:
  void count(uint64_t hash) {
    if (const auto found = counts_.find(hash); found != counts_.end()) ++found->second;
  }

  std::unordered_map<uint64_t, int> counts_;
  size_t breaks_ = 0;
  size_t bytes_ = 0;
};

template <class Visit>
void for_each_break(std::string_view text, Visit visit) {
  for (size_t at = text.find(undecided_break); at != text.npos;
       at = text.find(undecided_break, at + 1)) {
    visit(read_break(text, at), static_cast<uint32_t>(at));
  }
}

template <class Visit>
void for_each_text(std::span<Draft> drafts, Visit visit) {
  for (Draft& draft : drafts) {
    if (draft.block.kind != BlockKind::code) visit(draft.block.text);
    for (Cell& cell : draft.block.cells) visit(cell.text);
  }
}

void settle(Block& block, const Spellings& spellings) {
  std::vector<ByteRange> erased;
  for_each_break(block.text, [&](const Break& found, uint32_t at) {
    if (found.tail == "and" || found.tail == "und") {
      block.text[at] = ' ';  // "pre- and post-war"
    } else {
      erased.push_back({spellings.keeps_hyphen(found) ? at : found.hyphen_begin, at + 1});
    }
  });
  erase_text(block, erased);
}

}  // namespace

void settle_hyphens(std::span<Draft> drafts) {
  Spellings spellings;
  for_each_text(drafts, [&](const std::string& text) {
    for_each_break(text, [&](const Break& found, uint32_t) { spellings.ask_about(found); });
  });
  if (spellings.empty()) return;
  for_each_text(drafts, [&](const std::string& text) { spellings.read(text); });
  for (Draft& draft : drafts) {
    if (draft.block.kind != BlockKind::code) settle(draft.block, spellings);
    for (Cell& cell : draft.block.cells) {
      Block block{.text = std::move(cell.text)};
      settle(block, spellings);
      cell.text = std::move(block.text);
    }
  }
}

}  // namespace octavo::parsing
