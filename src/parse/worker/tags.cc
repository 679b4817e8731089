#include "parse/worker/tags.h"

#include "parse/basics/unicode.h"

namespace octavo::parsing {

using namespace pdfium;

PageTags::PageTags(pdfium::Page* page, int max_nesting, std::vector<Tag>& tags)
    : max_nesting_(max_nesting), tags_(tags) {
  const Owned<Tree> tree{FPDF_StructTree_GetForPage(page)};
  for (int i = 0, count = FPDF_StructTree_CountChildren(tree.get()); i < count; ++i) {
    if (Element* root = FPDF_StructTree_GetChildAtIndex(tree.get(), i)) add(root, -1, 0);
  }
}

void PageTags::add(Element* element, int32_t parent, int depth) {
  if (depth >= max_nesting_) throw nested_too_deep("tags are", max_nesting_);
  const auto index = static_cast<int32_t>(tags_.size());
  const auto role = [&](auto... out) { return FPDF_StructElement_GetType(element, out...); };
  tags_.push_back({to_utf8(fetch<char16_t>(role)), parent});
  for (int i = 0, count = FPDF_StructElement_CountChildren(element); i < count; ++i) {
    if (Element* child = FPDF_StructElement_GetChildAtIndex(element, i)) {
      add(child, index, depth + 1);
    } else if (const int id = FPDF_StructElement_GetChildMarkedContentID(element, i); id >= 0) {
      by_content_id_.emplace(id, index);
    }
  }
}

int32_t PageTags::find(const Setting& setting) {
  if (setting.role == Setting::Role::content) {
    const auto found = by_content_id_.find(setting.content_id);
    return found == by_content_id_.end() ? -1 : found->second;
  }
  const bool is_watermark = setting.role == Setting::Role::watermark;
  int32_t& index = is_watermark ? watermark_ : artifact_;
  if (index < 0) {
    index = static_cast<int32_t>(tags_.size());
    tags_.push_back({is_watermark ? "Watermark" : "Artifact"});
  }
  return index;
}

}  // namespace octavo::parsing
