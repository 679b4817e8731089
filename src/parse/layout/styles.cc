#include "parse/layout/styles.h"

#include <algorithm>
#include <map>
#include <optional>

namespace octavo::parsing {
namespace {

constexpr float much_larger_share = 1.35F;
constexpr float common_share = 0.4F;

}  // namespace

Style common_style(std::span<const Line> lines) {
  Style style = std::ranges::max_element(lines, {}, &Line::length)->style;
  for (const Line& line : lines) {
    if (line.prose_length == 0) continue;
    style.bold &= line.style.bold;
    style.italic &= line.style.italic;
    style.capitals &= line.style.capitals;
  }
  return style;
}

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

float prominence(const Style& style, const Style& text) {
  const float ratio = style.size / std::max(text.size, 1.0F);
  float points = ratio >= much_larger_share ? 4 : ratio >= larger_share ? 3 : ratio > 1.04F ? 1 : 0;
  if (ratio < 0.93F) points -= ratio < 0.8F ? 3 : 1;
  if (style.bold && !text.bold) {
    points += 3;
  } else if ((style.italic && !text.italic) || style.font != text.font) {
    points += 1;
  }
  if (style.capitals && !text.capitals) points += 2;
  if (style.color != text.color) points += 1;
  return points;
}

}  // namespace octavo::parsing
