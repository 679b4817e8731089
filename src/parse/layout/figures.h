// Figures: pictures and drawings, with the labels that are set in and around them.
#pragma once

#include <span>
#include <vector>

#include "parse/layout/draft.h"
#include "parse/layout/sheet.h"

namespace octavo::parsing {

Inset make_figure(const Sheet& sheet, const Box& box, std::span<const Word> labels);

// Removes the labels from `sheet`. A shape behind running text is a backdrop and no figure.
std::vector<Inset> take_figures(Sheet& sheet);

}  // namespace octavo::parsing
