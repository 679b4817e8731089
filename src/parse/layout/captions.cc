#include "parse/basics/geometry.h"
#include "parse/layout/patterns.h"
#include "parse/layout/stages.h"

namespace octavo::parsing {
namespace {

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

}  // namespace

void tie_captions(std::span<Draft> drafts) {
  for (size_t index = 0; index < drafts.size(); ++index) {
    Block& block = drafts[index].block;
    if (block.kind == BlockKind::caption) block.caption_of = find_captioned(drafts, index);
  }
}

}  // namespace octavo::parsing
