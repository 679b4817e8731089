// Furniture is left out of Markdown, so it takes evidence: words that return at one place on other
// pages, a page number, or a tag.
#include <unordered_map>

#include "parse/basics/characters.h"
#include "parse/basics/geometry.h"
#include "parse/basics/strings.h"
#include "parse/layout/patterns.h"
#include "parse/layout/stages.h"

namespace octavo::parsing {
namespace {

constexpr size_t max_furniture_bytes = 300;
constexpr float margin_share = 0.12F;
constexpr float side_share = 0.075F;
constexpr int max_page_step = 2;  // Facing pages have heads of their own.
constexpr size_t max_compared = 8;

struct Candidate {
  Draft* draft = nullptr;
  bool top = false;
  float offset = 0;  // From the top or the foot of the page.
  bool at_side = false;
  bool repeated = false;
};

std::string without_numbers(std::string_view text) {
  std::string key = comparable(text);
  std::erase_if(key, is_digit);
  return key;
}

bool are_in_step(const Candidate& earlier, const Candidate& later) {
  const Draft& a = *earlier.draft;
  const Draft& b = *later.draft;
  return earlier.top == later.top && a.page() != b.page() &&
         std::abs(earlier.offset - later.offset) < b.style.size / 2 &&
         within(a.style.size, b.style.size, 0.1F);
}

// Marks the candidates of a group that have a like one at the same height a few pages before.
template <class Key>
void mark_repeats(const std::unordered_map<Key, std::vector<Candidate*>>& groups, int page_step) {
  for (const auto& [key, group] : groups) {
    for (size_t later = 1; later < group.size(); ++later) {
      for (size_t earlier = later - std::min(later, max_compared); earlier < later; ++earlier) {
        if (group[later]->draft->page() - group[earlier]->draft->page() <= page_step &&
            are_in_step(*group[earlier], *group[later])) {
          group[earlier]->repeated = group[later]->repeated = true;
        }
      }
    }
  }
}

std::vector<Candidate> find_candidates(std::span<Draft> drafts, std::span<const Page> pages) {
  std::vector<Candidate> candidates;
  for (Draft& draft : drafts) {
    while (pages.size() > 1 && pages.front().number != draft.page()) pages = pages.subspan(1);
    const Page& page = pages.front();
    const Box& box = draft.box();
    const BlockKind kind = draft.block.kind;
    if (draft.line_count == 0 || draft.line_count > 3 || kind == BlockKind::caption ||
        kind == BlockKind::watermark || (kind == BlockKind::code && draft.line_count > 1) ||
        draft.block.text.size() > max_furniture_bytes) {
      continue;
    }
    const bool top = middle_y(box) < page.height / 2;
    const float offset = top ? box.y1 : page.height - box.y0;
    const bool in_margin = offset < margin_share * page.height && kind == BlockKind::paragraph &&
                           (top ? draft.space_below : draft.space_above) > 0;
    const bool at_side =
        draft.turned && std::min(box.x1, page.width - box.x0) < side_share * page.width;
    if (draft.edge != Edge::none || in_margin || at_side || draft.is_judged(Label::running_head))
      candidates.push_back({&draft, top, offset, at_side});
  }
  return candidates;
}

void find_repeats(std::span<Candidate> candidates, const Style& body) {
  std::unordered_map<std::string, std::vector<Candidate*>> by_words;
  std::unordered_map<int, std::vector<Candidate*>> by_numbering;  // Printed minus counted.
  for (Candidate& candidate : candidates) {
    const Draft& draft = *candidate.draft;
    const std::string& text = draft.block.text;
    // Slides and forms repeat their titles, in large type.
    if (draft.style.size > 1.25F * body.size && !is_page_number(text)) continue;
    const std::string words = without_numbers(text);
    const bool may_count = draft.edge != Edge::none && draft.block.kind == BlockKind::paragraph;
    by_words[may_count && words.size() > 3 ? words : text].push_back(&candidate);
    if (draft.edge == Edge::none || draft.block.kind == BlockKind::footnote) continue;
    for (const std::string_view word : {first_word(text), last_word(text)}) {
      if (const std::optional<int> number = parse_numeral(word)) {
        by_numbering[*number - draft.page()].push_back(&candidate);
      }
    }
  }
  mark_repeats(by_words, max_page_step);
  mark_repeats(by_numbering, max_page_step);
}

// Very large words that stand at one place on most pages, away from the top.
void mark_level_watermarks(std::span<Draft> drafts, std::span<const Page> pages,
                           const Style& body) {
  if (pages.size() < 2) return;
  std::unordered_map<std::string, std::vector<Draft*>> by_text;
  for (Draft& draft : drafts) {
    if (draft.block.kind == BlockKind::paragraph && draft.style.size > 3 * body.size &&
        draft.box().y0 > pages.front().height / 4) {
      by_text[draft.block.text].push_back(&draft);
    }
  }
  for (const auto& [text, group] : by_text) {
    if (group.size() * 3 < pages.size() * 2 || group.front()->page() == group.back()->page())
      continue;
    for (Draft* draft : group) draft->set_kind(BlockKind::watermark, "very large, on most pages");
  }
}

}  // namespace

void mark_furniture(std::span<Draft> drafts, std::span<const Page> pages, const Style& body) {
  mark_level_watermarks(drafts, pages, body);
  std::vector<Candidate> candidates = find_candidates(drafts, pages);
  find_repeats(candidates, body);
  for (const Candidate& candidate : candidates) {
    Draft& draft = *candidate.draft;
    const BlockKind kind = candidate.top ? BlockKind::page_header : BlockKind::page_footer;
    if (candidate.repeated) {
      draft.set_kind(kind, "returns at this place on nearby pages");
    } else if (draft.edge != Edge::none && draft.style.size < 1.5F * body.size &&
               is_page_number(draft.block.text)) {
      draft.set_kind(kind, "a page number");
    } else if (candidate.at_side && draft.line_count == 1 && pages.size() > 1) {
      draft.set_kind(kind, "a line up the side of the page");
    } else if (draft.artifact && pages.size() > 1 && draft.style.size <= body.size) {
      draft.set_kind(kind, "tagged as an artifact, in the margin");
    }
  }
}

}  // namespace octavo::parsing
