// Draws tables for the tests, and describes those that are found.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"
#include "parse/layout/typesetter.h"

namespace octavo::parsing {

using Strings = std::vector<std::string>;
using Rows = std::vector<Strings>;
using Borders = std::vector<float>;

inline constexpr float leading = 12;

inline const std::string harbour_text =
    "the harbour lay quiet under a grey sky\n"
    "and the boats that had come in by dark\n"
    "were tied up along the wall to wait on\n";

inline const Rows fruit = {{"Fruit", "Crates", "Price"},
                           {"Apples", "120", "3.50"},
                           {"Pears", "85", "4.10"},
                           {"Plums", "9", "12.00"}};
inline const std::string fruit_text =
    "*Fruit|*Crates|*Price/Apples|120|3.50/Pears|85|4.10/Plums|9|12.00";

enum class Ruled : uint8_t { nowhere, at_ends_and_header, between_rows, everywhere };

struct Drawing : Typesetter {
  using Typesetter::Typesetter;

  Drawing& across(float x0, float x1, float y) {
    content.rules.push_back({{x0, y - 0.25F, x1, y + 0.25F}});
    return *this;
  }
  Drawing& down(float x, float y0, float y1) {
    content.rules.push_back({{x - 0.25F, y0, x + 0.25F, y1}});
    return *this;
  }
  Drawing& shade(const Box& box, uint32_t color = 0xCCCCCC) {
    content.shapes.push_back({box, Shape::Kind::rectangle, color});
    return *this;
  }

  // Cell by cell from the height `top`, with `padding` more between rows than between lines.
  Drawing& table(const Rows& rows, Ruled ruled, const Borders& xs = {100, 220, 300, 380},
                 float top = 200, float padding = 6) {
    float y = top;
    for (size_t row = 0; row < rows.size(); ++row) {
      if (ruled >= Ruled::between_rows || (ruled == Ruled::at_ends_and_header && row < 2)) {
        across(xs.front(), xs.back(), y);
      }
      ptrdiff_t lines = 1;
      for (size_t column = 0; column < rows[row].size(); ++column) {
        at(xs[column] + 5, y + 9 + padding / 2, rows[row][column]);
        lines = std::max(lines, std::ranges::count(rows[row][column], '\n') + 1);
      }
      y += lines * leading + padding;
    }
    if (ruled != Ruled::nowhere) across(xs.front(), xs.back(), y);
    if (ruled != Ruled::everywhere) return *this;
    for (const float x : xs) down(x, top, y);
    return *this;
  }

  Drawing& turn_all() {
    const float page_height = content.page.height;
    for (Rule& rule : content.rules) {
      rule.box = {page_height - rule.box.y1, rule.box.x0, page_height - rule.box.y0, rule.box.x1};
    }
    turn();
    return *this;
  }
};

// "/" parts rows and "|" cells. "*" marks a header, and "[2x3]" a span of rows by columns.
inline std::string describe_cells(const Block& table) {
  std::string text;
  int row = 0;
  int column = 0;
  for (const Cell& cell : table.cells) {
    for (; row < cell.row; ++row, column = 0) text += '/';
    for (; column < cell.column; ++column) text += '|';
    if (cell.header) text += '*';
    text += cell.text;
    if (cell.row_span * cell.column_span == 1) continue;
    text += concat('[', cell.row_span, 'x', cell.column_span, ']');
  }
  return text;
}

inline std::vector<Block> blocks_of(const std::vector<Drawing>& pages, bool merge_tables = true) {
  return lay_out({pages.begin(), pages.end()}, {}, merge_tables);
}

inline Strings tables_of(const std::vector<Drawing>& pages, bool merge_tables = true) {
  Strings tables;
  for (const Block& block : blocks_of(pages, merge_tables)) {
    if (block.kind == BlockKind::table) tables.push_back(describe_cells(block));
  }
  return tables;
}

inline std::string repeated(const std::string& text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

}  // namespace octavo::parsing
