#include "parse/tables/phrases.h"

#include "parse/basics/characters.h"
#include "parse/layout/lines.h"
#include "parse/layout/patterns.h"
#include "parse/layout/tags.h"

namespace octavo::parsing::tables {
namespace {

constexpr int min_leader_dots = 4;  // Three are an ellipsis, or stand for a missing value.
constexpr uint32_t min_typed_rule = 8;
constexpr float number_gap_em = 0.48F;  // Wider than the space that groups digits.
constexpr float max_bullet_gap_em = 2.5F;
constexpr float max_currency_gap_em = 16;
constexpr float min_space_em = 0.215F;
constexpr float seam_slack = 0.4F;  // In points.
constexpr size_t min_seam_rows = 3;

int dots_in(char32_t code) { return code == '.' || code == U'·' ? 1 : code == U'…' ? 3 : 0; }

// The number of dots in a word that has nothing else; otherwise 0.
int count_dots(const Sheet& sheet, const Word& word) {
  int dots = 0;
  for (const Glyph& glyph : sheet.glyphs(word)) {
    if (dots_in(glyph.code) == 0) return 0;
    dots += dots_in(glyph.code);
  }
  return dots;
}

bool is_typed_rule(const Sheet& sheet, const Word& word) {
  const auto is_dash = [](const Glyph& glyph) { return is_one_of(glyph.code, U"-=─━═—"); };
  return word.length() >= min_typed_rule && std::ranges::all_of(sheet.glyphs(word), is_dash);
}

// How many words at the start of `words` are a leader or a typed rule.
size_t count_fillers(const Sheet& sheet, std::span<const Word> words) {
  if (is_typed_rule(sheet, words.front())) return 1;
  size_t count = 0;
  int dots = 0;
  for (; count < words.size(); ++count) {
    const int more = count_dots(sheet, words[count]);
    if (more == 0) break;
    dots += more;
  }
  return dots >= min_leader_dots ? count : 0;
}

Wording classify(const Sheet& sheet, std::span<const Word> words, float size) {
  constexpr int max_letters = 8;
  int digits = 0;
  int letters = 0;
  bool opens_with_letter = false;
  for (const Word& word : words) {
    if (word.size < 0.85F * size) continue;  // A note's mark.
    for (const Glyph& glyph : sheet.glyphs(word)) {
      digits += is_digit(glyph.code);
      if (!is_letter(glyph.code)) continue;
      opens_with_letter |= digits == 0;
      if (++letters > max_letters || opens_with_letter) return Wording::text;
    }
  }
  if (digits == 0) return Wording::mark;
  return letters <= 2 || letters < digits ? Wording::number : Wording::text;
}

bool is_currency(char32_t code) { return is_one_of(code, U"$€£¥"); }

bool is_bullet(const Phrase& phrase) {
  const bool private_use = phrase.first >= 0xE000 && phrase.first <= 0xF8FF;
  return private_use || is_one_of(phrase.first, U"•◦▪‣·■□➢►");
}

// Whether `left` is a bullet or a currency sign that is set apart from what it belongs to.
bool leads_into(const Phrase& left, const Phrase& right) {
  if (left.words.size() != 1 || left.words.front().length() != 1) return false;
  if (left.words.data() + 1 != right.words.data()) return false;
  const float gap_em = (right.box.x0 - left.box.x1) / right.size;
  if (gap_em < 0 || overlap_y(left.box, right.box) <= 0) return false;
  if (is_currency(left.first)) {
    const bool amount =
        right.wording == Wording::number || (right.is_value() && is_one_of(right.first, U"-–—"));
    return amount && gap_em < max_currency_gap_em;
  }
  return is_bullet(left) && !right.is_value() && gap_em < max_bullet_gap_em;
}

// A spreadsheet sets numbers flush right and text flush left, so that the two nearly touch.
struct Seam {
  float number_end = 0;
  float text_start = 0;
};

// The white after the first word of a run, where a cell of text may begin.
bool may_hold_seam(const Sheet& sheet, const Run& run) {
  if (run.words.size() < 2 || run.words.data() == sheet.words.data()) return false;
  const Word& number = run.words[0];
  const bool first_in_row =
      std::abs((&number - 1)->baseline - number.baseline) > 0.1F * number.size;
  return !first_in_row && is_upper(sheet.glyphs(run.words[1]).front().code) &&
         classify(sheet, {&number, 1}, number.size) == Wording::number;
}

// Units and the months of dates also follow numbers at one place, but after an ordinary space.
bool is_seam(const Sheet& sheet, std::span<const Word* const> numbers) {
  const Word* first = numbers.front();
  const auto any = [numbers](auto test) { return std::ranges::any_of(numbers, test); };
  const auto initial = [&sheet](const Word* number) {
    return sheet.glyphs(number[1]).front().code;
  };
  if (numbers.size() < min_seam_rows || !any([](const Word* at) { return at[1].length() > 3; }))
    return false;
  return first[1].box.x0 - first->box.x1 < min_space_em * first->size ||
         (any([&](const Word* at) { return at->length() != first->length(); }) &&
          any([&](const Word* at) { return initial(at) != initial(first); }));
}

// From the left.
std::vector<Seam> find_seams(const Sheet& sheet, std::span<const Run> runs) {
  std::vector<const Word*> numbers;
  for (const Run& run : runs) {
    if (may_hold_seam(sheet, run)) numbers.push_back(run.words.data());
  }
  const auto text_start = [](const Word* number) { return number[1].box.x0; };
  std::ranges::stable_sort(numbers, {}, text_start);
  std::vector<Seam> seams;
  for (auto begin = numbers.begin(), end = begin; begin != numbers.end(); begin = end) {
    end = std::ranges::upper_bound(begin, numbers.end(), text_start(*begin) + seam_slack, {},
                                   text_start);
    if (is_seam(sheet, {begin, end})) seams.push_back({(*begin)->box.x1, text_start(*begin)});
  }
  return seams;
}

class Splitter {
 public:
  Splitter(const Sheet& sheet, const Rulings& rulings, std::vector<Seam> seams)
      : sheet_(sheet), rulings_(rulings), seams_(std::move(seams)) {}

  void split(const Run& run) {
    const float y = middle_y(run.core);
    const bool walled = rulings_.has_wall(run.core.x0, run.core.x1, y);
    for (std::span<const Word> rest = run.words; !rest.empty();) {
      size_t count = count_fillers(sheet_, rest);
      if (count == 0) {
        for (count = 1; count < rest.size(); ++count) {
          const Word& left = rest[count - 1];
          const Word& right = rest[count];
          if (are_apart(left, right) || count_fillers(sheet_, rest.subspan(count)) > 0) break;
          if (walled && rulings_.has_wall(left.box.x1 - 1, right.box.x0 + 1, y)) break;
        }
        add(make_phrase(sheet_, rest.first(count)));
      }
      rest = rest.subspan(count);
    }
  }

  std::vector<Phrase> finish() {
    std::ranges::stable_sort(phrases_, {}, &Phrase::baseline);
    return std::move(phrases_);
  }

 private:
  int32_t cell_tag(int32_t tag) const {
    return std::max(enclosing_tag(sheet_, tag, "TD"), enclosing_tag(sheet_, tag, "TH"));
  }

  bool meet_at_seam(const Word& left, const Word& right) const {
    const auto seam =
        std::ranges::lower_bound(seams_, right.box.x0 - seam_slack, {}, &Seam::text_start);
    return seam != seams_.end() && seam->text_start < right.box.x0 + seam_slack &&
           left.box.x1 < seam->number_end + seam_slack;
  }

  bool are_apart(const Word& left, const Word& right) const {
    if (meet_at_seam(left, right)) return true;
    const int32_t left_tag = sheet_.glyphs(left).back().tag;
    const int32_t right_tag = sheet_.glyphs(right).front().tag;
    if (left_tag != right_tag && std::min(left_tag, right_tag) >= 0 &&
        cell_tag(left_tag) != cell_tag(right_tag))
      return true;
    if (dots_in(sheet_.glyphs(left).back().code) > 0 &&
        without_leader(sheet_, left).end != left.end) {
      return true;
    }
    if (right.box.x0 - left.box.x1 < number_gap_em * std::max(left.size, right.size)) return false;
    const auto is_number = [this](const Word& word) {
      return classify(sheet_, {&word, 1}, word.size) == Wording::number;
    };
    const bool sign = right.length() == 1 && is_currency(sheet_.glyphs(right).front().code);
    return !sheet_.typeface(left).monospace && is_number(left) && (sign || is_number(right));
  }

  void add(const Phrase& phrase) {
    if (!phrases_.empty() && leads_into(phrases_.back(), phrase) &&
        !rulings_.has_wall(phrases_.back().box.x1, phrase.box.x0, middle_y(phrase.box))) {
      Phrase& joined = phrases_.back();
      joined = make_phrase(sheet_, {joined.words.data(), phrase.words.size() + 1});
    } else {
      phrases_.push_back(phrase);
    }
  }

  const Sheet& sheet_;
  const Rulings& rulings_;
  std::vector<Seam> seams_;
  std::vector<Phrase> phrases_;
};

}  // namespace

Phrase make_phrase(const Sheet& sheet, std::span<const Word> words) {
  const Word& main = *std::ranges::max_element(
      words, {}, [](const Word& word) { return word.size * std::min(word.length(), 2U); });
  const Word last = without_leader(sheet, words.back());
  const Box box = unite(bounds(words.first(words.size() - 1)), last.box);
  return {.words = words,
          .box = core_of(box, main),
          .baseline = main.baseline,
          .size = main.size,
          .first = sheet.glyphs(words.front()).front().code,
          .last = sheet.glyphs(last).back().code,
          .wording = classify(sheet, words, main.size),
          .bold = sheet.typeface(main).bold,
          .row_tag = enclosing_tag(sheet, sheet.glyphs(main).front().tag, "TR")};
}

std::vector<Phrase> find_phrases(const Sheet& sheet, std::span<const Run> runs,
                                 const Rulings& rulings) {
  Splitter splitter(sheet, rulings, find_seams(sheet, runs));
  for (const Run& run : runs) splitter.split(run);
  return splitter.finish();
}

std::vector<TextLine> group_lines(std::span<const Phrase> phrases) {
  std::vector<TextLine> lines;
  for (const Phrase& phrase : phrases) {
    if (lines.empty() || phrase.baseline - lines.back().baseline >
                             0.42F * std::max(phrase.size, lines.back().size)) {
      lines.emplace_back();
    }
    TextLine& line = lines.back();
    if (phrase.size > 1.15F * line.size) {
      line.baseline = phrase.baseline;
      line.size = phrase.size;
    }
    line.box = unite(line.box, phrase.box);
    line.phrases.push_back(phrase);
  }
  for (TextLine& line : lines) {
    std::ranges::sort(line.phrases, {}, [](const Phrase& phrase) { return phrase.box.x0; });
  }
  return lines;
}

std::vector<Box> find_typed_rules(const Sheet& sheet) {
  std::vector<Box> boxes;
  for (const Word& word : sheet.words) {
    if (is_typed_rule(sheet, word)) boxes.push_back(word.box);
  }
  return boxes;
}

Word without_leader(const Sheet& sheet, Word word) {
  const std::span<const Glyph> glyphs = sheet.glyphs(word);
  size_t kept = glyphs.size();
  int dots = 0;
  while (kept > 0 && dots_in(glyphs[kept - 1].code) > 0) dots += dots_in(glyphs[--kept].code);
  if (dots < min_leader_dots || kept == 0) return word;
  word.end = word.begin + kept;
  word.box.x1 = std::max(word.box.x0, sheet.from_page(glyphs[kept - 1].box).x1);
  return word;
}

std::vector<Phrase> find_turned_phrases(const Sheet& sheet, const Sheet& other) {
  std::vector<Phrase> phrases;
  for (const Run& run : find_runs(other.words)) {
    Phrase phrase = make_phrase(other, run.words);
    const Box box = sheet.from_page(other.to_page(phrase.box));
    const float half_height = height(phrase.box) / 2;
    phrase.box = {box.x0, middle_y(box) - half_height, box.x1, middle_y(box) + half_height};
    phrase.baseline = phrase.box.y1;
    phrase.turned_from = &other;
    phrases.push_back(phrase);
  }
  return phrases;
}

bool is_followed_by_leader(const Sheet& sheet, const Phrase& phrase) {
  const auto rest =
      std::span(sheet.content->glyphs).subspan(without_leader(sheet, phrase.words.back()).end);
  const auto is_dot = [](const Glyph& glyph) { return dots_in(glyph.code) > 0; };
  return rest.size() >= 2 && std::ranges::all_of(rest.first(2), is_dot);
}

bool is_marker(const Sheet& sheet, const Phrase& phrase) {
  return phrase.words.size() == 1 &&
         (phrase.is_value() || list_marker(spell_word(sheet, phrase.words.front()) + " item"));
}

bool is_year(const Sheet& sheet, const Phrase& phrase) {
  const std::span<const Glyph> glyphs = sheet.glyphs(phrase.words.front());
  if (glyphs.size() < 4 || !std::ranges::all_of(glyphs.first(4), is_digit, &Glyph::code)) {
    return false;
  }
  const char32_t century = (glyphs[0].code - '0') * 10 + glyphs[1].code - '0';
  return (century == 19 || century == 20) &&
         (glyphs.size() == 4 || (!is_digit(glyphs[4].code) && glyphs[4].code != '.'));
}

bool is_caption(const Sheet& sheet, const Phrase& phrase) {
  if (phrase.is_value() || is_lower(phrase.first)) return false;
  const auto opening = phrase.words.first(std::min<size_t>(phrase.words.size(), 4));
  return caption_label(running_text(sheet, opening)).set_off;
}

}  // namespace octavo::parsing::tables
