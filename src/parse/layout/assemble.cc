#include "parse/basics/geometry.h"
#include "parse/layout/layout.h"
#include "parse/layout/patterns.h"
#include "parse/layout/stages.h"

namespace octavo::parsing {
namespace {

constexpr float common_share = 0.4F;
constexpr int caption_reach = 6;  // In blocks, either way.
constexpr float max_caption_gap_em = 6;

// The nearest table or figure on the caption's page, preferring the sort that its label names.
int find_captioned(std::span<const Draft> drafts, int caption) {
  const Draft& draft = drafts[caption];
  const bool of_table = caption_label(draft.block.text).kind == CaptionLabel::Kind::table;
  const float em = draft.style.size;
  float nearest = max_caption_gap_em * em;
  int found = -1;
  const int end = std::min<int>(drafts.size(), caption + caption_reach + 1);
  for (int index = std::max(0, caption - caption_reach); index < end; ++index) {
    const Block& block = drafts[index].block;
    if (block.kind != BlockKind::table && block.kind != BlockKind::figure) continue;
    const Place& place = index < caption ? block.places.back() : block.places.front();
    if (place.page != draft.page()) continue;
    const float gap = std::max(distance_between(place.box, draft.box()), 0.0F);
    const bool other_sort = of_table != (block.kind == BlockKind::table);
    const bool unusual_side = of_table == (index < caption);
    const float distance = gap + (other_sort ? 3 * em : 0) + (unusual_side ? em : 0);
    if (distance < nearest) {
      nearest = distance;
      found = index;
    }
  }
  return found;
}

void tie_captions(std::span<Draft> drafts) {
  for (size_t index = 0; index < drafts.size(); ++index) {
    Block& block = drafts[index].block;
    if (block.kind == BlockKind::caption) block.caption_of = find_captioned(drafts, index);
  }
}

}  // namespace

Style body_style(std::span<const Draft> drafts) {
  struct Use {
    float weight = 0;
    bool in_paragraphs = false;
  };
  std::map<Style, Use> uses;
  float most = 0;
  for (const Draft& draft : drafts) {
    const BlockKind kind = draft.block.kind;
    if (draft.line_count == 0 || kind == BlockKind::code || kind == BlockKind::formula) continue;
    const bool running = kind == BlockKind::paragraph || kind == BlockKind::list_item;
    Use& use = uses[draft.style];
    use.weight += draft.block.text.size() * (running ? 1 : 0.2F);
    use.in_paragraphs |= running && draft.line_count >= 3 && draft.block.text.size() > 150;
    most = std::max(most, use.weight);
  }
  // Notes and references may outweigh the text, so the largest type in common use wins.
  std::optional<Style> body;
  for (const auto& [style, use] : uses) {
    const bool common = use.in_paragraphs && use.weight > common_share * most && !style.bold;
    if (use.weight == most || (body && common && style.size > body->size)) body = style;
  }
  if (!body) return {};
  if (uses[*body].in_paragraphs) return *body;
  // There may be no text but the titles over tables.
  body->bold = body->capitals = false;
  for (const Draft& draft : drafts) {
    if (draft.block.kind == BlockKind::table)
      body->size = std::min(body->size, 1.2F * draft.style.size);
  }
  return *body;
}

std::vector<Block> assemble(std::vector<PageLayout> layouts, std::span<const OutlineEntry> outline,
                            const LayoutOptions& options, std::vector<std::string>* reasons) {
  size_t count = 0;
  for (const PageLayout& layout : layouts) count += layout.drafts.size();
  std::vector<Draft> drafts;
  drafts.reserve(count);
  std::vector<Page> pages;
  for (PageLayout& layout : layouts) {
    pages.push_back(layout.page);
    std::ranges::move(layout.drafts, std::back_inserter(drafts));
    layout = {};
  }
  const Style body = body_style(drafts);
  mark_furniture(drafts, pages, body);
  apply_outline(drafts, outline);
  mark_headings(drafts, body);
  rank_headings(drafts);
  join_continued(drafts, options.merge_tables);
  nest_lists(drafts);
  settle_hyphens(drafts);
  tie_captions(drafts);
  if (reasons) {
    for (const Draft& draft : drafts) reasons->push_back(explain(draft, body));
  }

  std::vector<Block> blocks;
  blocks.reserve(drafts.size());
  for (Draft& draft : drafts) blocks.push_back(std::move(draft.block));
  return blocks;
}

}  // namespace octavo::parsing
