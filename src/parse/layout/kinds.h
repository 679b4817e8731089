// Turns paragraphs into drafts, with the kinds that one page can tell.
#pragma once

#include <span>

#include "parse/layout/paragraphs.h"

namespace octavo::parsing {

Draft make_draft(const Sheet& sheet, const Column& column, const Paragraph& paragraph);

// `drafts` are those of `sheet`, in reading order.
void mark_footnotes(const Sheet& sheet, std::span<Draft> drafts);

// Finds the entries of a table of contents that has no leaders.
void mark_contents(std::span<Draft> drafts);

}  // namespace octavo::parsing
