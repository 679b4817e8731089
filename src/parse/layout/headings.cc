// A heading is short, stands out from the running text, and introduces what follows it.
#include "parse/basics/characters.h"
#include "parse/basics/geometry.h"
#include "parse/basics/strings.h"
#include "parse/layout/patterns.h"
#include "parse/layout/stages.h"
#include "parse/layout/styles.h"

namespace octavo::parsing {
namespace {

constexpr size_t max_heading_bytes = 220;

struct Wording {
  int letters = 0;
  int others = 0;
  int words = 1;
};

Wording count_wording(std::string_view text) {
  Wording wording;
  while (!text.empty()) {
    const char32_t c = take_first(text);
    if (c == ' ') {
      ++wording.words;
    } else {
      ++(is_letter(c) || is_mark(c) ? wording.letters : wording.others);
    }
  }
  return wording;
}

bool has_heading_form(const Draft& draft) {
  const std::string_view text = draft.block.text;
  const BlockKind kind = draft.block.kind;
  if (kind != BlockKind::paragraph && kind != BlockKind::list_item) return false;
  if (text.size() > max_heading_bytes || draft.line_count > 4 || draft.turned) return false;
  const ListMarker::Kind marker = list_marker(text).kind;
  if (kind == BlockKind::list_item && marker == ListMarker::Kind::none) return false;
  if (marker == ListMarker::Kind::bullet || marker == ListMarker::Kind::dash ||
      marker == ListMarker::Kind::citation) {
    return false;
  }
  const SectionNumber number = section_number(text);
  if (number.kind == SectionNumber::Kind::named && !draft.spread) return true;
  const Wording wording = count_wording(text.substr(number.bytes));
  return wording.letters >= 2 && wording.letters > wording.others && !is_note(text) &&
         !contains_any(text, {"@", "://"});
}

bool is_body_like(const Draft& draft) {
  return draft.line_count >= 2 && draft.block.text.size() > 100;
}

// The draft that a heading at `index` would introduce, or null.
const Draft* following(std::span<const Draft> drafts, size_t index) {
  for (size_t next = index + 1; next < drafts.size() && next < index + 8; ++next) {
    const BlockKind kind = drafts[next].block.kind;
    if (!is_furniture(kind) && kind != BlockKind::footnote) return &drafts[next];
  }
  return nullptr;
}

// Links are underlined too.
float underline_points(const Draft& draft, const Style& body) {
  const auto is_link = [](const Span& span) { return !span.link.empty(); };
  const bool linked =
      draft.style.color != body.color || std::ranges::any_of(draft.block.spans, is_link);
  return draft.underlined && !linked ? 2.5F : 0;
}

// The name under "Yours sincerely,".
bool is_signature(std::span<const Draft> drafts, size_t index) {
  if (index > 1 && drafts[index - 1].block.kind == BlockKind::figure) --index;
  if (index == 0) return false;
  const Block& closing = drafts[index - 1].block;
  return closing.kind == BlockKind::paragraph && closing.text.size() < 24 &&
         closing.text.ends_with(',') && is_upper(first_character(closing.text));
}

float wording_points(const Draft& draft) {
  const std::string_view text = draft.block.text;
  const SectionNumber number = section_number(text);
  const std::string_view title = text.substr(number.bytes);
  const int words = count_wording(title).words;
  float points = 0;
  if (number) points += number.depth > 1 || number.kind == SectionNumber::Kind::named ? 2 : 1;
  if (!number && list_marker(text) && !ends_sentence(text) && words <= 10) points += 0.5F;
  if (is_standard_section(title)) points += 2;
  if (is_lower(first_character(title))) points -= 2;
  if (text.ends_with('.')) points -= words > 6 ? 2.5F : 1;
  if (text.ends_with(',') || text.ends_with(';')) points -= 3;
  if (text.ends_with(':')) points -= words > 6 ? 2 : 0.5F;
  if (is_one_of(first_character(text), U"(“\"[")) points -= 1;
  if (words > 14) points -= 1;
  if (draft.line_count > 2) points -= draft.line_count - 2;
  if (draft.spread) points -= 3;
  return points;
}

float placing_points(std::span<const Draft> drafts, size_t index, const Style& body) {
  const Draft& draft = drafts[index];
  const Draft* next = following(drafts, index);
  const bool large = draft.style.size >= larger_share * body.size;
  const bool after_other_size =
      index > 0 && !within(drafts[index - 1].style.size, draft.style.size, 0.2F);
  float points = draft.space_above > 0.3F ? 0.5F : after_other_size && large ? 0 : -1;
  if (draft.edge == Edge::top && (draft.spread || (draft.in_top_margin && !large))) points -= 3;
  if (draft.edge != Edge::none && !large && !section_number(draft.block.text)) points -= 1.5F;
  if (draft.edge == Edge::bottom || !next) return points - 3;
  if (!large && next->block.kind == BlockKind::contents && index > 0 &&
      drafts[index - 1].block.kind == BlockKind::contents) {
    points -= 3;  // A part's title in the table of contents.
  }
  if (!large && is_signature(drafts, index)) points -= 3;
  const bool set_alike = next->style == draft.style && next->underlined == draft.underlined;
  if (next->line_count > 0 && set_alike && !large) points -= 1;
  if (is_body_like(*next) && set_alike) points -= 2;
  if (next->style.size > 1.4F * draft.style.size && next->page() == draft.page() &&
      draft.space_below < 2.5F && next->block.kind == BlockKind::paragraph &&
      !section_number(draft.block.text)) {
    points -= 2.5F;  // A few words over the real title.
  }
  if (is_body_like(*next) && draft.space_below < draft.space_above) points += 0.5F;
  if (next->block.kind == BlockKind::figure && !large) points -= 1;
  if (index > 0 && drafts[index - 1].block.kind == BlockKind::caption &&
      drafts[index - 1].line_count == 1 && draft.space_above < 0.8F) {
    points -= 3;  // The title under a caption's label.
  }
  return points;
}

constexpr float heading_points = 3;

// The log odds of a heading. The model sees one page, while the points also know the type and the
// outline of the whole document, so they may tip a case that the model is unsure of.
float joint_odds(const Verdict& verdict, float points) {
  constexpr float odds_per_point = 0.5F;
  constexpr float even_points = 1.75F;
  constexpr float max_odds_by_points = 2.5F;
  const float chance = std::clamp(verdict.heading_chance, 1e-4F, 1 - 1e-4F);
  return std::log(chance / (1 - chance)) + std::clamp(odds_per_point * (points - even_points),
                                                      -max_odds_by_points, max_odds_by_points);
}

// Between a paper's title and its abstract stand the authors, often in large or bold type.
void demote_authors(std::span<Draft> drafts) {
  const auto on_first_page = [&](const Draft& draft) { return draft.page() == drafts[0].page(); };
  const std::span<Draft> page(drafts.begin(), std::ranges::find_if_not(drafts, on_first_page));
  const auto abstract = std::ranges::find_if(page, [](const Draft& draft) {
    return comparable(std::string_view(draft.block.text).substr(0, 16)).starts_with("abstract");
  });
  if (abstract == page.end()) return;
  const std::span<Draft> front(page.begin(), abstract);
  const auto heading_size = [](const Draft& draft) {
    return draft.block.kind == BlockKind::heading ? draft.style.size : 0;
  };
  const auto title = std::ranges::max_element(front, {}, heading_size);
  for (Draft& draft : front) {
    if (&draft != &*title && draft.block.kind == BlockKind::heading && draft.stated_level == 0) {
      draft.set_kind(BlockKind::paragraph, "between the title and the abstract");
    }
  }
}

// Where an outline or tags name the headings, one more in ordinary type is unlikely.
float unstated_points(const Draft& draft, const Style& body) {
  const bool likely = draft.style.size >= larger_share * body.size ||
                      section_number(draft.block.text).depth > 1 ||
                      is_standard_section(draft.block.text);
  return likely ? 0 : -1.5F;
}

// Names what cost a prominent draft the most points.
const char* why_no_heading(float wording, float placing, float unstated) {
  if (wording <= std::min(placing, unstated)) return "stands out, but is not worded as a heading";
  if (placing <= unstated) return "stands out, but is not placed as a heading";
  return "stands out, but is not among the headings of the outline or tags";
}

}  // namespace

void mark_headings(std::span<Draft> drafts, const Style& body) {
  const bool stated =
      std::ranges::count_if(drafts, [](const Draft& draft) { return draft.stated_level > 0; }) >= 3;
  for (size_t index = 0; index < drafts.size(); ++index) {
    Draft& draft = drafts[index];
    if (!has_heading_form(draft)) continue;
    const float look = prominence(draft.style, body) + underline_points(draft, body);
    const float wording = wording_points(draft);
    const float placing = placing_points(drafts, index, body);
    const float unstated = stated ? unstated_points(draft, body) : 0;
    const float points = look + wording + placing + unstated;
    if (draft.stated_level > 0) {
      draft.set_kind(BlockKind::heading, "tagged as a heading");
    } else if (draft.verdict.judge == Judge::model) {
      if (joint_odds(draft.verdict, points) > 0) {
        draft.set_kind(BlockKind::heading, "a heading by the model and the rules together");
      } else if (is_heading(draft.verdict.label) && draft.block.kind == BlockKind::paragraph) {
        draft.reason = "no heading by the model and the rules together";
      }
    } else if (draft.verdict.judge == Judge::detector) {
      if (is_heading(draft.verdict.label)) {
        draft.set_kind(BlockKind::heading, "set and placed as a heading");
      }
    } else if (points >= heading_points) {
      draft.set_kind(BlockKind::heading,
                     look >= heading_points
                         ? "short, and its type stands out from the text"
                         : "short, and a heading by its type, wording and place together");
    } else if (look >= heading_points && draft.block.kind == BlockKind::paragraph) {
      draft.reason = why_no_heading(wording, placing, unstated);
    }
  }
  demote_authors(drafts);
  for (Draft& draft : drafts) {
    if (draft.block.kind != BlockKind::heading) continue;
    // The weight and slant of a whole heading are no emphasis.
    for (Span& span : draft.block.spans) {
      span.bold &= !draft.style.bold;
      span.italic &= !draft.style.italic;
    }
    std::erase_if(draft.block.spans, [](const Span& span) {
      return !span.bold && !span.italic && !span.code && span.link.empty() && span.latex.empty();
    });
  }
}

}  // namespace octavo::parsing
