#include "parse/layout/column.h"

#include "parse/basics/tallies.h"
#include "parse/layout/formulas.h"
#include "parse/layout/patterns.h"

namespace octavo::parsing {
namespace {

constexpr float default_leading_em = 1.25F;
constexpr float max_leading_em = 2.6F;  // Double spacing.

}  // namespace

Column make_column(const Sheet& sheet, std::vector<Run> runs) {
  Column column{make_lines(sheet, std::move(runs)), far_away, -far_away};
  Mode<int> ends;
  for (Line& line : column.lines) {
    if (line.math_length > 0 && !line.reordered) mark_inline_formulas(sheet, line);
    line.bulleted =
        sheet.has_dot_before(line.box, line.baseline, line.style.size, line.right_to_left);
    column.left = std::min(column.left, line.box.x0);
    column.right = std::max(column.right, line.box.x1);
    ends.add(static_cast<int>(line.box.x1));
  }
  // Justified text has its own edge, which a long address or formula may overrun.
  const float justified = ends.value_or(0) + 1;
  const auto ends_there = [&](const Line& line) { return std::abs(line.box.x1 - justified) < 2; };
  const auto ends_past = [&](const Line& line) { return line.box.x1 >= justified + 2; };
  const auto count = std::ranges::count_if(column.lines, ends_there);
  if (count >= 3 && count > 2 * std::ranges::count_if(column.lines, ends_past)) {
    column.right = justified;
  }
  return column;
}

Leading::Leading(std::span<const Column> columns) {
  std::map<float, std::vector<float>> steps;
  for (const Column& column : columns) {
    for (size_t index = 1; index < column.lines.size(); ++index) {
      const Line& above = column.lines[index - 1];
      const Line& line = column.lines[index];
      const float em = line.style.size;
      const float step = line.baseline - above.baseline;
      const bool wrapped = column.trail(above) < line.first_word_width + 4 * em &&
                           !ends_sentence(above.text) && !list_marker(line.text);
      if (above.style.size == em && wrapped && step > 0.8F * em && step < max_leading_em * em) {
        steps[em].push_back(step);
      }
    }
  }
  size_t most = 1;
  usual_em_ = default_leading_em;
  for (auto& [size, found] : steps) {
    const auto typical = found.begin() + (found.size() - 1) / 2;
    std::ranges::nth_element(found, typical);
    if (found.size() > 1 || *typical < 1.6F * size) by_size_[size] = *typical;
    if (found.size() > most) {
      most = found.size();
      usual_em_ = *typical / size;
    }
  }
}

float Leading::at_size(float size) const {
  const auto found = by_size_.find(size);
  return found != by_size_.end() ? found->second : std::clamp(usual_em_, 1.2F, 1.5F) * size;
}

}  // namespace octavo::parsing
