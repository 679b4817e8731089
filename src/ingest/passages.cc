#include "ingest/passages.h"

#include <unicode/ubrk.h>
#include <unicode/utext.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <span>

#include "base/error.h"

namespace octavo::ingestion {
namespace {

constexpr std::string_view white_space = " \t\r\n";

void append_row(std::span<const Cell> cells, Passage& table) {
  if (!table.text.empty()) table.text += '\n';
  Place place{cells.front().page, cells.front().box, static_cast<uint32_t>(table.text.size())};
  int column = 0;
  for (const Cell& cell : cells) {
    for (; column < cell.column; ++column) table.text += " | ";
    table.text += cell.text;
    if (cell.page == place.page) place.box = united(place.box, cell.box);
  }
  std::replace(table.text.begin() + place.begin, table.text.end(), '\n', ' ');
  table.places.push_back(place);
}

Passage table_passage(std::span<const Cell> cells) {
  Passage table{.is_table = true};
  for (bool in_header = true; !cells.empty();) {
    const auto row_end =
        std::ranges::find_if(cells, [&](const Cell& cell) { return cell.row != cells[0].row; });
    const std::span row{cells.begin(), row_end};
    append_row(row, table);
    in_header = in_header && row.back().header;
    if (in_header) table.header_bytes = table.text.size();
    cells = cells.subspan(row.size());
  }
  return table;
}

std::vector<size_t> ends_at(std::string_view text, std::string_view separators) {
  std::vector<size_t> ends;
  for (size_t at = 0; (at = text.find_first_of(separators, at)) != std::string_view::npos; ++at) {
    ends.push_back(at);
  }
  return ends;
}

std::vector<size_t> sentence_ends(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  // "ss=standard" keeps "Dr." and "Fig." from ending a sentence.
  thread_local const icu::LocalUBreakIteratorPointer sentences{
      ubrk_open(UBRK_SENTENCE, "en@ss=standard", nullptr, 0, &status)};
  const icu::LocalUTextPointer units{
      utext_openUTF8(nullptr, text.data(), static_cast<int64_t>(text.size()), &status)};
  if (sentences.isValid()) ubrk_setUText(sentences.getAlias(), units.getAlias(), &status);
  if (!sentences.isValid() || U_FAILURE(status)) {
    throw Error{Code::unsupported, concat("ICU cannot find sentences: ", u_errorName(status))};
  }
  std::vector<size_t> ends;
  for (int32_t end = 0; (end = ubrk_next(sentences.getAlias())) != UBRK_DONE;) ends.push_back(end);
  return ends;
}

// The first boundary between characters in the second half, or else the last one before it.
size_t middle(std::string_view text) {
  size_t at = text.size() / 2;
  while (at < text.size() && U8_IS_TRAIL(text[at])) ++at;
  if (at < text.size()) return at;
  for (at = text.size() / 2; at > 0 && U8_IS_TRAIL(text[at]);) --at;
  return at;
}

std::vector<size_t> inner_ends(std::string_view text, Grain grain) {
  switch (grain) {
    case Grain::passage:
      return {};
    case Grain::line:
      return ends_at(text, "\n");
    case Grain::sentence:
      return sentence_ends(text);
    case Grain::word:
      return ends_at(text, white_space);
    case Grain::half:
      return {middle(text)};
  }
  return {};
}

}  // namespace

Box united(const Box& a, const Box& b) {
  return {std::min(a.x0, b.x0), std::min(a.y0, b.y0), std::max(a.x1, b.x1), std::max(a.y1, b.y1)};
}

Passage passage_of(const Block& block) {
  if (!block.cells.empty()) return table_passage(block.cells);
  const std::string marker = block.marker.empty() ? "" : block.marker + " ";
  Passage passage{marker + block.text, block.places};
  for (Place& place : passage.places) place.begin += place.begin > 0 ? marker.size() : 0;
  return passage;
}

std::vector<std::string_view> cut(std::string_view text, Grain grain) {
  std::vector<size_t> ends = inner_ends(text, grain);
  ends.push_back(text.size());
  std::vector<std::string_view> parts;
  size_t begin = 0;
  for (const size_t end : ends) {
    const std::string_view part = text.substr(begin, end - begin);
    const size_t first = part.find_first_not_of(white_space);
    if (first != std::string_view::npos) {
      parts.push_back(part.substr(first, part.find_last_not_of(white_space) + 1 - first));
    }
    begin = end;
  }
  return parts;
}

}  // namespace octavo::ingestion
