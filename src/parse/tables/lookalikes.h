// Things other than tables that stand in rows and columns.
#pragma once

#include "parse/tables/census.h"

namespace octavo::parsing::tables {

// Or a diagram.
bool is_chart(Survey& survey, const Grid& grid, const Census& census);

// A page's running head and the rule under it look like a header.
bool has_running_head(const Sheet& sheet, const Grid& grid);

// Columns of running text.
bool is_prose(const Sheet& sheet, const Grid& grid, const Census& census);

// Bulleted lists, side by side on a slide or among the dated entries of a CV.
bool is_outline(const Sheet& sheet, const Grid& grid, const Census& census);

// Typewriter type is a program or its output, unless the whole page is typewritten.
bool is_code(const Census& census);

// Code or pseudocode in any type, known by its caption, its line numbers or its punctuation.
bool is_listing(const Sheet& sheet, const Grid& grid);

// Titles with page numbers that do not fall.
bool is_contents(const Sheet& sheet, const Grid& grid, const Census& census);

// Terms with leaders to page numbers, in one or several columns of the page.
bool is_index(const Sheet& sheet, const Grid& grid, const Census& census);

// Equations, each before its number.
bool is_formulas(const Sheet& sheet, const Grid& grid);

// Whether much other text was drawn between its phrases, as between the columns of a page.
bool is_scattered(const Grid& grid);

// Boxes that stand well apart.
bool is_diagram(const Grid& grid);

// Markers or line numbers, at any depth, each before one text.
bool is_list(const Sheet& sheet, const Grid& grid, const Census& census);

}  // namespace octavo::parsing::tables
