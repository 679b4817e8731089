// Which parts of a page need OCR. Decided from what the PDF draws, before anything is rendered.
#pragma once

#include <vector>

#include "parse/content.h"
#include "parse/repair/text_layer.h"

namespace octavo::parsing {

inline constexpr size_t few_glyphs = 200;  // A stamp or a running head on a scan has no more.

struct OcrPlan {
  enum class Need {
    none,
    words,   // Some words in good text have letters of unknown meaning.
    images,  // Large images among good text, worth reading only if they look like print.
    page,    // All of it, but for the glyphs that are trusted.
  };
  Need need = Need::none;
  std::vector<Box> regions;    // For words and images.
  std::vector<bool> doubtful;  // For each glyph: whether a word that OCR finds there replaces it.
  size_t unreadable = 0;       // The glyphs of unknown meaning, or garbled.
};

// `outlines` counts the paths that look like letters.
OcrPlan plan_ocr(const PageContent& content, const std::vector<FontTraits>& traits, int outlines);

}  // namespace octavo::parsing
