// The tallest white channel with a column on each side cuts a region into what is above it, the two
// sides, and what is below; each part is cut again. Lists, formulas and forms have such channels
// too. The order of drawing tells them apart: a producer finishes a column before it starts the
// next, but crosses a list's channel on every row. Only plain prose is believed against that order.
#include "parse/layout/zones.h"

#include <array>
#include <optional>

#include "parse/basics/characters.h"

namespace octavo::parsing {
namespace {

constexpr int cell_count = 256;  // Channels are found on a grid this many cells wide.
constexpr int max_depth = 24;
constexpr size_t max_visits_per_item = 48;  // Bounds the time spent on channels that fail.
constexpr float min_gutter_em = 0.4F;
constexpr float min_column_em = 3.5F;
constexpr float max_column_type = 12;  // In points. Columns of larger type are no wider for it.
constexpr float max_formula_height_em = 14;
constexpr int min_sure_rows = 12;
constexpr float line_gap_em = 0.9F;  // The most white between the cores of a paragraph's lines.
constexpr float min_prose_run_em = 9;
constexpr float max_overrun_em = 4;
constexpr int min_justified_rows = 5;
constexpr float section_gap_em = 1.4F;
constexpr float edge_share = 0.2F;  // Of the sheet's height, at the top and at the bottom.
constexpr float max_edge_size_em = 1.55F;
constexpr float edge_gap_em = 1.05F;

struct Item {
  Box box;
  const Run* run = nullptr;  // Null for an inset.
  size_t inset = 0;

  uint32_t drawn() const { return run->words.front().begin; }
};
using Items = std::span<Item>;

// Items [begin, end) of a region sorted from the top, with white all across above and below them.
struct Band {
  size_t begin = 0;
  size_t end = 0;
  Box box;
};

// White at `x` through the bands [first, last).
struct Channel {
  float x = 0;
  size_t first = 0;
  size_t last = 0;
};

struct Side {
  Box box = no_box;
  int rows = 0;
  int prose_rows = 0;
  uint32_t length = 0;
  bool has_inset = false;
  float last_baseline = -far_away;

  void add(const Item& item) {
    box = unite(box, item.box);
    if (!item.run) {
      has_inset = true;
      return;
    }
    const Run& run = *item.run;
    length += run.length;
    rows += std::abs(run.baseline - last_baseline) > 0.6F * run.size;
    prose_rows += width(run.core) >= min_prose_run_em * run.size;
    last_baseline = run.baseline;
  }
  bool is_prose(int min_rows) const { return prose_rows >= min_rows && prose_rows * 3 >= rows * 2; }
};

// A letter's addresses stand left and right, but one below the other.
bool has_sides_abreast(Items items, float x, float em) {
  std::array bottoms{-far_away, -far_away};
  for (const Item& item : items) {
    const bool left = item.box.x0 < x;
    if (item.box.y0 - bottoms[!left] < line_gap_em * em) return true;
    bottoms[left] = std::max(bottoms[left], item.box.y1);
  }
  return false;
}

Box extent(Items items) {
  Box box = no_box;
  for (const Item& item : items) box = unite(box, item.box);
  return box;
}

std::vector<Band> find_bands(Items items) {
  std::ranges::stable_sort(items, {}, [](const Item& item) { return item.box.y0; });
  std::vector<Band> bands;
  for (size_t index = 0; index < items.size(); ++index) {
    const Box& box = items[index].box;
    if (bands.empty() || box.y0 >= bands.back().box.y1) bands.push_back({index, index, box});
    bands.back().end = index + 1;
    bands.back().box = unite(bands.back().box, box);
  }
  return bands;
}

// Every channel that has something on both sides.
std::vector<Channel> find_channels(Items items, std::span<const Band> bands) {
  Box region = no_box;
  for (const Band& band : bands) region = unite(region, band.box);
  const float cell_width = std::max(width(region), 1.0F) / cell_count;
  const auto cell_of = [&](float x) {
    return static_cast<int>(std::clamp((x - region.x0) / cell_width, 0.0F, cell_count - 1.0F));
  };
  struct Cell {
    uint32_t white_since = 0;
    bool has_left = false;
    bool has_right = false;
  };
  std::array<Cell, cell_count> cells{};
  std::vector<Channel> channels;
  for (uint32_t band = 0; band <= bands.size(); ++band) {
    const bool past_end = band == bands.size();
    std::array<bool, cell_count> inked;
    inked.fill(past_end);
    for (size_t at = past_end ? 0 : bands[band].begin; !past_end && at < bands[band].end; ++at) {
      const int first = cell_of(items[at].box.x0);
      std::fill_n(&inked[first], std::max(1, cell_of(items[at].box.x1) + 1 - first), true);
    }
    const int leftmost = past_end ? 0 : cell_of(bands[band].box.x0);
    const int rightmost = past_end ? 0 : cell_of(bands[band].box.x1);
    int last_closed = -2;
    for (int index = 0; index < cell_count; ++index) {
      Cell& cell = cells[index];
      if (!inked[index]) {
        cell.has_left |= leftmost < index;
        cell.has_right |= rightmost > index;
        continue;
      }
      if (cell.has_left && cell.has_right) {
        if (last_closed != index - 1 || channels.back().first != cell.white_since) {
          channels.push_back({region.x0 + (index + 0.5F) * cell_width, cell.white_since, band});
        }
        last_closed = index;
      }
      cell = {band + 1};
    }
  }
  return channels;
}

// How often the order of drawing crosses `x`.
int count_crossings(Items items, float x) {
  std::vector<std::pair<uint32_t, bool>> sides;
  for (const Item& item : items) {
    if (item.run) sides.emplace_back(item.drawn(), item.box.x0 < x);
  }
  std::ranges::sort(sides);
  int crossings = 0;
  for (size_t at = 1; at < sides.size(); ++at)
    crossings += sides[at].second != sides[at - 1].second;
  return crossings;
}

// A formula or an address may overrun a justified column into the gutter. It counts as ending at
// the column's edge.
void trim_overruns(Items items, float em) {
  std::map<int, int> ends;
  for (const Item& item : items) {
    if (item.run && width(item.box) > min_prose_run_em * em) ++ends[static_cast<int>(item.box.x1)];
  }
  std::erase_if(ends, [](const auto& end) { return end.second < min_justified_rows; });
  for (Item& item : items) {
    const auto after = ends.upper_bound(static_cast<int>(item.box.x1));
    if (!item.run || after == ends.begin()) continue;
    const float edge = std::prev(after)->first + 1;
    if (item.box.x1 < edge + max_overrun_em * em && item.box.x0 < edge - em) {
      item.box.x1 = std::min(item.box.x1, edge);
    }
  }
}

class Cutter {
 public:
  explicit Cutter(const Sheet& sheet) : sheet_(sheet), em_(sheet.body_size) {}

  std::vector<Zone> cut_sheet(Items items) {
    const std::vector<Band> bands = find_bands(items);
    const size_t head = count_edge_bands(items, bands, Edge::top);
    const size_t foot = count_edge_bands(items, std::span(bands).subspan(head), Edge::bottom);
    const size_t begin = head > 0 ? bands[head - 1].end : 0;
    const size_t end = foot > 0 ? bands[bands.size() - foot].begin : items.size();
    add_zone(items.first(begin), Edge::top);
    cut(items.subspan(begin, end - begin), 0);
    add_zone(items.subspan(end), Edge::bottom);
    return std::move(zones_);
  }

 private:
  // A running head often has a part over each column, so it is set aside before the cutting.
  size_t count_edge_bands(Items items, std::span<const Band> bands, Edge edge) const {
    const bool top = edge == Edge::top;
    const auto band_at = [&](size_t rank) { return bands[top ? rank : bands.size() - 1 - rank]; };
    for (size_t count = 1; count <= 2 && count <= bands.size(); ++count) {
      const Band band = band_at(count - 1);
      const float reach = top ? band.box.y1 : sheet_.height - band.box.y0;
      if (reach > edge_share * sheet_.height / count || height(band.box) > 2 * em_) break;
      const auto is_small_text = [this](const Item& item) {
        return item.run && item.run->size < max_edge_size_em * em_;
      };
      if (!std::ranges::all_of(items.subspan(band.begin, band.end - band.begin), is_small_text))
        break;
      if (count == bands.size() || -overlap_y(band.box, band_at(count).box) > edge_gap_em * em_) {
        return count;
      }
    }
    return 0;
  }

  void cut(Items items, int depth) {
    if (items.size() < 2 || depth == max_depth) return add_zone(items, Edge::none);
    const std::vector<Band> bands = find_bands(items);
    size_t visits = 0;
    std::vector<Channel> channels = find_channels(items, bands);
    for (Channel& channel : channels) trim(channel, bands);
    std::ranges::stable_sort(channels, std::greater{}, [&bands](const Channel& channel) {
      return bands[channel.last - 1].box.y1 - bands[channel.first].box.y0;
    });
    for (const Channel& channel : channels) {
      const size_t begin = bands[channel.first].begin;
      const size_t end = bands[channel.last - 1].end;
      const Items beside = items.subspan(begin, end - begin);
      visits += beside.size();
      if (visits > max_visits_per_item * items.size()) break;
      if (!is_gutter(beside, channel.x)) continue;
      if (const std::optional<size_t> section = find_section_end(items, bands, channel)) {
        cut(items.first(*section), depth + 1);
        return cut(items.subspan(*section), depth + 1);
      }
      cut(items.first(begin), depth + 1);
      const bool right_first = reads_right_to_left(beside);
      const auto second = std::ranges::stable_partition(
          beside, [&](const Item& item) { return (item.box.x0 < channel.x) != right_first; });
      return cut_sides({beside.begin(), second.begin()}, second, items.subspan(end), depth + 1);
    }
    add_zone(items, Edge::none);
  }

  // A paragraph that is set around a box is read to its end before the box.
  void cut_sides(Items first, Items second, Items below, int depth) {
    const bool second_flows = flows_around(second, first, below);
    size_t rest = 0;
    if (second_flows || flows_around(first, second, below)) {
      for (float y = below[0].box.y1; rest < below.size(); ++rest) {
        if (below[rest].box.y0 - y > line_gap_em * em_) break;
        y = std::max(y, below[rest].box.y1);
      }
    }
    cut(second_flows ? second : first, depth);
    cut(below.first(rest), depth);
    cut(second_flows ? first : second, depth);
    cut(below.subspan(rest), depth);
  }

  // Whether the sentence that ends `text` goes on in the first line of `below`, under `aside`.
  bool flows_around(Items text, Items aside, Items below) const {
    if (text.empty() || below.empty() || !below[0].run || !text.back().run) return false;
    const Item& next = below[0];
    return text.back().run->words.back().end == next.drawn() &&
           next.box.y0 - text.back().box.y1 < line_gap_em * em_ &&
           is_lower(sheet_.glyphs(next.run->words.front()).front().code) &&
           width(extent(aside)) < 0.8F * width(extent(text));
  }

  // A channel runs on past short lines that belong to the text above or below the columns: the end
  // of a paragraph, a date at the right, the heading of what follows.
  void trim(Channel& channel, std::span<const Band> bands) const {
    const auto one_sided = [&](size_t band) {
      return bands[band].box.x1 < channel.x || bands[band].box.x0 > channel.x;
    };
    const auto gap_above = [&](size_t band) { return bands[band].box.y0 - bands[band - 1].box.y1; };
    constexpr size_t max_trimmed = 3;
    const size_t first = channel.first;
    for (size_t band = first; band < first + max_trimmed && band + 1 < channel.last; ++band) {
      if (!one_sided(band) || height(bands[band].box) > 3 * em_) break;
      const float outer_gap = first > 0 ? gap_above(first) : section_gap_em * em_;
      if (gap_above(band + 1) > outer_gap) channel.first = band + 1;
    }
    const size_t last = channel.last;
    if (last == bands.size()) return;
    for (size_t band = last - 1; band + max_trimmed >= last && band > channel.first; --band) {
      if (!one_sided(band) || height(bands[band].box) > 3 * em_) break;
      const bool large = height(bands[band].box) > em_ && gap_above(band) > line_gap_em * em_;
      const bool heads = large && band + 1 == last && gap_above(last) < 3 * em_;
      if (heads || gap_above(band) > gap_above(last)) channel.last = band;
    }
  }

  bool is_gutter(Items items, float x) const {
    Side left;
    Side right;
    for (const Item& item : items) (item.box.x0 < x ? left : right).add(item);
    const float gap = right.box.x0 - left.box.x1;
    if (overlap_y(left.box, right.box) <= 0 || gap < min_gutter_em * em_) return false;
    const float min_width = min_column_em * std::min(em_, max_column_type);
    if (std::min(width(left.box), width(right.box)) < min_width) return false;
    if (left.rows == 0 || right.rows == 0) return true;
    const int rows = std::min(left.rows, right.rows);
    const int crossings = count_crossings(items, x);
    if (left.has_inset || right.has_inset) return crossings <= std::max(3, rows) || rows < 3;
    const bool math = is_mostly_math(items);
    if (math && height(unite(left.box, right.box)) < max_formula_height_em * em_) return false;
    if (crossings == 1) {
      // A new column starts higher than the last one ended.
      if (left.rows > 1 && right.box.y0 > left.last_baseline - em_) return false;
      return std::max(left.rows, right.rows) >= 2 && gap > 0.8F * em_ * (rows == 1 ? 2 : 1) &&
             (!math || rows >= min_sure_rows);
    }
    if (crossings * 3 <= rows * 2) return has_sides_abreast(items, x, em_);
    const int min_rows = gap > 1.5F * em_ ? 3 : 5;
    return gap > 0.8F * em_ && left.is_prose(min_rows) && right.is_prose(min_rows) && !math;
  }

  // Columns may start afresh under a white strip, as under a pair of figures. They do if all that
  // is above the strip was drawn first, column by column.
  std::optional<size_t> find_section_end(Items items, std::span<const Band> bands,
                                         const Channel& channel) const {
    const size_t begin = bands[channel.first].begin;
    const size_t end = bands[channel.last - 1].end;
    const int crossings = count_crossings(items.subspan(begin, end - begin), channel.x);
    if (crossings < 3 || static_cast<size_t>(crossings) * 2 > end - begin) return std::nullopt;
    std::vector<uint32_t> first_drawn_from(end + 1, UINT32_MAX);
    for (size_t at = end; at-- > begin;) {
      first_drawn_from[at] =
          std::min(first_drawn_from[at + 1], items[at].run ? items[at].drawn() : UINT32_MAX);
    }
    uint32_t last_drawn = 0;
    std::array<bool, 2> has_text{};
    for (size_t band = channel.first; band + 1 < channel.last; ++band) {
      for (const Item& item :
           items.subspan(bands[band].begin, bands[band].end - bands[band].begin)) {
        if (!item.run) continue;
        last_drawn = std::max(last_drawn, item.drawn());
        has_text[item.box.x0 < channel.x] = true;
      }
      const uint32_t next_drawn = first_drawn_from[bands[band].end];
      if (has_text[0] && has_text[1] && last_drawn < next_drawn && next_drawn != UINT32_MAX &&
          bands[band + 1].box.y0 - bands[band].box.y1 > section_gap_em * em_) {
        return bands[band].end;
      }
    }
    return std::nullopt;
  }

  // The share of the words of `items` whose first glyph passes `test`.
  template <class Test>
  float share_of_words(Items items, Test test) const {
    float passed = 0;
    float count = 0;
    for (const Item& item : items) {
      if (!item.run) continue;
      for (const Word& word : item.run->words) passed += test(sheet_.glyphs(word).front());
      count += item.run->words.size();
    }
    return passed / std::max(count, 1.0F);
  }

  bool is_mostly_math(Items items) const {
    const auto is_math = [this](const Glyph& glyph) {
      return sheet_.typefaces[glyph.font].math || is_mathematical(glyph.code);
    };
    const float figures = share_of_words(
        items, [&](const Glyph& glyph) { return !is_math(glyph) && !is_letter(glyph.code); });
    return share_of_words(items, is_math) > 0.4F * (1 - figures / 2);
  }

  bool reads_right_to_left(Items items) const {
    return share_of_words(items, [](const Glyph& glyph) { return is_right_to_left(glyph.code); }) >
           0.4F;
  }

  void add_zone(Items items, Edge edge) {
    if (items.empty()) return;
    Zone& zone = zones_.emplace_back(Zone{.edge = edge});
    for (const Item& item : items) {
      if (item.run) {
        zone.runs.push_back(*item.run);
      } else {
        zone.insets.push_back(item.inset);
      }
    }
  }

  const Sheet& sheet_;
  float em_;
  std::vector<Zone> zones_;
};

}  // namespace

std::vector<Zone> find_zones(const Sheet& sheet, std::span<const Run> runs,
                             std::span<const Inset> insets) {
  std::vector<Item> items;
  items.reserve(runs.size() + insets.size());
  for (const Run& run : runs) items.push_back({run.core, &run});
  for (size_t index = 0; index < insets.size(); ++index) {
    // Pictures have white edges that reach under their neighbours.
    const Box& box = insets[index].box;
    const float margin = std::min(sheet.body_size / 2, shorter_side(box) / 4);
    items.push_back({grow(box, -margin), nullptr, index});
  }
  trim_overruns(items, sheet.body_size);
  return Cutter(sheet).cut_sheet(items);
}

}  // namespace octavo::parsing
