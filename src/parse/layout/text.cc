#include "parse/layout/text.h"

#include <algorithm>

#include "parse/basics/characters.h"
#include "parse/basics/strings.h"

namespace octavo::parsing {
namespace {

constexpr size_t max_address_bytes = 200;

bool breaks_inside_address(std::string_view text, char32_t next) {
  text.remove_prefix(text.size() - std::min(text.size(), max_address_bytes));
  const std::string_view word = last_word(text);
  if (!contains(word, "://") && !word.starts_with("www.")) {
    return next == '/' && (word.ends_with("http:") || word.ends_with("https:"));
  }
  if (word.back() == '.' || word.back() == '/') return is_lower(next) || is_digit(next);
  return is_one_of(word.back(), U"-_=?&#%") || next == '/';
}

void append_separator(std::string& text, char32_t next) {
  std::string_view rest = text;
  const char32_t last = take_last(rest);
  const char32_t before = last_character(rest);
  const bool attached = before != ' ' && before != 0;
  if (last == 0 || breaks_inside_address(text, next)) return;
  if (is_hyphen(last) && attached) {
    text += undecided_break;
    return;
  }
  const bool dash = attached && (last == U'—' || last == U'–');
  if (!dash && !is_unspaced(last) && !is_unspaced(next)) text += ' ';
}

}  // namespace

void add_span(std::vector<Span>& spans, Span span, std::string_view text) {
  if (!spans.empty()) {
    Span& last = spans.back();
    const bool adjacent =
        last.end == span.begin || (last.end + 1 == span.begin &&
                                   (text[last.end] == ' ' || text[last.end] == undecided_break));
    if (adjacent && !last.latex.empty() && !span.latex.empty() &&
        is_one_of(last.latex.back(), U"=+-")) {
      last.latex += span.latex;  // A formula that wraps.
      last.end = span.end;
      return;
    }
    if (adjacent && last.bold == span.bold && last.italic == span.italic &&
        last.code == span.code && last.link == span.link && last.latex.empty() &&
        span.latex.empty()) {
      last.end = span.end;
      return;
    }
  }
  spans.push_back(std::move(span));
}

uint32_t append_line(Block& block, std::string_view line, std::span<const Span> spans) {
  append_separator(block.text, first_character(line));
  const auto offset = static_cast<uint32_t>(block.text.size());
  block.text += line;
  for (Span span : spans) {
    span.begin += offset;
    span.end += offset;
    add_span(block.spans, std::move(span), block.text);
  }
  return offset;
}

void erase_text(Block& block, std::span<const ByteRange> ranges) {
  if (ranges.empty()) return;
  std::string text;
  text.reserve(block.text.size());
  std::vector<uint32_t> new_begins;  // Where each range closes up.
  uint32_t from = 0;
  for (const ByteRange& range : ranges) {
    text.append(block.text, from, range.begin - from);
    new_begins.push_back(static_cast<uint32_t>(text.size()));
    from = range.end;
  }
  text.append(block.text, from);
  block.text = std::move(text);

  const auto shift = [&](uint32_t& offset) {
    const auto after = std::ranges::upper_bound(ranges, offset, {}, &ByteRange::begin);
    if (after == ranges.begin()) return;
    const size_t index = after - ranges.begin() - 1;
    offset = new_begins[index] + (offset - std::min(offset, ranges[index].end));
  };
  for (Span& span : block.spans) {
    shift(span.begin);
    shift(span.end);
  }
  std::erase_if(block.spans, [](const Span& span) { return span.begin == span.end; });
  for (Place& place : block.places) shift(place.begin);
}

Block split_text(Block& block, uint32_t at) {
  Block rest = block;
  const auto size = static_cast<uint32_t>(block.text.size());
  const ByteRange head{0, at < size && block.text[at] == ' ' ? at + 1 : at};
  const ByteRange tail{at, size};
  erase_text(rest, {&head, 1});
  erase_text(block, {&tail, 1});
  return rest;
}

}  // namespace octavo::parsing
