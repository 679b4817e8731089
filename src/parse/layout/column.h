// The lines of one zone, and the measure and leading that they are set to.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "parse/layout/lines.h"

namespace octavo::parsing {

struct Column {
  std::vector<Line> lines;  // From the top.
  float left = 0;
  float right = 0;

  // From the edge at which a line's reading starts, and to the edge at which it ends.
  float lead(const Line& line) const {
    return line.right_to_left ? right - line.box.x1 : line.box.x0 - left;
  }
  float trail(const Line& line) const {
    return line.right_to_left ? line.box.x0 - left : right - line.box.x1;
  }
  bool is_centred(const Line& line) const {
    return lead(line) > line.style.size && std::abs(lead(line) - trail(line)) < line.style.size;
  }
};

Column make_column(const Sheet& sheet, std::vector<Run> runs);

// The usual distance between the baselines of a paragraph, for each type size on a sheet.
class Leading {
 public:
  explicit Leading(std::span<const Column> columns);
  float at_size(float size) const;

 private:
  std::map<float, float> by_size_;
  float usual_em_;
};

}  // namespace octavo::parsing
