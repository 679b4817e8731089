#include "parse/layout/paragraphs.h"

#include "parse/basics/characters.h"
#include "parse/basics/strings.h"
#include "parse/layout/patterns.h"
#include "parse/layout/tags.h"

namespace octavo::parsing {
namespace {

using Setting = Paragraph::Setting;

constexpr float paragraph_gap_em = 0.25F;
constexpr float min_indent_em = 0.6F;
constexpr size_t max_field_name_bytes = 24;

bool is_formula(const Column& column, const Line& line) {
  if (ends_with_leader(line.text)) return false;
  const bool numbered = (line.last_gap > line.style.size && ends_with_equation_number(line.text)) ||
                        (line.first_gap > 1.5F * line.style.size && line.math_length > 0 &&
                         ends_with_equation_number(first_word(line.text)));
  if (line.math_length == 0) return numbered && line.prose_length * 2 < line.length;
  if (numbered) return line.prose_length * 4 < line.length * 3;
  if (ends_with_equation_number(line.text) && line.prose_length * 4 < line.length) return true;
  if (list_marker(line.text)) return false;
  const bool wordless = line.prose_length * 6 < line.length && line.math_length >= 2;
  if (wordless && line.text.find('=') != std::string::npos) return true;
  return column.lead(line) > 1.8F * line.style.size && line.math_length * 5 >= line.length &&
         line.prose_length * 5 < line.length * 2;
}

// A numerator, a limit or a row of a matrix, on a line of its own.
bool is_formula_part(const Column& column, const Line& line) {
  const bool indented = column.lead(line) > 1.8F * line.style.size;
  return indented ? line.prose_length * 2 < line.length + 6
                  : line.prose_length * 4 < line.length && line.math_length * 3 > line.length;
}

Setting setting_of(const Column& column, const Line& line) {
  const Verdict& verdict = line.verdict;
  if (verdict.judge == Judge::detector) {
    if (verdict.label == Label::code) return Setting::code;
    if (verdict.label == Label::formula) return Setting::formula;
    if (is_heading(verdict.label)) return Setting::text;
  }
  if (line.style.monospace) return Setting::code;
  return is_formula(column, line) ? Setting::formula : Setting::text;
}

std::vector<Setting> find_settings(const Column& column) {
  const std::vector<Line>& lines = column.lines;
  std::vector<Setting> settings;
  settings.reserve(lines.size());
  for (const Line& line : lines) settings.push_back(setting_of(column, line));
  const auto spread = [&](size_t from, size_t to) {
    if (settings[from] == Setting::formula && settings[to] == Setting::text &&
        overlap_y(lines[from].box, lines[to].box) > -0.3F * lines[from].style.size &&
        is_formula_part(column, lines[to])) {
      settings[to] = Setting::formula;
    }
  };
  for (size_t index = 1; index < lines.size(); ++index) spread(index - 1, index);
  for (size_t index = lines.size(); index-- > 1;) spread(index, index - 1);
  return settings;
}

bool is_bare_number(const Line& line) { return line.words.size() == 1 && parse_numeral(line.text); }

// "Sort code: 12-34", as in the head of a memo or the foot of an invoice.
bool is_field(const Line& line) {
  const std::string_view start = std::string_view(line.text).substr(0, max_field_name_bytes);
  const size_t colon = start.find(": ");
  return colon != start.npos && is_upper(first_character(start)) &&
         std::ranges::count(start.substr(0, colon), ' ') < 3;
}

// Whether a line goes on with the paragraph that ends just above it.
class Continuation {
 public:
  Continuation(const Sheet& sheet, const Column& column, const Leading& leading,
               const Paragraph& paragraph, const Line& line)
      : sheet_(sheet),
        column_(column),
        paragraph_(paragraph),
        above_(paragraph.lines.back()),
        line_(line),
        em_(std::max(above_.style.size, line.style.size)),
        extra_em_((line.baseline - above_.baseline - leading.at_size(em_)) / em_) {}

  bool holds(Setting setting) const {
    if (line_.verdict.judge != Judge::rules) return !line_.verdict.begins;
    if (paragraph_.setting == Setting::text) {
      // A sentence may wrap onto a line that holds only code or mathematics.
      if (setting != Setting::text && (above_is_short() || extra_em_ > paragraph_gap_em ||
                                       (setting == Setting::formula && !is_aligned()))) {
        return false;
      }
      return text_goes_on();
    }
    if (setting == paragraph_.setting) return extra_em_ < (setting == Setting::code ? 2.6F : 2);
    return paragraph_.setting == Setting::code && paragraph_.lines.size() == 1 &&
           !above_is_short() && text_goes_on();
  }

 private:
  bool text_goes_on() const {
    if (overlap_x(above_.box, line_.box) < 0 || ends_with_leader(above_.text)) return false;
    const TaggedAs upper = tagged_as(sheet_, above_);
    const TaggedAs lower = tagged_as(sheet_, line_);
    if (upper.block != lower.block && upper.heading_level != lower.heading_level) return false;
    if (above_.last_gap > 3 * em_ && parse_numeral(last_word(above_.text))) return false;
    if (!is_aligned() && (is_bare_number(above_) || is_bare_number(line_))) return false;
    if (completes_caption()) return true;
    if (starts_item() || is_set_apart() || changes_style()) return false;
    if (is_mid_sentence()) return true;
    if (std::min(above_.widest_gap, line_.widest_gap) > 6 * em_) return false;  // Rows of a form.
    if (upper.block != lower.block && ends_sentence(above_.text)) return false;
    if (is_centred_pair()) return !ends_sentence(above_.text) || !above_is_short();
    return !changes_indent() && !ended_early();
  }

  // A caption's label may have a line to itself, in another type.
  bool completes_caption() const {
    return paragraph_.lines.size() == 1 && above_.words.size() <= 3 && above_.length < 14 &&
           extra_em_ < 0.7F && caption_label(above_.text) && !caption_label(line_.text);
  }

  bool is_mid_sentence() const {
    const bool under_title = above_.style.bold && above_.style.size > 1.07F * line_.style.size;
    return is_lower(first_character(line_.text)) && !ends_sentence(above_.text) && !under_title &&
           !above_is_short();
  }

  // The first word of the line would have fitted on the one above, with room to spare.
  bool above_is_short() const {
    return column_.trail(above_) > line_.first_word_width + 1.5F * em_;
  }

  bool ended_early() const {
    if (!above_is_short()) return false;
    // Quotations and text beside a picture keep a narrower measure than their column.
    float measure = column_.trail(line_);
    if (paragraph_.lines.size() > 1) measure = std::min(measure, column_.trail(*(&above_ - 1)));
    const float room = column_.trail(above_) - measure - line_.first_word_width;
    if (ends_sentence(above_.text) || above_.text.ends_with(':')) {
      return room > em_ || paragraph_.lines.size() == 1;
    }
    if (is_hyphen(last_character(above_.text)) || above_.text.ends_with(',')) return false;
    if (is_lower(first_character(line_.text))) return room > 12 * em_;
    if (above_.style.bold || em_ > 1.15F * sheet_.body_size) return room > 8 * em_;
    return room > 3 * em_ ||
           (column_.trail(above_) > width(above_.box) && width(above_.box) < 20 * em_);
  }

  bool is_set_apart() const {
    if (above_.style == line_.style && em_ > 1.3F * sheet_.body_size) {
      return line_.baseline - above_.baseline > 1.75F * em_ && extra_em_ > paragraph_gap_em;
    }
    const bool tall = above_.math_length + line_.math_length > 0 && !above_is_short();
    if (is_mid_sentence()) return extra_em_ > (tall ? 1.2F : 0.9F);
    return extra_em_ > (tall && !ends_sentence(above_.text) ? 0.8F : paragraph_gap_em);
  }

  bool changes_style() const {
    const Style& a = above_.style;
    const Style& b = line_.style;
    const bool has_words = above_.prose_length > 0 && line_.prose_length > 0;
    if (!within(a.size, b.size, has_words && !is_mid_sentence() ? 0.07F : 0.22F)) return true;
    if (is_mid_sentence()) return false;
    const bool uniform = paragraph_.lines.front().style.font == a.font;
    const bool differs = a.bold != b.bold || (a.color != b.color && has_words) ||
                         (a.font != b.font && has_words && a.italic == b.italic);
    const bool ends_bold =
        !above_.spans.empty() && above_.spans.back().end + 1 >= above_.text.size();
    if (a.bold && !b.bold && uniform && ends_bold && line_.spans.empty()) return true;
    if (a.capitals && !b.capitals && uniform && above_is_short()) return true;
    if (differs || a.italic != b.italic) {
      return (above_is_short() && uniform) || (b.bold && ends_sentence(above_.text));
    }
    return false;
  }

  bool starts_item() const {
    const ListMarker marker = list_marker(line_.text);
    if (marker.kind == ListMarker::Kind::bullet || line_.bulleted) return true;
    const bool after_end = ends_sentence(above_.text) || above_is_short() ||
                           is_one_of(last_character(above_.text), U":;");
    if (marker) {
      const Line& first = paragraph_.lines.front();
      const bool sibling = list_marker(first.text).kind == marker.kind &&
                           std::abs(column_.lead(first) - column_.lead(line_)) < em_;
      return sibling || line_.first_gap > 0.7F * em_ || above_is_short() ||
             (after_end && marker.kind != ListMarker::Kind::letter) || above_.text.ends_with(':');
    }
    if (is_field(line_) && is_field(above_) && paragraph_.lines.size() == 1) return true;
    if (line_.starts_raised && paragraph_.lines.front().starts_raised) return true;
    if (section_number(line_.text).depth > 1 && section_number(above_.text)) return true;
    return after_end && caption_label(line_.text).set_off;
  }

  bool is_aligned() const { return std::abs(indent_step()) < min_indent_em * em_; }
  float indent_step() const { return column_.lead(line_) - column_.lead(above_); }

  bool is_centred_pair() const {
    const bool flush_end = std::abs(column_.trail(line_) - column_.trail(above_)) < 0.2F * em_;
    return !is_aligned() && (std::abs(middle_x(above_.box) - middle_x(line_.box)) < 0.3F * em_ ||
                             (flush_end && std::abs(indent_step()) > 5 * em_));
  }

  bool changes_indent() const {
    if (is_aligned()) return false;
    if (paragraph_.lines.size() > 1) {
      return ends_sentence(above_.text) || std::abs(indent_step()) < 5 * em_;
    }
    // A second line is outdented under an indented first, or indented under a hanging one.
    if (indent_step() < 0) return false;
    return ends_sentence(above_.text) && !list_marker(above_.text) && column_.trail(above_) > em_ &&
           column_.trail(line_) < em_;
  }

  const Sheet& sheet_;
  const Column& column_;
  const Paragraph& paragraph_;
  const Line& above_;
  const Line& line_;
  float em_;
  float extra_em_;  // White between the two lines beyond the usual leading.
};

}  // namespace

std::vector<Paragraph> find_paragraphs(const Sheet& sheet, const Column& column,
                                       const Leading& leading, std::span<const float> stops) {
  const std::vector<Setting> settings = find_settings(column);
  std::vector<Paragraph> paragraphs;
  for (size_t index = 0; index < column.lines.size(); ++index) {
    const Line& line = column.lines[index];
    bool stopped = paragraphs.empty();
    for (; !stops.empty() && stops.front() < line.baseline; stops = stops.subspan(1))
      stopped = true;
    if (stopped ||
        !Continuation(sheet, column, leading, paragraphs.back(), line).holds(settings[index])) {
      paragraphs.push_back({{&line, 1}, settings[index]});
      continue;
    }
    Paragraph& paragraph = paragraphs.back();
    paragraph.lines = {paragraph.lines.data(), paragraph.lines.size() + 1};
    if (settings[index] == Setting::text) paragraph.setting = Setting::text;
  }
  return paragraphs;
}

}  // namespace octavo::parsing
