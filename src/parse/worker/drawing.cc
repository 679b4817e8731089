#include "parse/worker/drawing.h"

namespace octavo::parsing {
namespace {

using namespace pdfium;

constexpr float max_rule_thickness = 3;  // Points.
constexpr float max_rule_drift = 0.5F;   // Off the axis, from one end to the other.

struct Vertex {
  Point point;
  int type = 0;  // Of the segment that ends here.
};

bool runs_along_an_axis(const Vertex& from, const Vertex& to) {
  return to.type != FPDF_SEGMENT_BEZIERTO &&
         std::min(std::abs(to.point.x - from.point.x), std::abs(to.point.y - from.point.y)) <=
             max_rule_drift;
}

Box bounds_of(std::span<const Vertex> outline) {
  Box box = no_box;
  for (const Vertex& vertex : outline) box = extended(box, vertex.point);
  return box;
}

// The share of an outline's length that runs along the axes: 1 for a grid, and nearly so for a box
// with round corners.
float straight_share(std::span<const Vertex> outline) {
  float straight = 0;
  float all = 0;
  for (size_t i = 1; i < outline.size(); ++i) {
    const float step = longer_side(bounds_of(outline.subspan(i - 1, 2)));
    all += step;
    if (runs_along_an_axis(outline[i - 1], outline[i])) straight += step;
  }
  return all > 0 ? straight / all : 1;
}

// Small and intricate, with curves: a chart's dots have at most 14 vertices.
bool looks_like_a_letter(std::span<const Vertex> outline) {
  if (outline.size() < 20 || outline.size() > 200) return false;
  const Box box = bounds_of(outline);
  return longer_side(box) > 3 && longer_side(box) < 60 &&
         longer_side(box) < 5 * shorter_side(box) &&
         std::ranges::count(outline, FPDF_SEGMENT_BEZIERTO, &Vertex::type) >= 6;
}

class DrawingReader {
 public:
  explicit DrawingReader(PageContent& content) : content_(content) {}

  const DrawingFacts& facts() const { return facts_; }

  void read(const PlacedObject& placed) {
    clip_ = placed.setting.clip;
    if (placed.type == FPDF_PAGEOBJ_PATH) {
      read_path(placed.object, placed.setting.to_shown);
    } else if (placed.type == FPDF_PAGEOBJ_IMAGE || placed.type == FPDF_PAGEOBJ_SHADING) {
      const Box whole = placed.unclipped_bounds();
      const Box box = clipped(whole, clip_);
      if (placed.type == FPDF_PAGEOBJ_IMAGE) note_resolution(placed.object, whole);
      if (is_rule(box)) {  // Some writers draw rules as stretched pixels.
        add_rule(box);
      } else {
        add_shape(box, placed.type == FPDF_PAGEOBJ_IMAGE ? Shape::Kind::image : Shape::Kind::path);
      }
    }
  }

 private:
  static bool is_rule(const Box& box) {
    return shorter_side(box) <= max_rule_thickness && longer_side(box) >= 2 * shorter_side(box);
  }

  void note_resolution(Object* image, const Box& box) {
    const float area = longer_side(box) * shorter_side(box);
    if (!(area > largest_image_area_)) return;
    largest_image_area_ = area;
    unsigned columns = 0;
    unsigned rows = 0;
    FPDFImageObj_GetImagePixelSize(image, &columns, &rows);
    facts_.scan_scale = std::sqrt(static_cast<float>(columns) * static_cast<float>(rows) / area);
  }

  void read_path(Object* path, const Matrix& to_shown) {
    int filled = 0;
    int stroked = 0;
    FPDFPath_GetDrawMode(path, &filled, &stroked);
    const Paint fill = filled ? fill_of(path) : Paint{.alpha = 0};
    const Paint stroke = stroked ? stroke_of(path) : Paint{.alpha = 0};
    if (fill.alpha == 0 && stroke.alpha == 0) return;

    Matrix matrix;
    FPDFPageObj_GetMatrix(path, &matrix);
    matrix = chain(matrix, to_shown);
    float pen = 0;
    FPDFPageObj_GetStrokeWidth(path, &pen);
    pen *= std::sqrt(std::abs(matrix.a * matrix.d - matrix.b * matrix.c));
    load_vertices(path, matrix);

    Box freehand = no_box;
    for (std::span<const Vertex> rest = vertices_; !rest.empty();) {
      const auto end = std::ranges::find(rest.subspan(1), FPDF_SEGMENT_MOVETO, &Vertex::type);
      const std::span<const Vertex> outline{rest.begin(), end};
      rest = {end, rest.end()};
      facts_.outlines += fill.alpha > 0 && looks_like_a_letter(outline);
      if (outline.size() < 2 || add_if_straight(outline, fill, stroke, pen)) continue;
      for (const Vertex& vertex : outline) freehand = extended(freehand, vertex.point);
    }
    add_shape(freehand, Shape::Kind::path, fill.alpha > 0 ? fill.color : stroke.color);
  }

  void load_vertices(Object* path, const Matrix& matrix) {
    vertices_.resize(std::max(FPDFPath_CountSegments(path), 0));
    for (int i = 0; Vertex & vertex : vertices_) {
      Segment* segment = FPDFPath_GetPathSegment(path, i++);
      FPDFPathSegment_GetPoint(segment, &vertex.point.x, &vertex.point.y);
      vertex = {vertex.point * matrix, FPDFPathSegment_GetType(segment)};
    }
  }

  bool add_if_straight(std::span<const Vertex> outline, Paint fill, Paint stroke, float pen) {
    const Box box = bounds_of(outline);
    if (is_rule(box) && longer_side(box) > 4 * max_rule_thickness && stroke.alpha == 0) {
      add_filled(box, fill);  // Whatever its ends look like: borders are often mitred.
      return true;
    }
    if (straight_share(outline) < 0.8F) return false;
    if (fill.alpha > 0) add_filled(box, fill);
    const bool only_rims_the_fill = fill.alpha > 0 && stroke.color == fill.color;
    if (stroke.alpha == 0 || only_rims_the_fill) return true;
    for (size_t i = 1; i < outline.size(); ++i) {
      if (!runs_along_an_axis(outline[i - 1], outline[i])) continue;
      Box side = bounds_of(outline.subspan(i - 1, 2));
      if (longer_side(side) <= max_rule_drift) continue;
      const bool level = width(side) >= height(side);
      (level ? side.y0 : side.x0) -= pen / 2;
      (level ? side.y1 : side.x1) += pen / 2;
      if (pen <= 2 * max_rule_thickness) {
        add_rule(side);
      } else {
        add_shape(side, Shape::Kind::rectangle, stroke.color);
      }
    }
    return true;
  }

  void add_filled(const Box& whole, Paint fill) {
    const Box box = clipped(whole, clip_);
    if (is_rule(box) && fill.color != white_paint) {
      add_rule(box);
    } else {
      add_shape(box, Shape::Kind::rectangle, fill.color);
    }
  }

  void add_rule(const Box& whole) {
    const Box box = clipped(whole, clip_);
    if (exists(box) && longer_side(box) > 0) content_.rules.push_back({box});
  }

  void add_shape(const Box& whole, Shape::Kind kind, uint32_t color = 0) {
    const Box box = clipped(whole, clip_);
    if (exists(box) && longer_side(box) > 0) content_.shapes.push_back({box, kind, color});
  }

  PageContent& content_;
  DrawingFacts facts_;
  float largest_image_area_ = 0;
  Box clip_;
  std::vector<Vertex> vertices_;
};

}  // namespace

DrawingFacts read_drawing(std::span<const PlacedObject> objects, PageContent& content) {
  DrawingReader reader{content};
  for (const PlacedObject& object : objects) reader.read(object);
  return reader.facts();
}

}  // namespace octavo::parsing
