#include "parse/tables/rulings.h"

#include <array>
#include <numeric>

namespace octavo::parsing::tables {
namespace {

constexpr float same_line = 1.3F;  // In points, as are the next six.
constexpr float same_edge = 0.4F;
constexpr float min_length = 5;
constexpr float max_dot = 2;
constexpr float min_cell_width = 9;
constexpr float max_column_gap = 10.5F;
constexpr float max_joint_gap = 13;   // With the padding of two cells, which is shaded apart.
constexpr size_t max_rulings = 1024;  // Each way. It bounds the work on maps and drawings.
constexpr size_t shades_remembered = 32;

// Calls `visit` with each set of `things` that lie along one line, ordered by `from`.
template <class Thing, class Visit>
void for_each_line(std::span<Thing> things, float tolerance, Visit visit) {
  std::ranges::sort(things, {}, &Thing::at);
  for (size_t begin = 0, end = 0; begin < things.size(); begin = end) {
    end = begin + 1;
    while (end < things.size() && things[end].at - things[begin].at <= tolerance) ++end;
    const std::span<Thing> line = things.subspan(begin, end - begin);
    std::ranges::sort(line, {}, &Thing::from);
    visit(line);
  }
}

std::vector<Ruling> join(std::vector<Ruling> pieces) {
  std::vector<Ruling> joined;
  for_each_line<Ruling>(pieces, same_line, [&joined](std::span<const Ruling> line) {
    for (size_t next = 0; next < line.size();) {
      Ruling whole = line[next];
      float drawn_length = 0;
      for (; next < line.size() && line[next].from <= whole.to + touch; ++next) {
        whole.to = std::max(whole.to, line[next].to);
        if (line[next].drawn) drawn_length += line[next].length();
      }
      whole.drawn = drawn_length > whole.length() / 4;
      if (whole.length() >= min_length) joined.push_back(whole);
    }
  });
  if (joined.size() > max_rulings) {
    std::ranges::nth_element(joined, joined.begin() + max_rulings, std::greater{}, &Ruling::length);
    joined.resize(max_rulings);
  }
  std::ranges::sort(joined, {}, &Ruling::at);
  return joined;
}

std::vector<Joint> find_joints(std::vector<Ruling> pieces) {
  std::erase_if(pieces, [](const Ruling& piece) { return piece.length() < min_cell_width; });
  std::vector<Joint> joints;
  for_each_line<Ruling>(pieces, same_line, [&joints](std::span<const Ruling> line) {
    std::array ends{-far_away, -far_away};  // Of shading and of strokes, which may lie over it.
    for (const Ruling& piece : line) {
      float& end = ends[piece.drawn];
      if (piece.from > end - touch && piece.from < end + max_joint_gap) {
        joints.push_back({line.front().at, (end + piece.from) / 2});
      }
      end = std::max(end, piece.to);
    }
  });
  return joints;
}

// Where one side of a shaded rectangle begins or ends.
struct Corner {
  float at = 0;
  float from = 0;
  uint32_t color = 0;
  bool leading = false;  // The shade lies after `at`.
  int step = 0;          // 1 where the side begins, -1 where it ends.
};

void add_sides(std::vector<Corner>& corners, const Box& box, uint32_t color) {
  corners.insert(corners.end(), {{box.y0, box.x0, color, true, 1},
                                 {box.y0, box.x1, color, true, -1},
                                 {box.y1, box.x0, color, false, 1},
                                 {box.y1, box.x1, color, false, -1}});
}

// A side cannot be seen where the same colour goes on beyond it.
void add_visible_sides(std::vector<Corner> corners, std::vector<Ruling>& rulings) {
  const auto add_line = [&rulings](std::span<const Corner> line) {
    int leading = 0;
    int trailing = 0;
    for (size_t index = 0; index + 1 < line.size(); ++index) {
      const Corner& corner = line[index];
      (corner.leading ? leading : trailing) += corner.step;
      if ((leading > 0) != (trailing > 0) && line[index + 1].from - corner.from > same_line) {
        rulings.push_back({corner.at, corner.from, line[index + 1].from, false});
      }
    }
  };
  std::ranges::sort(corners, {}, &Corner::color);
  for (auto begin = corners.begin(); begin != corners.end();) {
    const auto end =
        std::ranges::upper_bound(begin, corners.end(), begin->color, {}, &Corner::color);
    for_each_line<Corner>({begin, end}, same_edge, add_line);
    begin = end;
  }
}

// Word processors shade a cell and then each line of text in it again.
std::vector<Shape> find_shades(const Sheet& sheet) {
  std::vector<Shape> shades;
  for (const Shape& shape : sheet.shapes) {
    if (!shape.is_shade() || area(shape.box) > 0.8F * sheet.width * sheet.height) continue;
    const auto hides = [&shape](const Shape& shade) {
      return shade.color == shape.color && encloses(grow(shade.box, same_edge), shape.box);
    };
    const auto recent = std::span(shades).last(std::min(shades.size(), shades_remembered));
    if (std::ranges::none_of(recent, hides)) shades.push_back(shape);
  }
  return shades;
}

// They show only on shading.
std::vector<Box> find_white_lines(const Sheet& sheet) {
  std::vector<Box> lines;
  std::vector<Box> shades;
  for (const Shape& shape : sheet.shapes) {
    const Box& box = shape.box;
    if (shape.is_shade()) {
      shades.push_back(grow(box, same_line));
    } else if (shape.kind == Shape::Kind::rectangle && shorter_side(box) <= touch) {
      const auto recent = std::span(shades).last(std::min(shades.size(), shades_remembered));
      const auto is_under = [&box](const Box& shade) { return holds_middle(shade, box); };
      if (std::ranges::any_of(recent, is_under)) lines.push_back(box);
    }
  }
  return lines;
}

// The pieces of the rulings that run across, once `turn` has been applied to every box.
template <class Turn>
std::vector<Ruling> find_pieces(const Sheet& sheet, std::span<const Shape> shades,
                                std::span<const Box> white_lines, Turn turn) {
  std::vector<Ruling> pieces;
  for (const Rule& rule : sheet.rules) {
    const Box box = turn(rule.box);
    if (width(box) >= height(box) || height(box) <= max_dot) {
      pieces.push_back({middle_y(box), box.x0, box.x1});
    }
  }
  for (const Box& line : white_lines) {
    const Box box = turn(line);
    if (width(box) >= height(box)) pieces.push_back({middle_y(box), box.x0, box.x1, false});
  }
  std::vector<Corner> corners;
  for (const Shape& shade : shades) add_sides(corners, turn(shade.box), shade.color);
  add_visible_sides(std::move(corners), pieces);
  return pieces;
}

std::vector<Ruling> cut(std::span<const Ruling> rulings, const Box& box) {
  std::vector<Ruling> kept;
  for (Ruling ruling : between(rulings, box.y0 - touch, box.y1 + touch)) {
    ruling.from = std::max(ruling.from, box.x0);
    ruling.to = std::min(ruling.to, box.x1);
    if (ruling.length() >= min_length) kept.push_back(ruling);
  }
  return kept;
}

}  // namespace

Rulings Rulings::inside(const Box& box) const {
  Rulings kept{cut(across, box), cut(down, transposed(box))};
  const auto begin = std::ranges::lower_bound(joints, box.y0 - touch, {}, &Joint::at);
  const auto end = std::ranges::upper_bound(joints, box.y1 + touch, {}, &Joint::at);
  std::copy_if(begin, end, std::back_inserter(kept.joints), [&box](const Joint& joint) {
    return joint.x > box.x0 + min_cell_width && joint.x < box.x1 - min_cell_width;
  });
  return kept;
}

bool Rulings::has_wall(float x0, float x1, float y) const {
  return std::ranges::any_of(between(down, x0, x1),
                             [y](const Ruling& ruling) { return ruling.reaches(y); });
}

Rulings find_rulings(const Sheet& sheet, std::span<const Box> typed) {
  const std::vector<Shape> shades = find_shades(sheet);
  const std::vector<Box> white_lines = find_white_lines(sheet);
  std::vector<Ruling> across = find_pieces(sheet, shades, white_lines, std::identity{});
  for (const Box& box : typed) across.push_back({middle_y(box), box.x0, box.x1});
  return {join(across), join(find_pieces(sheet, shades, white_lines, transposed)),
          find_joints(across)};
}

std::vector<Ruling> bridge_gaps(std::vector<Ruling> across, std::span<const Box> lattices) {
  const auto leads_to = [lattices](const Ruling& left, const Ruling& right) {
    const auto ends_here = [&left](const Box& lattice) {
      return std::abs(lattice.x1 - left.to) < touch && left.at > lattice.y0 - touch &&
             left.at < lattice.y1 + touch;
    };
    return right.from < left.to + max_column_gap && std::ranges::none_of(lattices, ends_here);
  };
  std::vector<Ruling> bridged;
  for_each_line<Ruling>(across, same_line, [&](std::span<const Ruling> line) {
    for (size_t next = 0; next < line.size();) {
      Ruling whole = line[next];
      const size_t second = ++next;
      for (; next < line.size() && leads_to(whole, line[next]); ++next) whole.to = line[next].to;
      if (next > second) bridged.push_back(whole);
    }
  });
  return bridged;
}

std::span<const Ruling> between(std::span<const Ruling> rulings, float low, float high) {
  const auto begin = std::ranges::lower_bound(rulings, low, {}, &Ruling::at);
  return {begin, std::ranges::upper_bound(begin, rulings.end(), high, {}, &Ruling::at)};
}

std::vector<Box> find_lattices(const Rulings& rulings) {
  // A disjoint-set forest over the rulings across and then those down, with bounds at the roots.
  std::vector<Box> boxes;
  boxes.reserve(rulings.across.size() + rulings.down.size());
  for (const Ruling& line : rulings.across) boxes.push_back({line.from, line.at, line.to, line.at});
  for (const Ruling& line : rulings.down) boxes.push_back({line.at, line.from, line.at, line.to});
  std::vector<size_t> parents(boxes.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&parents](size_t node) {
    while (parents[node] != node) node = parents[node] = parents[parents[node]];
    return node;
  };
  const size_t first_down = rulings.across.size();
  for (size_t index = 0; index < rulings.down.size(); ++index) {
    const Ruling& down = rulings.down[index];
    for (const Ruling& across : between(rulings.across, down.from - touch, down.to + touch)) {
      if (down.at < across.from - touch || down.at > across.to + touch) continue;
      const size_t kept = root(first_down + index);
      const size_t joined = root(&across - rulings.across.data());
      boxes[kept] = unite(boxes[kept], boxes[joined]);
      parents[joined] = kept;
    }
  }
  std::vector<Box> lattices;
  std::vector<bool> listed(boxes.size());
  for (size_t index = 0; index < rulings.down.size(); ++index) {
    const size_t set = root(first_down + index);
    const float x = rulings.down[index].at;
    if (listed[set] || x < boxes[set].x0 + 3 * touch || x > boxes[set].x1 - 3 * touch) continue;
    listed[set] = true;
    lattices.push_back(boxes[set]);
  }
  return lattices;
}

}  // namespace octavo::parsing::tables
