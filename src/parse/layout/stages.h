// The stages that see the whole document, in the order that assemble() runs them. Each takes the
// drafts of all pages in reading order.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "parse/content.h"
#include "parse/layout/draft.h"

namespace octavo::parsing {

inline constexpr int max_heading_level = 6;

// Running heads, page numbers and watermarks.
void mark_furniture(std::span<Draft> drafts, std::span<const Page> pages, const Style& body);

// Gives a stated level to the drafts that the outline names, cutting a title out of the paragraph
// that it begins.
void apply_outline(std::vector<Draft>& drafts, std::span<const OutlineEntry> outline);

void mark_headings(std::span<Draft> drafts, const Style& body);
void rank_headings(std::span<Draft> drafts);

// Joins what goes on in the next column or page.
void join_continued(std::vector<Draft>& drafts, bool merge_tables);

// Gives list items their markers and depths, and contents entries their depths.
void nest_lists(std::span<Draft> drafts);

// Removes the line-end hyphens that are no part of their word.
void settle_hyphens(std::span<Draft> drafts);

// Ties each caption to its table or figure.
void tie_captions(std::span<Draft> drafts);

// Why the draft has its kind and level, for people.
std::string explain(const Draft& draft, const Style& body);

}  // namespace octavo::parsing
