#include "parse/render/markup.h"

#include <algorithm>

#include "base/error.h"
#include "parse/basics/cells.h"
#include "parse/basics/strings.h"

namespace octavo::parsing {
namespace {

std::string percent_encoded(std::string_view text, std::string_view kept) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string out;
  for (const unsigned char c : text) {
    if ((c < 0x80 && std::isalnum(c)) || kept.find(static_cast<char>(c)) != kept.npos) {
      out += static_cast<char>(c);
    } else {
      out += {'%', digits[c >> 4], digits[c & 15]};
    }
  }
  return out;
}

// Only the web and mail: a link in a PDF may also run a script or open a local file.
bool is_safe_link(std::string_view target) {
  static constexpr std::string_view schemes[] = {"http:", "https:", "mailto:", "ftp:"};
  return is_among(ascii_lower(target.substr(0, target.find(':') + 1)), schemes);
}

void append_cell(std::string& out, const Cell& cell) {
  out += cell.header ? "<th" : "<td";
  if (cell.row_span > 1) out += concat(" rowspan=\"", cell.row_span, '"');
  if (cell.column_span > 1) out += concat(" colspan=\"", cell.column_span, '"');
  out += '>';
  std::string text = cell.text;
  std::ranges::replace(text, '\n', ' ');
  std::ranges::replace(text, '\r', ' ');
  append_html_text(out, text);
  out += cell.header ? "</th>" : "</td>";
}

}  // namespace

void append_html_text(std::string& out, std::string_view text) {
  for (const char c : text) {
    switch (c) {
      case '&':
        out += "&amp;";
        break;
      case '<':
        out += "&lt;";
        break;
      case '>':
        out += "&gt;";
        break;
      case '"':
        out += "&quot;";
        break;
      default:
        out += c;
    }
  }
}

void append_html_table(std::string& out, const Block& table) {
  const int columns = count_columns(table.cells);
  const int rows = count_rows(table.cells);
  std::vector<int> free_from_row(columns, 0);
  auto next = table.cells.begin();
  out += "<table>\n";
  for (int row = 0; row < rows; ++row) {
    out += "<tr>";
    for (int column = 0; column < columns; ++column) {
      for (; next != table.cells.end() && next->row == row && next->column == column; ++next) {
        append_cell(out, *next);
        std::fill_n(free_from_row.begin() + column, next->column_span, row + next->row_span);
      }
      if (free_from_row[column] <= row) out += "<td></td>";
    }
    out += "</tr>\n";
  }
  out += "</table>";
}

std::string encode_url(std::string_view text) { return percent_encoded(text, "-._~/:?#@!$&+,;=%"); }
std::string encode_path(std::string_view text) { return percent_encoded(text, "-._~/"); }

bool is_plain_number(std::string_view marker) {
  constexpr size_t max_digits = 9;  // CommonMark's.
  const size_t digits = marker.find_first_not_of("0123456789");
  return digits >= 1 && digits <= max_digits && digits + 1 == marker.size() &&
         (marker.back() == '.' || marker.back() == ')');
}

bool is_bullet(std::string_view marker) {
  constexpr std::string_view bullets = "-*+o–—−·•‣⁃∙◦○●■□▪▫◆◇♦❖►▶▸➢➤➔→§\uFFFD";
  const bool private_use = marker.size() == 3 && marker >= "\uE000" && marker <= "\uF8FF";
  const auto characters = std::ranges::count_if(marker, [](char c) { return (c & 0xC0) != 0x80; });
  return private_use || (characters <= 1 && bullets.find(marker) != bullets.npos);
}

std::vector<Span> runs_of(const Block& block) {
  const std::string& text = block.text;
  const auto size = static_cast<uint32_t>(text.size());
  std::vector<Span> runs;
  uint32_t done = 0;
  for (Span span : block.spans) {
    span.begin = std::max(span.begin, done);
    span.end = std::min(span.end, size);
    while (span.begin < span.end && text[span.begin] == ' ') ++span.begin;
    while (span.begin < span.end && text[span.end - 1] == ' ') --span.end;
    if (!is_safe_link(span.link)) span.link.clear();
    if (span.begin >= span.end || span == Span{span.begin, span.end}) continue;
    if (done < span.begin) runs.push_back({done, span.begin});
    done = span.end;
    runs.push_back(std::move(span));
  }
  if (done < size) runs.push_back({done, size});
  return runs;
}

}  // namespace octavo::parsing
