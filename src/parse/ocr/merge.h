// What OCR has read in a view, as a page's content.
#pragma once

#include <vector>

#include "parse/basics/raster.h"
#include "parse/content.h"
#include "parse/ocr/words.h"

namespace octavo::parsing {

// Adds the words as glyphs, in place of the `doubtful` glyphs that they cover.
void add_words(const ocr::Reading& reading, const View& view, const std::vector<bool>& doubtful,
               PageContent& content);

// Respells each doubtful word that was read with confidence, keeping its place and its style.
// Returns whether there was one.
bool mend_words(const ocr::Reading& reading, const View& view, const std::vector<bool>& doubtful,
                PageContent& content);

// Takes out the scans and outlines that the words were read from, and puts in the rules and
// pictures that were on the scans. `lines` are in pixels.
void replace_pictures_of_text(const ocr::Reading& reading, const View& view,
                              const std::vector<Box>& lines, PageContent& content);

}  // namespace octavo::parsing
