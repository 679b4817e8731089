// One page's part of the structure tree.
#pragma once

#include <unordered_map>
#include <vector>

#include "parse/content.h"
#include "parse/worker/objects.h"

namespace octavo::parsing {

class PageTags {
 public:
  // Fills `tags`, which outlives this object. Throws when they are nested too deep.
  PageTags(pdfium::Page* page, int max_nesting, std::vector<Tag>& tags);

  // The index of an object's tag, or -1.
  int32_t find(const Setting& setting);

 private:
  void add(pdfium::Element* element, int32_t parent, int depth);

  int max_nesting_;
  std::vector<Tag>& tags_;
  std::unordered_map<int, int32_t> by_content_id_;
  int32_t artifact_ = -1;
  int32_t watermark_ = -1;
};

}  // namespace octavo::parsing
