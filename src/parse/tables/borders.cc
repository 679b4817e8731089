#include "parse/tables/borders.h"

#include <utility>

#include "parse/basics/characters.h"

namespace octavo::parsing::tables {
namespace {

constexpr int line_weight = 4;  // A phrase alone on its line weighs 1: it is often a heading.
constexpr int voting_rounds = 4;
constexpr size_t max_hidden_walls = 1024;  // Every line votes on each.

// The weight of the phrases that cover the stretch from `x` to the next step.
struct Step {
  float x = 0;
  int ink = 0;
};

std::vector<Step> ink_profile(std::span<const TextLine> lines) {
  std::vector<Step> changes;
  for (const TextLine& line : lines) {
    const int weight = line.phrases.size() > 1 ? line_weight : 1;
    for (const Phrase& phrase : line.phrases) {
      const float margin = min_gutter_em * phrase.size / 2;
      changes.push_back({phrase.box.x0 - margin, weight});
      changes.push_back({phrase.box.x1 + margin, -weight});
    }
  }
  std::ranges::sort(changes, {}, &Step::x);
  std::vector<Step> steps;
  int ink = 0;
  for (const Step& change : changes) {
    ink += change.ink;
    if (steps.empty() || steps.back().x != change.x) steps.push_back({change.x});
    steps.back().ink = ink;
  }
  return steps;
}

// How the lines of a table behave at a possible border between two columns.
struct Votes {
  int parted = 0;  // Have a phrase in each of the two.
  int values = 0;  // Of those, the ones with a value on the right.
  int asides = 0;  // Of those, the ones that qualify the value on their left: "(0.4)", "± 2".
  int left = 0;    // Have a phrase in the left one, or in the right one.
  int right = 0;
  int crossing = 0;
  bool parts_first_line = false;  // The first that has a phrase in the right one.
};

Votes count_votes(std::span<const TextLine> lines, float x0, float border, float x1) {
  Votes votes;
  for (const TextLine& line : lines) {
    const auto next = std::ranges::lower_bound(line.phrases, border, {},
                                               [](const Phrase& phrase) { return phrase.box.x0; });
    const float left_end = next == line.phrases.begin() ? -far_away : (next - 1)->box.x1;
    if (left_end > border) {
      ++votes.crossing;
      continue;
    }
    const bool left = left_end > x0;
    const bool right = next != line.phrases.end() && next->box.x0 < x1;
    votes.parts_first_line |= left && right && votes.right == 0;
    votes.left += left;
    votes.right += right;
    votes.parted += left && right;
    votes.values += left && right && next->is_value();
    votes.asides += left && right && next->is_value() && (next - 1)->wording == Wording::number &&
                    is_one_of(next->first, U"([±*");
  }
  return votes;
}

std::vector<float> find_walls(const Box& box, const Rulings& rulings,
                              std::span<const TextLine> lines) {
  std::vector<float> walls;
  for (const Ruling& ruling : between(rulings.down, box.x0 + wall_reach, box.x1 - wall_reach)) {
    if (!walls.empty() && ruling.at - walls.back() < wall_reach) continue;
    const auto middle = [](const TextLine& line) { return middle_y(line.box); };
    const auto first = std::ranges::lower_bound(lines, ruling.from, {}, middle);
    const auto last = std::ranges::upper_bound(first, lines.end(), ruling.to, {}, middle);
    if (first == last) continue;
    const Votes beside = count_votes({first, last}, box.x0, ruling.at, box.x1);
    if (beside.crossing * 2 > last - first) continue;
    const bool local = ruling.length() < height(box) / 2;
    if (!ruling.drawn && local && count_votes(lines, box.x0, ruling.at, box.x1).crossing > 1) {
      continue;  // The side of a highlight.
    }
    walls.push_back(ruling.at);
  }
  return walls;
}

// Where the rulings that run right across the table are pieced together. From the left.
std::vector<float> find_hidden_walls(const Box& box, const Rulings& rulings,
                                     std::span<const TextLine> lines) {
  std::vector<float> joints;
  float height = far_away;
  float ruled = 0;
  for (const Joint& joint : rulings.joints) {
    if (std::exchange(height, joint.at) != joint.at) {
      ruled = 0;
      for (const Ruling& piece : between(rulings.across, height - touch / 2, height + touch / 2)) {
        ruled += piece.length();
      }
    }
    if (ruled > 0.85F * width(box)) joints.push_back(joint.x);
  }
  std::ranges::sort(joints);
  const auto are_one = [](float left, float right) { return right - left < wall_reach; };
  joints.erase(std::unique(joints.begin(), joints.end(), are_one), joints.end());
  if (joints.size() > max_hidden_walls) return {};
  std::erase_if(joints, [&](float x) {
    const Votes votes = count_votes(lines, box.x0, x, box.x1);
    return votes.parted < std::min(2, votes.crossing);
  });
  return joints;
}

// Where rulings part the columns, white between two of them is more often a wide space than
// another border.
bool is_border(const Votes& votes, bool among_walls, size_t line_count) {
  if (votes.asides > 0 && votes.asides == votes.right && votes.crossing > 0) return false;
  if (among_walls) {
    const bool most = votes.parted * 2 > std::max(votes.left, votes.right) + votes.crossing;
    if (votes.crossing == 0 && votes.parts_first_line && votes.parted >= 3) return true;
    return most && (votes.values >= 3 || (votes.parted >= 4 && votes.crossing == 0));
  }
  if (votes.crossing > 0) return votes.parted >= 2 || (votes.parted == 1 && line_count <= 3);
  // A heading that is centred over values set flush right makes a column of its own.
  return votes.parted > 0 || std::min(votes.left, votes.right) > 2;
}

}  // namespace

std::vector<Gutter> find_gutters(std::span<const TextLine> lines) {
  const std::vector<Step> steps = ink_profile(lines);
  std::vector<Gutter> gutters;
  int peak = 0;       // The most ink since the last gutter,
  size_t valley = 0;  // and the step with the least since then.
  const auto breadth = [&steps](size_t step) { return steps[step + 1].x - steps[step].x; };
  for (size_t index = 0; index + 1 < steps.size(); ++index) {
    const int ink = steps[index].ink;
    const int low = steps[valley].ink;
    if (ink > low && low * 5 <= std::min(peak, ink) * 3) {
      gutters.push_back({steps[valley].x + breadth(valley) / 2, breadth(valley)});
      peak = 0;
    }
    if (ink > peak) {
      peak = ink;
      valley = index;
    } else if (ink < low || (ink == low && breadth(index) > breadth(valley))) {
      valley = index;
    }
  }
  return gutters;
}

std::vector<Gutter> find_borders(const Box& box, const Rulings& rulings,
                                 std::span<const TextLine> lines) {
  constexpr float sure = far_away;
  std::vector<float> walls = find_walls(box, rulings, lines);
  const std::vector<float> drawn = walls;
  for (const float x : find_hidden_walls(box, rulings, lines)) {
    const auto nearest = std::ranges::lower_bound(drawn, x - 2 * wall_reach);
    if (nearest == drawn.end() || *nearest > x + 2 * wall_reach) walls.push_back(x);
  }
  std::vector<Gutter> borders = find_gutters(lines);
  const auto clear = std::ranges::count_if(borders, [&](const Gutter& gutter) {
    const Votes votes = count_votes(lines, box.x0, gutter.x, box.x1);
    return votes.crossing * 2 < votes.parted;
  });
  const bool among_walls = !walls.empty() && std::ssize(walls) * 2 >= clear;
  for (const float x : walls) borders.push_back({x, sure});
  std::ranges::sort(borders, {}, &Gutter::x);
  borders.insert(borders.begin(), {box.x0, sure});
  borders.push_back({box.x1, sure});
  // A false gutter takes votes from its neighbours, so the most doubtful go first.
  for (int round = 1; round <= voting_rounds; ++round) {
    std::vector<float> doubts(borders.size());
    for (size_t at = 1; at + 1 < borders.size(); ++at) {
      if (borders[at].breadth == sure) continue;
      const Votes votes = count_votes(lines, borders[at - 1].x, borders[at].x, borders[at + 1].x);
      if (is_border(votes, among_walls, lines.size())) continue;
      doubts[at] = votes.crossing + 1 / (1 + borders[at].breadth);
    }
    std::vector<Gutter> kept;
    for (size_t at = 0; at < borders.size(); ++at) {
      if (doubts[at] == 0 || (round < voting_rounds &&
                              (doubts[at] < doubts[at - 1] || doubts[at] <= doubts[at + 1]))) {
        kept.push_back(borders[at]);
      }
    }
    if (kept.size() == borders.size()) break;
    borders = std::move(kept);
  }
  return borders;
}

}  // namespace octavo::parsing::tables
