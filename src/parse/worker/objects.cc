#include "parse/worker/objects.h"

#include <string_view>

#include "base/error.h"

namespace octavo::parsing {
namespace {

using namespace pdfium;

template <class Fill>
bool short_name_is(std::u16string_view expected, Fill fill) {
  char16_t name[16] = {};
  unsigned long size_bytes = 0;
  return fill(name, sizeof name, &size_bytes) && size_bytes <= sizeof name && expected == name;
}

void apply_marks(Object* object, Setting& setting) {
  const int count = FPDFPageObj_CountMarks(object);
  if (count <= 0) return;
  for (int i = 0; i < count; ++i) {
    Mark* mark = FPDFPageObj_GetMark(object, i);
    const auto name = [&](auto... out) { return FPDFPageObjMark_GetName(mark, out...); };
    if (short_name_is(u"OC", name)) setting.layer = mark;
  }
  if (const int id = FPDFPageObj_GetMarkedContentID(object); id >= 0 && setting.content_id < 0) {
    setting.content_id = id;
    return;
  }
  for (int i = 0; i < count; ++i) {
    Mark* mark = FPDFPageObj_GetMark(object, i);
    const auto name = [&](auto... out) { return FPDFPageObjMark_GetName(mark, out...); };
    const auto subtype = [&](auto... out) {
      return FPDFPageObjMark_GetParamStringValue(mark, "Subtype", out...);
    };
    if (!short_name_is(u"Artifact", name)) continue;
    setting.role =
        short_name_is(u"Watermark", subtype) ? Setting::Role::watermark : Setting::Role::artifact;
  }
}

// Neighbouring objects share their clipping paths, so the last one's bounds are kept.
class Clipper {
 public:
  void apply(Object* object, Setting& setting) {
    ClipPath* clip = FPDFPageObj_GetClipPath(object);
    const int paths = FPDFClipPath_CountPaths(clip);
    if (paths <= 0) return;
    const std::pair identity{FPDFClipPath_GetPathSegment(clip, paths - 1, 0), paths};
    if (identity != identity_) {
      identity_ = identity;
      bounds_ = setting.clip;
      for (int path = 0; path < paths; ++path) {
        bounds_ = clipped(bounds_, path_bounds(clip, path, setting.to_shown));
      }
    }
    setting.clip = bounds_;
  }

 private:
  static Box path_bounds(ClipPath* clip, int path, const Matrix& to_shown) {
    Box bounds = no_box;
    for (int i = 0, count = FPDFClipPath_CountPathSegments(clip, path); i < count; ++i) {
      Point point;
      FPDFPathSegment_GetPoint(FPDFClipPath_GetPathSegment(clip, path, i), &point.x, &point.y);
      bounds = extended(bounds, point * to_shown);
    }
    return bounds;
  }

  std::pair<Segment*, int> identity_{};
  Box bounds_;
};

struct Lister {
  void add(Object* object, Setting setting, Clipper& clipper, int depth) {
    clipper.apply(object, setting);
    apply_marks(object, setting);
    const int type = FPDFPageObj_GetType(object);
    if (type != FPDF_PAGEOBJ_FORM) {
      objects.push_back({object, type, setting});
      return;
    }
    if (depth >= max_nesting) throw nested_too_deep("drawings are", max_nesting);
    Matrix placement;
    FPDFPageObj_GetMatrix(object, &placement);
    setting.to_shown = chain(placement, setting.to_shown);
    Clipper inner;
    for (int i = 0, count = FPDFFormObj_CountObjects(object); i < count; ++i) {
      add(FPDFFormObj_GetObject(object, i), setting, inner, depth + 1);
    }
  }

  int max_nesting;
  std::vector<PlacedObject> objects;
};

Paint paint_of(Object* object, decltype(FPDFPageObj_GetFillColor) get) {
  unsigned red = 0;
  unsigned green = 0;
  unsigned blue = 0;
  unsigned alpha = 255;
  get(object, &red, &green, &blue, &alpha);
  return {red << 16 | green << 8 | blue, alpha};
}

}  // namespace

Error nested_too_deep(std::string_view subject, int max_nesting) {
  return {Code::limit_exceeded, concat(subject, " nested over ", max_nesting, " deep"),
          "raise --max-nesting"};
}

Box PlacedObject::unclipped_bounds() const {
  Rect rect;
  FPDFPageObj_GetBounds(object, &rect.left, &rect.bottom, &rect.right, &rect.top);
  return bounds_of(rect, setting.to_shown);
}

std::vector<PlacedObject> list_objects(pdfium::Page* page, const Setting& whole_page,
                                       int max_nesting) {
  Lister lister{max_nesting};
  Clipper clipper;
  const int count = FPDFPage_CountObjects(page);
  lister.objects.reserve(std::max(count, 0));
  for (int i = 0; i < count; ++i) lister.add(FPDFPage_GetObject(page, i), whole_page, clipper, 0);
  return std::move(lister.objects);
}

Paint fill_of(Object* object) { return paint_of(object, FPDFPageObj_GetFillColor); }
Paint stroke_of(Object* object) { return paint_of(object, FPDFPageObj_GetStrokeColor); }

}  // namespace octavo::parsing
