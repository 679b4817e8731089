// The stages that the whole document goes through. layout.cc has those of one page.
#include <algorithm>

#include "parse/layout/layout.h"
#include "parse/layout/stages.h"
#include "parse/layout/styles.h"

namespace octavo::parsing {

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
