#include "parse/layout/runs.h"

#include "parse/basics/tallies.h"

namespace octavo::parsing {
namespace {

constexpr float capital_height_em = 0.68F;
constexpr float core_depth_em = 0.08F;
constexpr float max_gap_em = 0.75F;
constexpr float max_shift_em = 0.9F;       // TeX hangs a radical or a sum this far above the line.
constexpr float max_script_return_em = 4;  // A subscript starts again under its superscript.

// A large initial, whose top is level with the line that it begins.
bool is_drop_capital(const Word& initial, const Word& next) {
  const float top = initial.baseline - capital_height_em * initial.size;
  return initial.length() <= 2 && initial.size > 1.9F * next.size &&
         initial.baseline > next.baseline + 0.5F * next.size &&
         std::abs(next.baseline - capital_height_em * next.size - top) < next.size &&
         std::abs(next.box.x0 - initial.box.x1) < next.size;
}

// `anchor` is the latest word that stands on the run's own baseline, which may drift on a scan.
bool continues(const Word& anchor, const Word& previous, float right, const Word& word) {
  const float em = std::max(anchor.size, word.size);
  const float small_em = std::min(anchor.size, word.size);
  const float shift = std::abs(word.baseline - anchor.baseline);
  const float gap = word.box.x0 - right;
  if (gap > max_gap_em * std::min(em, 1.5F * small_em)) return false;
  if (shift > max_shift_em * std::min(em, 1.5F * small_em)) return false;
  if (gap > -0.5F * em) return true;
  const bool script = word.size < 0.85F * anchor.size && previous.size < 0.85F * anchor.size;
  if (script) return gap > -max_script_return_em * em;
  return word.box.x0 > previous.box.x0 - 0.3F * em && shift < 0.5F * em;
}

Run measure(std::span<const Word> words) {
  const Word& main = main_word(words);
  Run run{words, core_of(bounds(words), main), main.baseline, main.size};
  for (const Word& word : words) run.length += word.length();
  return run;
}

}  // namespace

const Word& main_word(std::span<const Word> words) {
  Majority<float> size;
  for (const Word& word : words) {
    size.add(word.size, word.length() * std::min(word.size, 2 * words.back().size));
  }
  const auto weight = [&size](const Word& word) {
    return word.size == size.value() ? word.length() : 0;
  };
  return *std::ranges::max_element(words, {}, weight);
}

Box core_of(const Box& box, const Word& main) {
  return {box.x0, main.baseline - capital_height_em * main.size, box.x1,
          main.baseline + core_depth_em * main.size};
}

std::vector<Run> find_runs(std::span<const Word> words) {
  std::vector<Run> runs;
  for (size_t begin = 0, end = 0; begin < words.size(); begin = end) {
    end = begin + 1;
    if (end < words.size() && is_drop_capital(words[begin], words[end])) ++end;
    const Word* anchor = &words[end - 1];
    float right = anchor->box.x1;
    for (; end < words.size() && continues(*anchor, words[end - 1], right, words[end]); ++end) {
      const Word& word = words[end];
      right = std::max(right, word.box.x1);
      const bool level = std::abs(word.baseline - anchor->baseline) < 0.25F * word.size;
      const bool full_size = word.size > 0.85F * anchor->size;
      if (word.size > 1.15F * anchor->size || (full_size && (level || word.length() > 2))) {
        anchor = &word;
      }
    }
    runs.push_back(measure(words.subspan(begin, end - begin)));
  }
  return runs;
}

}  // namespace octavo::parsing
