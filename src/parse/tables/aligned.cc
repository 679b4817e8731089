#include "parse/tables/aligned.h"

#include <array>
#include <optional>
#include <utility>

#include "parse/basics/characters.h"
#include "parse/tables/drawing_order.h"

namespace octavo::parsing::tables {
namespace {

constexpr float max_row_gap_em = 2.4F;
constexpr float max_header_gap_em = 2;
constexpr float max_header_height_em = 8;
constexpr int max_growth_rounds = 6;
constexpr int max_lone_lines = 5;  // In a row: section headings and the further lines of cells.

// Flags the long phrases that are drawn in turn one under another, and the short line after them.
std::vector<bool> find_paragraph_lines(const Survey& survey) {
  const std::span<const Phrase> phrases = survey.phrases();
  std::vector<const Phrase*> drawn;
  for (const Phrase& phrase : phrases) drawn.push_back(&phrase);
  std::ranges::sort(drawn, {}, [](const Phrase* phrase) { return phrase->words.data(); });
  std::vector<bool> flags(phrases.size());
  for (size_t index = 1; index < drawn.size(); ++index) {
    const Phrase& above = *drawn[index - 1];
    const Phrase& below = *drawn[index];
    const float pitch = below.baseline - above.baseline;
    if (!above.is_long() || pitch < above.size / 2 || pitch > 2.2F * above.size) continue;
    if (std::abs(below.box.x0 - above.box.x0) > 3 * above.size) continue;
    if (below.is_long() || flags[&above - phrases.data()]) {
      flags[&above - phrases.data()] = flags[&below - phrases.data()] = true;
    }
  }
  return flags;
}

void add_seeds(std::span<const Phrase*> line, const auto& is_prose, std::vector<Box>& seeds) {
  std::ranges::sort(line, {}, [](const Phrase* phrase) { return phrase->box.x0; });
  for (auto begin = line.begin(); begin != line.end();) {
    const auto end = std::find_if(begin, line.end(), is_prose);
    if (end - begin >= 2) seeds.push_back(unite((*begin)->box, (*(end - 1))->box));
    begin = end == line.end() ? end : end + 1;
  }
}

// How the phrases of a line lie against those of a row.
struct Fit {
  int bridges = 0;  // Cover the white between two of the row's.
  int matches = 0;  // Of the row's phrases, those that have exactly one over or under them.
  bool bridges_label = false;
};

Fit measure_fit(const TextLine& line, const TextLine& row) {
  Fit fit;
  size_t first = 0;
  size_t matched = row.phrases.size();
  for (const Phrase& phrase : line.phrases) {
    // Values may be set flush right under a centred heading, so near misses count as matches.
    const float slack = phrase.size;
    while (first < row.phrases.size() && row.phrases[first].box.x1 + slack < phrase.box.x0) ++first;
    size_t covered = 0;
    for (size_t at = first;
         covered < 2 && at < row.phrases.size() && row.phrases[at].box.x0 < phrase.box.x1; ++at) {
      covered += overlap_x(row.phrases[at].box, phrase.box) > 0;
    }
    if (covered > 1) {
      ++fit.bridges;
      fit.bridges_label |= phrase.box.x0 < row.phrases.front().box.x1;
    } else if (first < row.phrases.size() && first != matched &&
               row.phrases[first].box.x0 < phrase.box.x1 + slack) {
      ++fit.matches;
      matched = first;
    }
  }
  return fit;
}

// Whether `outer`, which stands beside a region, is one more cell of the row that `inner` ends.
// Accounts rule their sums but not their labels.
bool extends_row(const Phrase& inner, const Phrase& outer, bool ruled) {
  const bool in_turn = inner.is_drawn_right_after(outer) || outer.is_drawn_right_after(inner);
  const bool level =
      !outer.is_long() && std::abs(outer.baseline - inner.baseline) < 0.1F * inner.size;
  if (!ruled) return in_turn || level;
  if (outer.box.x0 > inner.box.x0) return in_turn && inner.is_value() && outer.is_value();
  return inner.is_value() && (in_turn || (level && !outer.is_value()));
}

// `region` with one more column on each side where most of its rows have one.
Box widened(Survey& survey, const Box& region, bool ruled) {
  std::array reach{region.x0, region.x1};
  std::array<int, 2> votes{};
  int rows = 0;
  bool has_records = false;
  for (const TextLine& line : survey.lines_in({-far_away, region.y0, far_away, region.y1})) {
    const auto is_inside = [&region](const Phrase& phrase) {
      return overlap_x(phrase.box, region) > 0;
    };
    const auto first = std::ranges::find_if(line.phrases, is_inside);
    const auto end = std::find_if_not(first, line.phrases.end(), is_inside);
    if (end - first < 2) continue;
    // Headers often have nothing over the labels.
    const bool record =
        std::any_of(first, end, [](const Phrase& phrase) { return phrase.is_value(); });
    if (record && !std::exchange(has_records, true)) rows = votes[0];
    ++rows;
    const auto is_open_at = [&](float x) {
      return !ruled || !survey.rulings().has_wall(x - touch, x + touch, middle_y(line.box));
    };
    const bool drawn_before =
        first != line.phrases.begin() && first->is_drawn_right_after(*(first - 1));
    if (first != line.phrases.begin() && (drawn_before || is_open_at(region.x0)) &&
        extends_row(*first, *(first - 1), ruled)) {
      ++votes[0];
      reach[0] = std::min(reach[0], (first - 1)->box.x0);
    }
    if (end != line.phrases.end() && is_open_at(region.x1) &&
        extends_row(*(end - 1), *end, ruled)) {
      ++votes[1];
      reach[1] = std::max(reach[1], end->box.x1);
    }
  }
  const auto carried = [&](size_t side) { return votes[side] >= 2 && votes[side] * 5 >= rows * 2; };
  return {carried(0) ? reach[0] : region.x0, region.y0, carried(1) ? reach[1] : region.x1,
          region.y1};
}

enum class Way : uint8_t { up, down };

class Grower {
 public:
  Grower(Survey& survey, const Box& box, bool ruled) : survey_(survey), box_(box), ruled_(ruled) {
    for (TextLine& line : survey.lines_in(box)) {
      note_drawing(line);
      if (line.phrases.size() >= row_.phrases.size()) row_ = std::move(line);
    }
  }

  Box grow() {
    if (row_.phrases.size() < 2) return box_;
    grow(Way::down);
    grow(Way::up);
    return box_;
  }

 private:
  void note_drawing(const TextLine& line) {
    for (const Phrase& phrase : line.phrases) {
      first_drawn_ = std::min(first_drawn_, phrase.drawn());
      last_drawn_ = std::max(last_drawn_, phrase.drawn());
    }
  }

  // Such a line is the rest of a cell, as the next cell was drawn after it.
  bool is_drawn_within(const TextLine& line) const {
    const Phrase& phrase = line.phrases.front();
    return phrase.drawn() > first_drawn_ && phrase.drawn() < last_drawn_ &&
           -overlap_y(line.box, box_) < line.size;
  }

  // Whether white and then another long ruling lie between the region and `line`.
  bool is_behind_ruling(const TextLine& line) const {
    const float low = std::min(box_.y1 + 2 * touch, line.box.y1);
    const float high = std::max(box_.y0 - 2 * touch, line.box.y0);
    return std::ranges::any_of(
        between(survey_.rulings().across, low, std::max(low, high)), [this](const Ruling& ruling) {
          return std::min(ruling.to, box_.x1) - std::max(ruling.from, box_.x0) > 0.4F * width(box_);
        });
  }

  // Whether the rulings hold a few lines and part none of them, as those of a header do.
  bool holds_header_only() const {
    const auto is_full = [this](const Ruling& ruling) {
      return ruling.from < row_.box.x0 + touch && ruling.to > row_.box.x1 - touch;
    };
    const float low = box_.y0 + touch;
    return height(box_) < max_header_height_em * row_.size &&
           std::ranges::none_of(
               between(survey_.rulings().across, low, std::max(low, box_.y1 - touch)), is_full);
  }

  // Such a line is two: one in each column of the page.
  bool is_drawn_apart(const TextLine& line) const {
    const auto [first, last] = std::ranges::minmax_element(line.phrases, {}, &Phrase::drawn);
    return last->drawn() - first->drawn() > last_drawn_ - first_drawn_ + max_stray_glyphs &&
           std::ranges::any_of(line.phrases, &Phrase::is_long);
  }

  // The nearest line beyond `reached`, if it is near enough.
  std::optional<TextLine> next_line(const Box& reached, Way way, float max_gap_em) {
    const float em = row_.size;
    const float reach = (max_gap_em + 0.4F) * em;
    const float margin = ruled_ ? 0 : em;
    Box strip{reached.x0 - margin, reached.y1, reached.x1 + margin, reached.y1 + reach + em / 2};
    if (way == Way::up) strip = {strip.x0, reached.y0 - reach - em / 2, strip.x1, reached.y0};
    std::vector<TextLine> lines = survey_.lines_in(strip);
    if (lines.empty()) return std::nullopt;
    TextLine& line = way == Way::up ? lines.back() : lines.front();
    if (-overlap_y(line.box, reached) > max_gap_em * em || line.size > 1.35F * em ||
        survey_.meets_table(unite(line.box, reached))) {
      return std::nullopt;
    }
    if (ruled_ && (line.box.x0 < box_.x0 - em || line.box.x1 > box_.x1 + em)) return std::nullopt;
    if (is_caption(survey_.sheet(), line.phrases.front())) return std::nullopt;
    if (ruled_ && reached == start_ && is_behind_ruling(line)) return std::nullopt;
    return std::move(line);
  }

  bool is_row(const TextLine& line, const Fit& fit, Way way) const {
    const int count = static_cast<int>(line.phrases.size());
    if (count < 2 || fit.bridges_label || is_drawn_apart(line)) return false;
    const bool note = line.size < 0.9F * row_.size && line.phrases.front().last == ':';
    if (note || line.box.x1 < row_.phrases.front().box.x1) return false;
    const auto is_prose = [](const Phrase& phrase) {
      return phrase.is_long() && is_lower(phrase.first);
    };
    if (fit.bridges > 0 && std::ranges::any_of(line.phrases, is_prose)) return false;
    const bool numbered =
        count == 2 &&
        (is_marker(survey_.sheet(), line.phrases.front()) || line.phrases.front().last == ':') &&
        line.box.x0 < row_.phrases.front().box.x1;
    const bool body_text = line.size > 1.1F * row_.size && !line.is_bold();
    if (ruled_ && body_text && line.box.x0 < row_.phrases.front().box.x1) return false;
    if (numbered && (fit.bridges > 0 || !within(line.size, row_.size, 0.1F) ||
                     (way == Way::up && row_.phrases.size() > 2)))
      return false;  // A heading or an item of a list.
    if (way == Way::up && fit.bridges > 0) return true;
    const int comparable = std::min<int>(count, row_.phrases.size());
    if (ruled_ && !has_left_rulings_)
      return fit.bridges == 0 && fit.matches >= 2 && fit.matches * 2 >= std::ssize(row_.phrases);
    return fit.bridges * 3 <= count && fit.matches * 2 >= comparable;
  }

  // Whether a phrase alone on its line, next to the table, is the rest of a cell or a heading.
  bool is_attached(const TextLine& line, Way way) const {
    const Phrase& phrase = line.phrases.front();
    const bool in_first_column = phrase.box.x0 < row_.phrases.front().box.x1;
    if (-overlap_y(line.box, box_) > 0.9F * line.size || (ruled_ && !has_left_rulings_))
      return false;
    if (way == Way::up) return !in_first_column && width(phrase.box) < 0.6F * width(box_);
    return !in_first_column || is_lower(phrase.first);
  }

  void grow(Way way) {
    Box reached = start_ = box_;
    has_left_rulings_ = ruled_ && way == Way::down && holds_header_only();
    const float max_gap_em = way == Way::up ? max_header_gap_em : max_row_gap_em;
    for (int lone = 0; lone <= max_lone_lines;) {
      std::optional<TextLine> line = next_line(reached, way, max_gap_em);
      if (!line) return;
      const Fit fit = measure_fit(*line, row_);
      reached = unite(reached, line->box);
      if (is_row(*line, fit, way)) {
        box_ = reached;
        note_drawing(*line);
        lone = 0;
        has_left_rulings_ = true;

        if (line->phrases.size() >= row_.phrases.size()) row_ = std::move(*line);
        continue;
      }
      if (!fit.bridges_label && is_drawn_within(*line)) {
        box_ = reached;
        continue;
      }
      const bool wide = width(line->box) > 0.6F * width(box_);
      if (line->phrases.size() > 1 || (fit.bridges_label && (wide || lone > 0))) return;
      if (lone == 0 && !fit.bridges_label && is_attached(*line, way)) {
        box_ = reached;
      } else if (++lone > 1 && ((ruled_ && !has_left_rulings_) || way == Way::up)) {
        return;
      }
    }
  }

  Survey& survey_;
  Box box_;
  Box start_;  // As it was before growing this way.
  bool ruled_;
  bool has_left_rulings_ = false;  // The first step past a ruling takes a closer fit.
  uint32_t first_drawn_ = UINT32_MAX;
  uint32_t last_drawn_ = 0;
  TextLine row_;  // The fullest so far.
};

}  // namespace

std::vector<Box> find_row_seeds(const Survey& survey) {
  const std::span<const Phrase> phrases = survey.phrases();
  const std::vector<bool> in_paragraph = find_paragraph_lines(survey);
  const auto is_prose = [&](const Phrase* phrase) {
    return in_paragraph[phrase - phrases.data()] || !survey.is_free(*phrase);
  };
  std::vector<Box> seeds;
  std::vector<const Phrase*> line;
  for (const Phrase& phrase : phrases) {
    if (!line.empty() && phrase.baseline - line.front()->baseline > 0.3F * phrase.size) {
      add_seeds(line, is_prose, seeds);
      line.clear();
    }
    line.push_back(&phrase);
  }
  add_seeds(line, is_prose, seeds);
  return seeds;
}

Box grow_region(Survey& survey, Box region, bool ruled) {
  for (int round = 0; round < max_growth_rounds; ++round) {
    region = Grower(survey, region, ruled).grow();
    if (height(region) < 2 * survey.sheet().body_size) break;
    const Box wider = widened(survey, region, ruled);
    if (wider == region) break;
    region = wider;
  }
  return region;
}

}  // namespace octavo::parsing::tables
