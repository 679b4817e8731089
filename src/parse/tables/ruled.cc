#include "parse/tables/ruled.h"

#include "parse/basics/characters.h"
#include "parse/tables/borders.h"

namespace octavo::parsing::tables {
namespace {

constexpr float min_stack_width = 40;  // In points, as are the next two.
constexpr float min_frame_height = 40;
constexpr float same_end = 7;
constexpr float max_padding_em = 4.5F;  // Between a ruling and the text of a row.

// What lies between two neighbouring rulings of a stack.
enum class Filling : uint8_t {
  cells,    // Text in columns, or walls.
  heading,  // A line or two that could name a section or the whole table.
  blank,    // The inside of a double rule, or a row with nothing in it.
  prose,    // Inside a lattice: a cell as wide as the table, or notes at its end.
  foreign,
};

bool has_same_ends(const Box& box, float x0, float x1) {
  return std::abs(box.x0 - x0) <= same_end && std::abs(box.x1 - x1) <= same_end;
}

// Whether a gutter has text on both sides and few lines cross it.
bool has_columns(std::span<const TextLine> lines) {
  return std::ranges::any_of(find_gutters(lines), [lines](const Gutter& gutter) {
    const float x = gutter.x;
    const auto crossing = std::ranges::count_if(lines, [x](const TextLine& line) {
      return std::ranges::any_of(line.phrases, [x](const Phrase& phrase) {
        return phrase.box.x0 < x && phrase.box.x1 > x;
      });
    });
    return crossing * 4 <= std::ssize(lines);
  });
}

// Two lines in turn that run from the left edge over most of the width.
bool has_paragraph(std::span<const TextLine> lines, const Box& band) {
  const auto is_wide = [&band](const TextLine& line) {
    return line.phrases.size() == 1 && line.box.x0 < band.x0 + 0.1F * width(band) &&
           width(line.box) > 0.8F * width(band);
  };
  return std::ranges::search_n(lines, 2, true, {}, is_wide).begin() != lines.end();
}

// The columns of a page, between the rule under its running head and some other.
bool has_prose_columns(std::span<const TextLine> lines, const Box& band) {
  const auto is_prose = [&band](const TextLine& line) {
    const Phrase& first = line.phrases.front();
    return first.is_long() && is_lower(first.first) && first.box.x0 < band.x0 + 3 * first.size;
  };
  const auto count = std::ranges::count_if(lines, is_prose);
  return count >= 8 && count * 5 > std::ssize(lines);
}

float widest_white(std::span<const TextLine> lines, const Box& band) {
  float widest = 0;
  float y = band.y0;
  for (const TextLine& line : lines) {
    widest = std::max(widest, line.box.y0 - y);
    y = line.box.y1;
  }
  return std::max(widest, band.y1 - y);
}

// Whether two narrower rulings of one width enclose text that has nothing on its left. Those over
// sums and under headings have labels there.
bool holds_ruled_table(const Rulings& rulings, const Box& band, std::span<const TextLine> lines) {
  const auto inner = between(rulings.across, band.y0 + touch, band.y1 - touch);
  for (const Ruling& top : inner) {
    if (!top.drawn || top.length() < min_stack_width ||
        !top.reaches(std::clamp(top.from, band.x0, band.x1)))
      continue;
    const auto is_bottom = [&top](const Ruling& ruling) {
      return ruling.at > top.at + 2 * touch &&
             has_same_ends({ruling.from, 0, ruling.to, 0}, top.from, top.to);
    };
    const auto bottom = std::find_if(inner.rbegin(), inner.rend(), is_bottom);
    if (bottom == inner.rend()) continue;
    int rows = 0;
    for (const TextLine& line : lines) {
      if (line.baseline < top.at || line.baseline > bottom->at) continue;
      if (line.box.x0 < top.from - touch) return false;
      rows += line.phrases.size() > 1;
    }
    return rows >= 2;
  }
  return false;
}

Filling classify_open(Survey& survey, const Box& band, std::span<const TextLine> lines) {
  if (lines.empty()) {
    return height(band) < 0.7F * survey.sheet().body_size ? Filling::blank : Filling::foreign;
  }
  const float em = lines.front().size;
  const float white = widest_white(lines, band);
  const auto sticks_out = [&](const TextLine& line) {
    return line.box.x0 < band.x0 - 2 * em || line.box.x1 > band.x1 + 2 * em;
  };
  if (white > max_padding_em * em || std::ranges::any_of(lines, sticks_out) ||
      has_paragraph(lines, band) || has_prose_columns(lines, band) ||
      holds_ruled_table(survey.rulings(), band, lines)) {
    return Filling::foreign;
  }
  const TextLine& last = lines.back();
  if (lines.size() > 2 && last.phrases.size() == 1 && last.size > 1.12F * em) {
    return Filling::foreign;  // The rulings underline the headings of sections.
  }
  if (has_columns(lines)) return Filling::cells;
  return lines.size() <= 2 && white < 1.3F * em ? Filling::heading : Filling::foreign;
}

// Whether a drawn side that is taller than a header begins or ends at `y`.
bool is_frame_end(const Rulings& rulings, float x, float y) {
  const auto ends_here = [y](const Ruling& ruling) {
    return ruling.drawn && ruling.length() > min_frame_height &&
           std::min(std::abs(ruling.from - y), std::abs(ruling.to - y)) < touch;
  };
  return std::ranges::any_of(between(rulings.down, x - same_end, x + same_end), ends_here);
}

bool is_outside_frame(const Rulings& rulings, const Box& band) {
  return (is_frame_end(rulings, band.x0, band.y0) || is_frame_end(rulings, band.x0, band.y1)) &&
         !rulings.has_wall(band.x0 - same_end, band.x0 + same_end, middle_y(band));
}

Filling classify(Survey& survey, const Box& band, std::span<const Box> lattices) {
  if (height(band) < touch) return Filling::blank;
  if (!survey.spend(lattices.size()) || survey.meets_table(band)) return Filling::foreign;
  bool in_lattice = false;
  for (const Box& lattice : lattices) {
    if (overlap_y(lattice, band) < touch || overlap_x(lattice, band) < touch) continue;
    if (has_same_ends(lattice, band.x0, band.x1)) {
      in_lattice = true;
    } else if (lattice.y0 > band.y0 + touch && lattice.y1 < band.y1 - touch &&
               height(lattice) > 3 * survey.sheet().body_size) {
      return Filling::foreign;
    }
  }
  const auto is_wall = [&band](const Ruling& ruling) {
    return std::min(ruling.to, band.y1) - std::max(ruling.from, band.y0) > 0.4F * height(band);
  };
  const auto inner = between(survey.rulings().down, band.x0 + 3 * touch, band.x1 - 3 * touch);
  if (in_lattice && std::ranges::any_of(inner, is_wall)) return Filling::cells;

  if (is_outside_frame(survey.rulings(), band)) return Filling::foreign;

  const std::vector<TextLine> lines = survey.lines_in(band);
  const auto opens_caption = [&survey](const TextLine& line) {
    return is_caption(survey.sheet(), line.phrases.front());
  };
  const Filling filling = classify_open(survey, band, lines);
  if (filling == Filling::foreign && !in_lattice) return filling;
  if (std::ranges::any_of(lines, opens_caption)) return Filling::foreign;
  if (filling != Filling::foreign) return filling;
  return lines.empty() ? Filling::blank : Filling::prose;
}

}  // namespace

std::vector<Stack> find_stacks(const Rulings& rulings, std::span<const Box> lattices) {
  std::vector<Ruling> across = bridge_gaps(rulings.across, lattices);
  across.insert(across.end(), rulings.across.begin(), rulings.across.end());
  for (const Box& lattice : lattices) {
    across.push_back({lattice.y0, lattice.x0, lattice.x1});
    across.push_back({lattice.y1, lattice.x0, lattice.x1});
  }
  std::erase_if(across, [](const Ruling& ruling) { return ruling.length() < min_stack_width; });
  std::ranges::stable_sort(across, std::greater{}, &Ruling::length);
  std::vector<Stack> stacks;
  for (const Ruling& ruling : across) {
    const auto stack = std::ranges::find_if(stacks, [&ruling](const Stack& other) {
      return has_same_ends({ruling.from, 0, ruling.to, 0}, other.x0, other.x1);
    });
    if (stack == stacks.end()) {
      stacks.push_back({ruling.from, ruling.to, {ruling.at}});
    } else {
      stack->levels.push_back(ruling.at);
    }
  }
  for (Stack& stack : stacks) std::ranges::sort(stack.levels);
  return stacks;
}

std::vector<Box> find_ruled_regions(Survey& survey, const Stack& stack,
                                    std::span<const Box> lattices) {
  std::vector<Box> regions;
  bool open = false;  // The last region may go on.
  Box heading = no_box;
  for (size_t level = 1; level < stack.levels.size(); ++level) {
    const Box band{stack.x0, stack.levels[level - 1], stack.x1, stack.levels[level]};
    const Filling filling = classify(survey, band, lattices);
    if (filling == Filling::blank) continue;
    if (filling == Filling::foreign) open = false;

    if (filling == Filling::cells) {
      if (!open) regions.push_back(unite(heading, band));
      regions.back().y1 = band.y1;
      open = true;
    }
    heading = filling == Filling::heading ? band : no_box;
  }
  return regions;
}

}  // namespace octavo::parsing::tables
