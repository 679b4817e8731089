#include "parse/layout/kinds.h"

#include "parse/basics/characters.h"
#include "parse/basics/strings.h"
#include "parse/basics/tallies.h"
#include "parse/layout/formulas.h"
#include "parse/layout/patterns.h"
#include "parse/layout/styles.h"
#include "parse/layout/tags.h"
#include "parse/layout/text.h"

namespace octavo::parsing {
namespace {

constexpr float max_code_columns = 120;
constexpr float top_margin_share = 0.08F;
constexpr float footnote_size_share = 0.93F;
constexpr float sure_of_text = 0.8F;
constexpr size_t min_contents_entries = 4;
constexpr size_t max_bars_tried = 8;
constexpr ptrdiff_t max_note_rules_tried = 1024;

// Code keeps its lines, its blank lines and its spacing.
std::string code_text(const Sheet& sheet, std::span<const Line> lines) {
  float left = far_away;
  float step = far_away;
  for (const Line& line : lines) {
    left = std::min(left, line.box.x0);
    if (&line != lines.data()) step = std::min(step, line.baseline - (&line - 1)->baseline);
  }
  std::string text;
  for (const Line& line : lines) {
    if (&line != lines.data()) {
      const float drop = line.baseline - (&line - 1)->baseline;
      text += drop > 1.6F * std::min(step, 1.3F * line.style.size) ? "\n\n" : "\n";
    }
    float x = left;
    for (const Word& word : line.words) {
      const float advance = std::max(width(word.box) / word.length(), 0.4F * word.size);
      const float spaces = std::clamp((word.box.x0 - x) / advance + 0.6F, 0.0F, max_code_columns);
      text.append(static_cast<size_t>(spaces), ' ');
      if (line.right_to_left) break;
      text += spell_word(sheet, word);
      x = word.box.x1;
    }
    if (line.right_to_left) text += line.text;
  }
  return text;
}

bool is_underlined(const Sheet& sheet, const Line& line) {
  const float em = line.style.size;
  const auto bars = std::ranges::subrange(
      std::ranges::lower_bound(sheet.bars, line.baseline, {}, &Box::y0), sheet.bars.end());
  for (const Box& bar : std::span(bars).first(std::min(bars.size(), max_bars_tried))) {
    if (bar.y0 > line.baseline + 0.3F * em) break;
    if (std::abs(bar.x1 - line.box.x1) < em / 2 && bar.x0 > line.box.x0 - em / 2 &&
        width(bar) > 0.75F * width(line.box)) {
      return true;
    }
  }
  return false;
}

void measure(const Sheet& sheet, const Column& column, std::span<const Line> lines, Draft& draft) {
  const Line& first = lines.front();
  const Line& last = lines.back();
  Box box = no_box;
  for (const Line& line : lines) {
    box = unite(box, line.box);
    const bool after_marker =
        line.widest_gap == line.first_gap && line.first_word_width < 4 * line.style.size;
    draft.spread |= line.widest_gap > (after_marker ? 5 : 2) * line.style.size;
  }
  draft.block.places = {sheet.place(box)};
  draft.in_top_margin = box.y1 < top_margin_share * sheet.height;
  draft.style = common_style(lines);
  draft.line_count = static_cast<int>(lines.size());
  draft.indent = column.lead(first);
  draft.text_indent = draft.indent + first.first_word_width + first.first_gap;
  const float rest_indent = lines.size() > 1 ? column.lead(lines[1]) : 0;
  draft.first_line_indented = draft.indent - rest_indent > 0.6F * first.style.size;
  draft.last_line_full = column.trail(last) < std::max(2 * last.style.size, width(last.box) / 6) &&
                         width(last.box) > 8 * last.style.size;
  draft.starts_raised = first.starts_raised;
  draft.underlined = lines.size() == 1 && is_underlined(sheet, first);
  if (first.bulleted) draft.text_indent = draft.indent;
  const TaggedAs tagged = tagged_as(sheet, first);
  draft.stated_level = tagged.heading_level;
  draft.artifact = tagged.artifact;
  draft.verdict = first.verdict;
}

// A dash may also begin an attribution, and a letter with a full stop a name.
bool has_item_marker(const Draft& draft) {
  using Kind = ListMarker::Kind;
  const Kind marker = list_marker(draft.block.text).kind;
  const bool doubtful = marker == Kind::dash || marker == Kind::letter;
  const bool denied = draft.verdict.judge == Judge::model && draft.verdict.label == Label::text &&
                      draft.verdict.confidence > sure_of_text;
  return marker != Kind::none && !(doubtful && denied);
}

void choose_kind(const Paragraph& paragraph, Draft& draft) {
  const std::string& text = draft.block.text;
  const CaptionLabel label = caption_label(text);
  if (ends_with_leader(text)) {
    draft.set_kind(BlockKind::contents, "leader dots and a page number");
  } else if (label.set_off) {
    draft.set_kind(BlockKind::caption, "begins with the label of a figure or table");
  } else if (draft.is_judged(Label::caption)) {
    draft.set_kind(BlockKind::caption, "set and placed as a caption");
  } else if (draft.is_judged(Label::footnote)) {
    draft.set_kind(BlockKind::footnote, "set and placed as a footnote");
  } else if (has_item_marker(draft) || paragraph.lines.front().bulleted) {
    draft.set_kind(BlockKind::list_item, "begins with a bullet or number");
  } else {
    draft.set_kind(BlockKind::paragraph, "running text");
  }
}

bool is_text(const Draft& draft) {
  return draft.block.kind == BlockKind::paragraph || draft.block.kind == BlockKind::list_item;
}

bool starts_with_note_mark(const Draft& draft) {
  const std::string_view word = first_word(draft.block.text);
  return draft.starts_raised || is_one_of(first_character(word), U"*∗†‡§¶¹²³") ||
         (word.size() <= 3 && is_digit(word[0]) && parse_numeral(word));
}

bool has_rule_above(const Sheet& sheet, const Box& box, float em) {
  const auto first = std::ranges::lower_bound(sheet.bars, box.y0 - 2 * em, {}, &Box::y0);
  const auto last = std::ranges::lower_bound(sheet.bars, box.y0 + em / 2, {}, &Box::y0);
  return std::any_of(
      first, first + std::min(last - first, max_note_rules_tried),
      [&](const Box& bar) { return width(bar) > 2 * em && std::abs(bar.x0 - box.x0) < 2 * em; });
}

std::optional<int> listed_page(const Draft& draft) {
  const std::string_view text = draft.block.text;
  const bool entry = draft.block.kind == BlockKind::contents || (is_text(draft) && draft.spread);
  if (!entry || draft.line_count > 3 || std::ranges::count_if(text, is_digit) > 10) return {};
  return parse_numeral(last_word(text));
}

}  // namespace

Draft make_draft(const Sheet& sheet, const Column& column, const Paragraph& paragraph) {
  Draft draft;
  measure(sheet, column, paragraph.lines, draft);
  if (paragraph.setting == Paragraph::Setting::code) {
    draft.block.text = code_text(sheet, paragraph.lines);
    draft.set_kind(BlockKind::code, "lines in a monospace font");
    return draft;
  }
  if (paragraph.setting == Paragraph::Setting::formula) {
    read_formula(sheet, paragraph.lines, draft.block);
    draft.set_kind(BlockKind::formula, "mathematics set apart from the text");
    return draft;
  }
  for (const Line& line : paragraph.lines) append_line(draft.block, line.text, line.spans);
  choose_kind(paragraph, draft);
  return draft;
}

void mark_footnotes(const Sheet& sheet, std::span<Draft> drafts) {
  // Notes may outweigh the text of their page, so they are measured against the text above them.
  Mode<float> upper_sizes;
  for (const Draft& draft : drafts) {
    if (is_text(draft) && sheet.from_page(draft.box()).y0 < sheet.height / 2) {
      upper_sizes.add(draft.style.size, draft.block.text.size());
    }
  }
  const float text_size = std::max(sheet.body_size, upper_sizes.value_or(0));
  const auto is_small = [&](const Draft& draft) {
    return is_text(draft) && draft.style.size < footnote_size_share * text_size;
  };
  for (size_t begin = 0, end = 0; begin < drafts.size(); begin = std::max(end, begin + 1)) {
    for (end = begin; end < drafts.size() && is_small(drafts[end]);) ++end;
    if (begin == end) continue;
    const Box last = sheet.from_page(drafts[end - 1].box());
    const bool ends_column = end == drafts.size() || drafts[end].edge == Edge::bottom ||
                             sheet.from_page(drafts[end].box()).y0 < last.y0;
    if (!ends_column || last.y1 < 0.7F * sheet.height) continue;
    const bool cuts_sentence = begin > 0 && drafts[begin - 1].last_line_full &&
                               is_text(drafts[begin - 1]) &&
                               !ends_sentence(drafts[begin - 1].block.text) &&
                               !drafts[begin].opens_column && drafts[begin].space_above > 1;
    bool in_notes =
        cuts_sentence || has_rule_above(sheet, sheet.from_page(drafts[begin].box()), text_size);
    for (Draft& draft : drafts.subspan(begin, end - begin)) {
      // At the very edge, a plain number is more likely the page's.
      const bool marked =
          starts_with_note_mark(draft) && draft.block.text.size() > 4 &&
          (draft.edge == Edge::none || draft.starts_raised || ends_sentence(draft.block.text));
      in_notes = marked || (in_notes && draft.edge == Edge::none);
      if (in_notes) draft.set_kind(BlockKind::footnote, "small type at the foot of its column");
    }
  }
}

void mark_contents(std::span<Draft> drafts) {
  std::vector<Draft*> entries;
  size_t rising = 0;
  int previous = 0;
  for (Draft& draft : drafts) {
    const std::optional<int> page = listed_page(draft);
    if (!page) continue;
    entries.push_back(&draft);
    rising += *page >= previous;
    previous = *page;
  }
  if (entries.size() < min_contents_entries || rising * 5 < entries.size() * 4) return;
  for (Draft* entry : entries) entry->set_kind(BlockKind::contents, "rising page numbers");
}

}  // namespace octavo::parsing
