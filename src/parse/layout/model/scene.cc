#include "parse/layout/model/scene.h"

#include "parse/layout/styles.h"

namespace octavo::parsing::model {
namespace {

constexpr ptrdiff_t max_searched = 48;  // Blocks or rules, each way from a block.
constexpr size_t max_insets = 64;
constexpr size_t max_grounds = 64;
constexpr int min_body_characters = 200;
constexpr float rival_body_share = 0.4F;

// The part of `sorted` that is within reach of `at`.
template <class Range, class Iterator>
auto near(const Range& sorted, Iterator at) {
  return std::ranges::subrange(at - std::min(at - sorted.begin(), max_searched),
                               at + std::min(sorted.end() - at, max_searched));
}

// Keeps `other` as the nearest above or below `box`, if it is that.
void consider(const Box& box, const Box& other, Nearest& above, Nearest& below) {
  if (overlap_x(box, other) <= 0) return;
  Nearest& side = middle_y(other) < middle_y(box) ? above : below;
  const float gap = &side == &above ? box.y0 - other.y1 : other.y0 - box.y1;
  if (gap < side.gap) side = {gap, other};
}

}  // namespace

Scene::Scene(const Sheet& sheet, std::span<const RuledColumn> columns,
             std::span<const Inset> insets)
    : sheet(sheet), insets_(insets.first(std::min(insets.size(), max_insets))) {
  for (const RuledColumn& column : columns) {
    for (const Paragraph& paragraph : column.paragraphs) add_block(column, paragraph);
  }
  tally_styles();
  for (const SceneBlock& block : blocks) from_top_.push_back(&block);
  std::ranges::stable_sort(from_top_, {}, [](const SceneBlock* block) { return block->box.y0; });
  for (const Shape& shape : sheet.shapes) {
    const bool roomy = width(shape.box) > 3 * body.size && height(shape.box) > body.size / 2;
    if (roomy && !shape.is_blank() && area(shape.box) < 0.8F * sheet.width * sheet.height &&
        grounds_.size() < max_grounds) {
      grounds_.push_back(&shape);
    }
  }
}

void Scene::add_block(const RuledColumn& column, const Paragraph& paragraph) {
  SceneBlock block{&column, paragraph};
  block.style = common_style(paragraph.lines);
  for (const Line& line : paragraph.lines) {
    const Wording& wording =
        lines.emplace_back(&line, read_wording(line.text), blocks.size()).wording;
    if (&line == &block.first()) {
      block.wording = wording;
    } else {
      block.wording.append(wording);
    }
    block.box = unite(block.box, line.box);
  }
  characters += block.wording.characters;
  entries += block.is_entry();
  if (block.is_prose()) prose_characters += block.wording.characters;
  if (block.wording.letters > 2) largest_size = std::max(largest_size, block.style.size);
  if (column.edge == Edge::none) text_box = unite(text_box, block.box);
  blocks.push_back(block);
}

void Scene::tally_styles() {
  for (const SceneBlock& block : blocks) {
    StyleUse& use = uses[block.style];
    ++use.blocks;
    use.lines += static_cast<int>(block.paragraph.lines.size());
    use.characters += block.wording.characters;
    const bool running = block.paragraph.setting == Paragraph::Setting::text;
    if (block.is_prose() && running && !block.wording.caption) {
      use.prose_characters += block.wording.characters;
    }
    use.sentences += block.wording.closing == Closing::stop;
    use.numbered += static_cast<bool>(block.wording.number);
    if (&block == &blocks.back()) continue;
    const SceneBlock& next = *(&block + 1);
    use.before_prose += next.style != block.style && next.is_prose();
    use.before_alike += next.style == block.style;
  }
  const auto weight = [](const auto& entry) {
    const auto& [style, use] = entry;
    return (use.characters + 2 * use.prose_characters) * (style.monospace ? 0.2F : 1.0F);
  };
  const auto commonest = std::ranges::max_element(uses, {}, weight);
  if (commonest == uses.end()) return;
  body = commonest->first;
  // Notes and references may outweigh the text, so the largest type in common use wins.
  for (const auto& entry : uses) {
    const auto& [style, use] = entry;
    if (style.size > body.size && !style.bold && use.prose_characters >= min_body_characters &&
        weight(entry) > rival_body_share * weight(*commonest)) {
      body = style;
    }
  }
  if (uses[body].prose_characters >= min_body_characters) return;
  // There may be no text but the titles over tables and figures.
  body.bold = body.capitals = false;
  body.size = std::min(body.size, 1.2F * sheet.body_size);
}

void Scene::find_blocks_around(const SceneBlock& block, Surroundings& found) const {
  const auto top = [](const SceneBlock* other) { return other->box.y0; };
  for (const SceneBlock* other :
       near(from_top_, std::ranges::lower_bound(from_top_, block.box.y0, {}, top))) {
    if (other == &block) continue;
    if (overlap_x(other->box, block.box) <= 0) {
      const bool level =
          std::abs(other->first().baseline - block.first().baseline) < block.style.size / 2;
      found.beside += level;
      found.alike_beside += level && other->style == block.style;
    } else if (other->box.y0 < block.box.y0) {
      if (!found.above || other->box.y1 > found.above->box.y1) found.above = other;
    } else if (!found.below) {
      found.below = other;
    }
  }
}

Surroundings Scene::around(const SceneBlock& block) const {
  Surroundings found;
  const Box& box = block.box;
  find_blocks_around(block, found);
  for (const Box& bar :
       near(sheet.bars, std::ranges::lower_bound(sheet.bars, box.y0, {}, &Box::y0))) {
    if (width(bar) > 2 * block.style.size) consider(box, bar, found.rule_above, found.rule_below);
  }
  for (const Inset& inset : insets_) {
    if (inset.draft.block.kind == BlockKind::table) {
      consider(box, inset.box, found.table_above, found.table_below);
    } else {
      consider(box, inset.box, found.figure_above, found.figure_below);
    }
  }
  for (const Shape* shape : grounds_) {
    if (holds_middle(shape->box, box) && width(shape->box) > 0.9F * width(box) &&
        (!found.ground || area(shape->box) < area(found.ground->box))) {
      found.ground = shape;
    }
  }
  return found;
}

}  // namespace octavo::parsing::model
