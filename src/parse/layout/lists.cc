#include "parse/basics/geometry.h"
#include "parse/layout/patterns.h"
#include "parse/layout/stages.h"
#include "parse/layout/text.h"

namespace octavo::parsing {
namespace {

constexpr size_t max_list_depth = 8;
constexpr float min_step_em = 0.8F;

// The indents of the items that are still open, from the outermost.
class Nesting {
 public:
  // An item's depth. Numbers may be flush right, so an item is deeper only if its text is too.
  int enter(const Draft& item) {
    const float step = min_step_em * item.style.size;
    while (!open_.empty() && (item.indent < open_.back().indent + step ||
                              (item.block.kind == BlockKind::list_item &&
                               item.text_indent < open_.back().text_indent + step / 2))) {
      open_.pop_back();
    }
    if (open_.size() < max_list_depth) open_.push_back({item.indent, item.text_indent});
    return static_cast<int>(open_.size());
  }

  // Closes the items that `draft` is not indented under.
  void pass(const Draft& draft) {
    const float step = min_step_em * draft.style.size;
    if (draft.block.kind == BlockKind::heading) open_.clear();
    while (!open_.empty() && draft.indent < open_.back().indent + step) open_.pop_back();
  }

 private:
  struct Item {
    float indent = 0;
    float text_indent = 0;
  };
  std::vector<Item> open_;
};

void take_marker(Block& block) {
  const uint32_t bytes = list_marker(block.text).bytes;
  block.marker = block.text.substr(0, bytes);
  const ByteRange marker{0, bytes + (block.text[bytes] == ' ')};
  erase_text(block, {&marker, 1});
}

}  // namespace

void nest_lists(std::span<Draft> drafts) {
  Nesting nesting;
  for (Draft& draft : drafts) {
    const BlockKind kind = draft.block.kind;
    if (kind == BlockKind::list_item) take_marker(draft.block);
    if (kind == BlockKind::list_item || kind == BlockKind::contents) {
      draft.block.level = nesting.enter(draft);
    } else if (kind == BlockKind::paragraph || kind == BlockKind::heading) {
      nesting.pass(draft);
    }
  }
}

}  // namespace octavo::parsing
