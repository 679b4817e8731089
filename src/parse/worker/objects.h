// The objects that a page draws, with nested drawings opened up.
#pragma once

#include <string_view>
#include <vector>

#include "octavo/error.h"
#include "parse/worker/transform.h"

namespace octavo::parsing {

// What an object takes from the drawings and the marked content around it.
struct Setting {
  pdfium::Matrix to_shown;
  Box clip;
  int content_id = -1;  // By which the structure tree knows it.
  enum class Role : uint8_t { content, artifact, watermark } role = Role::content;
  pdfium::Mark* layer = nullptr;  // The innermost mark of optional content.
};

struct PlacedObject {
  pdfium::Object* object = nullptr;
  int type = 0;
  Setting setting;

  Box unclipped_bounds() const;
};

// `subject` has its verb: "tags are".
Error nested_too_deep(std::string_view subject, int max_nesting);

// In the order drawn. Throws when drawings are nested deeper than `max_nesting`.
std::vector<PlacedObject> list_objects(pdfium::Page* page, const Setting& whole_page,
                                       int max_nesting);

struct Paint {
  uint32_t color = 0;  // 0xRRGGBB.
  uint32_t alpha = 255;
};
Paint fill_of(pdfium::Object* object);
Paint stroke_of(pdfium::Object* object);

}  // namespace octavo::parsing
