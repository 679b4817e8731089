#include "parse/layout/figures.h"

#include "parse/basics/characters.h"
#include "parse/layout/lines.h"
#include "parse/layout/patterns.h"

namespace octavo::parsing {
namespace {

constexpr size_t max_shapes = 600;  // The largest of a drawing's shapes give its extent.
constexpr size_t max_figures = 64;
constexpr float min_side_em = 3;
constexpr float shape_gap_em = 1.2F;
constexpr float label_gap_em = 1.3F;
constexpr int label_rounds = 3;  // Ticks, then the axis title, then the legend.
constexpr int max_panel_features = 2;

enum class Role : uint8_t { label, prose, caption };

Role role_of(const Sheet& sheet, const Run& run) {
  std::string start;
  for (const Word& word : run.words.first(std::min<size_t>(run.words.size(), 3))) {
    start += spell_word(sheet, word) + ' ';
  }
  if (caption_label(start)) return Role::caption;
  const bool wordy = run.length >= 30 && run.length > 2.5F * run.words.size();
  if (wordy && run.size >= 0.85F * sheet.body_size) return Role::prose;
  const bool display = run.size > 1.4F * sheet.body_size && run.size > 13 && run.length > 5;
  return display ? Role::prose : Role::label;
}

struct Text {
  const Run* run = nullptr;
  Role role = Role::label;
  int figure = -1;
};

bool is_next_line(const Run& above, const Run& run) {
  if (overlap_y(above.core, run.core) > 0) return overlap_x(above.core, run.core) > -2 * run.size;
  const float step = run.baseline - above.baseline;
  return within(above.size, run.size, 0.1F) && step > 0 && step < 1.7F * run.size &&
         overlap_x(above.core, run.core) > 0;
}

// Short lines look like labels unless they are seen with the rest of their paragraph.
std::vector<Text> classify(const Sheet& sheet, std::span<const Run> runs) {
  std::vector<Text> texts;
  texts.reserve(runs.size());
  for (size_t begin = 0, end = 0; begin < runs.size(); begin = end) {
    Role role = Role::label;
    size_t lower_case_starts = 0;
    for (; end < runs.size() && (end == begin || is_next_line(runs[end - 1], runs[end])); ++end) {
      role = std::max(role, role_of(sheet, runs[end]));
      lower_case_starts += is_lower(sheet.glyphs(runs[end].words.front()).front().code) &&
                           runs[end].words.size() > 2 && runs[end].size >= 0.85F * sheet.body_size;
    }
    if (lower_case_starts >= 3) role = std::max(role, Role::prose);
    for (const Run& run : runs.subspan(begin, end - begin)) texts.push_back({&run, role});
  }
  return texts;
}

// Whether what `box` holds is mostly running text.
bool holds_prose(const Box& box, std::span<const Text> texts) {
  float prose_area = 0;
  uint32_t prose = 0;
  uint32_t labels = 0;
  for (const Text& text : texts) {
    if (!holds_middle(box, text.run->core)) continue;
    if (text.role == Role::label) {
      labels += text.run->length;
    } else {
      prose += text.run->length;
      prose_area += area(text.run->core);
    }
  }
  return prose > labels || prose_area > 0.05F * area(box);
}

// The shading behind a heading, a word or a line of code.
bool shades_text(const Shape& shape, std::span<const Text> texts) {
  return std::ranges::any_of(texts, [&shape](const Text& text) {
    const Run& run = *text.run;
    if (overlap_y(shape.box, run.core) <= 0 || overlap_x(shape.box, run.core) <= 0) return false;
    if (text.role != Role::label) return height(shape.box) < 3 * run.size;
    return shape.kind == Shape::Kind::rectangle && height(shape.box) < 3 * run.size &&
           width(shape.box) > 12 * run.size && run.length > 8;
  });
}

std::vector<Shape> drawn_shapes(const Sheet& sheet) {
  std::vector<Shape> shapes = sheet.shapes;
  std::erase_if(shapes, [&sheet](const Shape& shape) {
    const bool page_sized =
        width(shape.box) > 0.9F * sheet.width && height(shape.box) > 0.9F * sheet.height;
    return shape.is_blank() || (page_sized && !sheet.words.empty());
  });
  const auto extent = [](const Shape& shape) { return width(shape.box) + height(shape.box); };
  std::ranges::stable_sort(shapes, std::greater{}, extent);
  shapes.resize(std::min(shapes.size(), max_shapes));
  return shapes;
}

struct Cluster {
  Box box;
  int shape_count = 0;
  bool pictorial = false;  // Has more than rectangles.
  int features = 0;        // Shapes that are larger than an icon. An image counts as many.
};

void add_to_clusters(std::vector<Cluster>& clusters, Cluster added, float gap) {
  for (size_t at = 0; at < clusters.size();) {
    const Cluster other = clusters[at++];
    if (distance_between(other.box, added.box) >= gap) continue;
    added = {unite(added.box, other.box), added.shape_count + other.shape_count,
             added.pictorial || other.pictorial, added.features + other.features};
    clusters.erase(clusters.begin() + (at - 1));
    at = 0;
  }
  clusters.push_back(added);
}

// A sidebar or card: one ground, perhaps with a border, that bears words and their bullets.
bool is_panel(const Sheet& sheet, const Cluster& cluster, std::span<const Text> texts) {
  if (cluster.features == 0 || cluster.features > max_panel_features) return false;
  int lines = 0;
  int worded = 0;
  for (const Text& text : texts) {
    const Run& run = *text.run;
    if (!holds_middle(cluster.box, run.core)) continue;
    ++lines;
    worded += run.length > 3 && run.size >= 0.85F * sheet.body_size &&
              is_letter(sheet.glyphs(run.words.back()).back().code);
  }
  return lines >= std::max(2, cluster.shape_count) && worded * 2 >= lines;
}

std::vector<Box> find_drawings(const Sheet& sheet, std::span<const Text> texts) {
  const float em = sheet.body_size;
  std::vector<Cluster> clusters;
  for (const Shape& shape : drawn_shapes(sheet)) {
    if (shades_text(shape, texts) || holds_prose(shape.box, texts)) continue;
    const bool icon = longer_side(shape.box) < 2 * em;
    const int features = icon ? 0 : shape.kind == Shape::Kind::image ? max_panel_features + 1 : 1;
    add_to_clusters(clusters, {shape.box, 1, shape.kind != Shape::Kind::rectangle, features},
                    shape_gap_em * em);
  }
  // Axes and grid lines tie a chart's bars together.
  for (const Rule& rule : std::span(sheet.rules).first(std::min(sheet.rules.size(), max_shapes))) {
    const auto touches = [&](const Cluster& cluster) {
      return distance_between(cluster.box, rule.box) < 1;
    };
    if (std::ranges::count_if(clusters, touches) > 1) add_to_clusters(clusters, {rule.box}, 1);
  }
  std::vector<Box> drawings;
  for (const Cluster& cluster : clusters) {
    if (shorter_side(cluster.box) < min_side_em * em) continue;
    if (!cluster.pictorial && cluster.shape_count < 3) continue;
    if (drawings.size() == max_figures || holds_prose(cluster.box, texts)) continue;
    if (!is_panel(sheet, cluster, texts)) drawings.push_back(cluster.box);
  }
  return drawings;
}

// Gives the figure the text inside `drawing` and the labels around it. Returns their joint box.
Box claim_labels(const Sheet& sheet, const Box& drawing, int figure, std::span<Text> texts) {
  Box box = drawing;
  for (int round = 0; round < label_rounds; ++round) {
    const Box reached = box;
    for (Text& text : texts) {
      const Run& run = *text.run;
      if (text.figure >= 0 || text.role == Role::caption) continue;
      if (!holds_middle(drawing, run.core)) {
        const bool small = run.size < 0.92F * sheet.body_size || run.length <= 6;
        const bool bold = sheet.typeface(run.words.front()).bold && run.size > sheet.body_size;
        if (text.role != Role::label || !small || bold || run.length > 24) continue;
        if (distance_between(reached, run.core) >= label_gap_em * run.size) continue;
      }
      text.figure = figure;
      box = unite(box, run.core);
    }
  }
  return box;
}

}  // namespace

Inset make_figure(const Sheet& sheet, const Box& box, std::span<const Word> labels) {
  Inset figure{.box = box};
  figure.draft.set_kind(BlockKind::figure, "a picture or drawing");
  figure.draft.block.text = running_text(sheet, labels);
  figure.draft.block.places = {sheet.place(box)};
  return figure;
}

std::vector<Inset> take_figures(Sheet& sheet) {
  if (sheet.shapes.empty()) return {};
  const std::vector<Run> runs = find_runs(sheet.words);
  std::vector<Text> texts = classify(sheet, runs);

  std::vector<Inset> figures;
  std::vector<bool> taken(sheet.words.size());
  for (const Box& drawing : find_drawings(sheet, texts)) {
    const int figure = static_cast<int>(figures.size());
    const Box box = claim_labels(sheet, drawing, figure, texts);
    std::vector<Word> labels;
    for (const Text& text : texts) {
      if (text.figure != figure) continue;
      labels.insert(labels.end(), text.run->words.begin(), text.run->words.end());
      flag_words(sheet, text.run->words, taken);
    }
    figures.push_back(make_figure(sheet, box, labels));
  }
  take_words(sheet, taken);
  return figures;
}

}  // namespace octavo::parsing
