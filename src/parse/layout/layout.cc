// The stages that one page goes through. assemble.cc has those of the whole document.
#include "parse/layout/layout.h"

#include "parse/layout/figures.h"
#include "parse/layout/glyphs.h"
#include "parse/layout/kinds.h"
#include "parse/layout/line_numbers.h"
#include "parse/layout/model/judge.h"
#include "parse/layout/regions.h"
#include "parse/layout/spaces.h"
#include "parse/layout/stamps.h"
#include "parse/tables/tables.h"

namespace octavo::parsing {
namespace {

constexpr float open_space_em = 3;  // Stands for the white at the top or foot of a column.

template <class T>
void append(std::vector<T>& all, std::vector<T> more) {
  std::ranges::move(more, std::back_inserter(all));
}

float space_between(const Paragraph& upper, const Paragraph& lower, const Leading& leading) {
  const Line& above = upper.lines.back();
  const Line& below = lower.lines.front();
  const float em = std::min(above.style.size, below.style.size);
  const float usual = leading.at_size(em) + 0.75F * (below.style.size - em);
  return (below.baseline - above.baseline - usual) / em;
}

// The heights at which tables and figures interrupt the zone's column.
std::vector<float> stops_in(const Zone& zone, std::span<const Inset> insets) {
  std::vector<float> stops;
  stops.reserve(zone.insets.size());
  for (const size_t inset : zone.insets) stops.push_back(middle_y(insets[inset].box));
  return stops;
}

// The model sees the lines, and how the rules would group them.
void consult_model(const Sheet& sheet, std::span<const Zone> zones, std::span<Column> columns,
                   const Leading& leading, std::span<const Inset> insets, const Judges& judges) {
  std::vector<model::RuledColumn> ruled;
  ruled.reserve(zones.size());
  for (size_t index = 0; index < zones.size(); ++index) {
    const std::vector<float> stops = stops_in(zones[index], insets);
    ruled.push_back({&columns[index], find_paragraphs(sheet, columns[index], leading, stops),
                     zones[index].edge});
  }
  const model::Scene scene{sheet, ruled, insets};
  const model::Features features = model::measure_lines(scene, leading);
  if (judges.sample) *judges.sample = model::take_sample(scene, features);
  if (!judges.model) return;
  const std::vector<Verdict> verdicts = model::judge_lines(scene, features);
  const Verdict* verdict = verdicts.data();
  for (Column& column : columns) {
    for (Line& line : column.lines) line.verdict = *verdict++;
  }
}

void add_column(const Sheet& sheet, const Zone& zone, const Column& column, const Leading& leading,
                std::span<Inset> insets, std::vector<Draft>& drafts) {
  const std::vector<float> stops = stops_in(zone, insets);
  const std::vector<Paragraph> paragraphs = find_paragraphs(sheet, column, leading, stops);
  size_t placed = 0;
  const auto add_insets_above = [&](float y) {
    for (; placed < stops.size() && stops[placed] < y; ++placed) {
      drafts.push_back(std::move(insets[zone.insets[placed]].draft));
    }
  };
  for (size_t index = 0; index < paragraphs.size(); ++index) {
    const Paragraph& paragraph = paragraphs[index];
    add_insets_above(paragraph.lines.front().baseline);
    Draft& draft = drafts.emplace_back(make_draft(sheet, column, paragraph));
    draft.edge = zone.edge;
    draft.opens_column = index == 0;
    draft.space_above =
        index > 0 ? space_between(paragraphs[index - 1], paragraph, leading) : open_space_em;
    draft.space_below = index + 1 < paragraphs.size()
                            ? space_between(paragraph, paragraphs[index + 1], leading)
                            : open_space_em;
  }
  add_insets_above(far_away);
}

void note_ocr_words(const Sheet& sheet, InspectedPage& inspected) {
  const PageContent& content = *sheet.content;
  if (content.page.text_source != TextSource::ocr) return;
  for (const Word& word : sheet.words) {
    if (content.fonts[sheet.glyphs(word)[0].font].name != ocr_font_name) continue;
    inspected.ocr_words.push_back({sheet.to_page(word.box), spell_line(sheet, {word}).text});
  }
}

// No lines are made in tables and figures, so there the runs of `words` stand for them.
void note_lines(const Sheet& sheet, std::span<const Word> words, std::span<const Column> columns,
                std::span<const Inset> insets, InspectedPage& inspected) {
  for (const Column& column : columns) {
    for (const Line& line : column.lines) inspected.lines.push_back(sheet.to_page(line.box));
  }
  for (const Run& run : find_runs(words)) {
    const auto holds_run = [&run](const Inset& inset) { return holds_middle(inset.box, run.core); };
    if (std::ranges::any_of(insets, holds_run)) {
      inspected.lines.push_back(sheet.to_page(bounds(run.words)));
    }
  }
}

std::vector<Draft> analyse_sheet(Sheet& sheet, std::span<Sheet> later, bool has_figures,
                                 const Judges& judges, InspectedPage* inspected) {
  const std::vector<Word> all_words = inspected ? sheet.words : std::vector<Word>{};
  std::vector<Draft> line_numbers = take_line_numbers(sheet);
  std::vector<Inset> detected_figures = take_detected_figures(sheet, judges.regions);
  std::vector<Inset> insets = take_tables(sheet, later);
  if (!judges.regions.empty()) {
    append(insets, take_tables_in(sheet, later, detected_tables(sheet, judges.regions)));
  }
  for (Inset& table : insets) table.draft.style.size = sheet.body_size;
  append(insets, std::move(detected_figures));
  if (has_figures) append(insets, take_figures(sheet));
  const std::vector<Run> runs = find_runs(sheet.words);
  std::vector<Zone> zones = find_zones(sheet, runs, insets);
  part_zones(sheet, judges.regions, zones);
  std::vector<Column> columns;
  columns.reserve(zones.size());
  for (Zone& zone : zones) {
    std::ranges::stable_sort(zone.insets, {}, [&](size_t at) { return middle_y(insets[at].box); });
    columns.push_back(make_column(sheet, std::move(zone.runs)));
  }
  if (inspected) note_lines(sheet, all_words, columns, insets, *inspected);
  const Leading leading(columns);
  if (judges.model || judges.sample) consult_model(sheet, zones, columns, leading, insets, judges);
  judge_by_regions(sheet, judges.regions, columns);
  std::vector<Draft> drafts;
  for (size_t index = 0; index < zones.size(); ++index) {
    add_column(sheet, zones[index], columns[index], leading, insets, drafts);
  }
  if (judges.regions_in_order) order_by_regions(judges.regions, drafts);
  mark_contents(drafts);
  mark_footnotes(sheet, drafts);
  append(drafts, std::move(line_numbers));
  return drafts;
}

// Adds text that runs another way than most of its page. In a figure, it is one of the labels.
void add_turned(std::vector<Draft> turned, std::vector<Draft>& drafts) {
  std::vector<size_t> figures;
  for (size_t index = 0; index < drafts.size(); ++index) {
    if (drafts[index].block.kind == BlockKind::figure) figures.push_back(index);
  }
  for (Draft& draft : turned) {
    const auto figure = std::ranges::find_if(figures, [&](size_t index) {
      return holds_middle(grow(drafts[index].box(), 3 * draft.style.size), draft.box());
    });
    if (figure == figures.end() || draft.block.kind != BlockKind::paragraph) {
      draft.turned = true;
      drafts.push_back(std::move(draft));
      continue;
    }
    Block& block = drafts[*figure].block;
    if (!block.text.empty()) block.text += ' ';
    block.text += draft.block.text;
    block.places[0].box = unite(block.places[0].box, draft.box());
  }
}

}  // namespace

PageLayout analyse_page(PageContent content, const Judges& judges, InspectedPage* inspected) {
  clean_glyphs(content);
  std::vector<Draft> stamps = take_stamps(content);
  settle_spaces(content.glyphs);
  std::vector<Sheet> sheets = make_sheets(content);
  if (inspected) {
    for (const Sheet& sheet : sheets) note_ocr_words(sheet, *inspected);
  }
  PageLayout layout{content.page, analyse_sheet(sheets.front(), std::span(sheets).subspan(1), true,
                                                judges, inspected)};
  for (Sheet& sheet : std::span(sheets).subspan(1)) {
    add_turned(analyse_sheet(sheet, {}, false, {}, inspected), layout.drafts);
  }
  add_turned(std::move(stamps), layout.drafts);
  return layout;
}

}  // namespace octavo::parsing
