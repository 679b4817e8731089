// Lengths are in ems or shares of the sheet, and type is compared with the body's, so that nothing
// depends on the scale of a page. Tags and outlines are left out: where they exist they are
// believed later, and a model that had them would learn nothing else.
#include "parse/layout/model/features.h"

#include "parse/layout/styles.h"

namespace octavo::parsing::model {
namespace {

constexpr float absent = -9;  // Below every true value.
constexpr float farthest_em = 12;
constexpr int max_underlines = 12;

class RowWriter {
 public:
  RowWriter(std::vector<float>& values, std::vector<std::string>* names)
      : values_(values), names_(names) {}

  // What is put next describes `subject`; if there is no such thing, all of it is `absent`.
  void about(const char* subject, bool exists = true) {
    subject_ = subject;
    exists_ = exists;
  }

  template <class Value>
  void put(const char* name, Value value) {
    values_.push_back(exists_ ? std::max(static_cast<float>(value), absent + 1) : absent);
    if (names_) add_name(name);
  }

 private:
  [[gnu::noinline]] void add_name(const char* name) {
    names_->push_back(std::string(subject_) + '.' + name);
  }

  std::vector<float>& values_;
  std::vector<std::string>* names_;
  const char* subject_ = "";
  bool exists_ = true;
};

float share_of(float part, float whole) { return whole > 0 ? part / whole : 0; }
float in_ems(float points, float em) { return std::min(share_of(points, em), farthest_em); }

float color_distance(uint32_t a, uint32_t b) {
  int most = 0;
  for (const int shift : {0, 8, 16}) {
    most = std::max(most, std::abs(static_cast<int>((a >> shift) & 0xFF) -
                                   static_cast<int>((b >> shift) & 0xFF)));
  }
  return most / 255.0F;
}

// A font that is not known as bold or italic may still be so, and then only differs.
bool in_other_font(const Style& a, const Style& b) {
  return a.font != b.font && (a.bold != b.bold || a.italic == b.italic);
}

void put_contrast(RowWriter& row, const Style& style, const Style& other) {
  row.put("size_ratio", share_of(style.size, other.size));
  row.put("bolder", style.bold - other.bold);
  row.put("more_italic", style.italic - other.italic);
  row.put("more_capitals", style.capitals - other.capitals);
  row.put("other_font", in_other_font(style, other));
  row.put("other_color", color_distance(style.color, other.color) > 0.15F);
}

void put_outline_of_wording(RowWriter& row, const Wording& wording) {
  row.put("characters", wording.characters);
  row.put("opening", wording.opening);
  row.put("closing", wording.closing);
  row.put("marker", wording.marker.kind);
  row.put("number_depth", wording.number.depth);
  row.put("caption_label", static_cast<bool>(wording.caption) + wording.caption.set_off);
  row.put("ends_in_page", wording.closes_with_numeral + wording.leader);
}

void put_wording(RowWriter& row, const Wording& wording) {
  put_outline_of_wording(row, wording);
  row.put("words", wording.words);
  row.put("letter_share", share_of(wording.letters, wording.characters));
  row.put("digit_share", share_of(wording.digits, wording.characters));
  row.put("capitalised_share", share_of(wording.capitalised, wording.long_words));
  row.put("commas", wording.commas);
  row.put("inner_stops", wording.inner_stops);
  row.put("inner_colons", wording.inner_colons);
}

void put_emphasis(RowWriter& row, const Line& line) {
  uint32_t bold = 0;
  uint32_t linked = 0;
  uint32_t lead = 0;
  for (const Span& span : line.spans) {
    if (span.bold) bold += span.end - span.begin;
    if (!span.link.empty()) linked += span.end - span.begin;
    if ((span.bold || span.italic) && span.begin <= lead + 1) lead = span.end;
  }
  row.put("bold_share", share_of(bold, line.text.size()));
  row.put("link_share", share_of(linked, line.text.size()));
  row.put("lead_share", share_of(lead, line.text.size()));
}

// Of the line's width. A rule that runs on past the line is no underline.
float underlined_share(const Sheet& sheet, const Line& line) {
  const float em = line.style.size;
  float length = 0;
  auto bar = std::ranges::lower_bound(sheet.bars, line.baseline, {}, &Box::y0);
  for (int tried = 0; tried < max_underlines && bar != sheet.bars.end(); ++tried, ++bar) {
    if (bar->y0 > line.baseline + 0.3F * em) break;
    if (bar->x0 > line.box.x0 - em && bar->x1 < line.box.x1 + em) length += width(*bar);
  }
  return std::min(share_of(length, width(line.box)), 1.0F);
}

class LineMeasurer {
 public:
  LineMeasurer(const Scene& scene, const Leading& leading, RowWriter& row)
      : scene_(scene), sheet_(scene.sheet), leading_(leading), row_(row) {}

  // What the lines of a block have in common.
  void put_block(const SceneBlock& block) {
    const Surroundings around = scene_.around(block);
    put_own(block);
    put_place(block);
    put_style_use(block.style);
    put_drawn(block, around);
    const SceneBlock* previous = &block == &scene_.blocks.front() ? nullptr : &block - 1;
    const SceneBlock* next = &block == &scene_.blocks.back() ? nullptr : &block + 1;
    put_neighbour("block_above", block, around.above);
    row_.put("is_previous", around.above == previous);
    put_neighbour("block_below", block, around.below);
    row_.put("is_next", around.below == next);
    row_.about("block", around.above && around.below);
    row_.put("nearer_below",
             in_ems(around.above && around.below ? overlap_y(block.box, around.below->box) -
                                                       overlap_y(block.box, around.above->box)
                                                 : 0,
                    scene_.body.size));
    const SceneBlock* second = next && next != &scene_.blocks.back() ? next + 1 : nullptr;
    put_later("next_block", block, next);
    put_later("second_block", block, second);
    row_.about("sheet");
    row_.put("prose_share", share_of(scene_.prose_characters, scene_.characters));
    row_.put("entry_share", share_of(scene_.entries, scene_.blocks.size()));
    row_.put("landscape", sheet_.width > sheet_.height);
  }

  void put_line(const SceneLine& entry) {
    const Line& line = *entry.line;
    const SceneBlock& block = scene_.blocks[entry.block];
    const Column& column = *block.column->column;
    const float em = line.style.size;
    row_.about("line");
    row_.put("index_in_block", std::min<ptrdiff_t>(&line - &block.first(), 4));
    row_.put("lines_after", std::min<ptrdiff_t>(&block.last() - &line, 4));
    put_contrast(row_, line.style, scene_.body);
    const float underlined = underlined_share(sheet_, line);
    row_.put("prominence", prominence(line.style, scene_.body) + (underlined > 0.6F ? 2 : 0));
    put_wording(row_, entry.wording);
    put_emphasis(row_, line);
    row_.put("math_share", share_of(line.math_length, line.length));
    row_.put("prose_share", share_of(line.prose_length, line.length));
    row_.put("monospace_share", share_of(line.monospace_length, line.length));
    row_.put("underlined", underlined);
    row_.put("bulleted", line.bulleted);
    row_.put("starts_raised", line.starts_raised);
    row_.put("first_gap", in_ems(line.first_gap, em));
    row_.put("last_gap", in_ems(line.last_gap, em));
    row_.put("widest_gap", in_ems(line.widest_gap, em));
    row_.put("lead", in_ems(column.lead(line), em));
    row_.put("trail", in_ems(column.trail(line), em));
    row_.put("fill", share_of(width(line.box), column.right - column.left));
    row_.put("centred", column.is_centred(line));
    const bool opens = &line == &column.lines.front();
    const bool closes = &line == &column.lines.back();
    put_pair("pair_above", column, opens ? entry : *(&entry - 1), entry);
    put_outline_of_wording(row_, (&entry - !opens)->wording);
    put_pair("pair_below", column, entry, closes ? entry : *(&entry + 1));
    put_outline_of_wording(row_, (&entry + !closes)->wording);
  }

 private:
  void put_own(const SceneBlock& block) {
    const Wording& wording = block.wording;
    row_.about("block");
    row_.put("lines", block.paragraph.lines.size());
    row_.put("setting", block.paragraph.setting);
    put_wording(row_, wording);
    row_.put("number_kind", wording.number.kind);
    row_.put("brackets", wording.brackets);
    row_.put("has_year", wording.has_year);
    row_.put("has_address", wording.has_address);
    row_.put("note", wording.note);
    row_.put("standard_section", wording.standard_section);
    row_.put("page_number", wording.page_number);
    row_.put("opens_with_numeral", wording.opens_with_numeral);
    row_.put("bold", block.style.bold);
    row_.put("prominence", prominence(block.style, scene_.body));
    row_.put("size_to_largest", share_of(block.style.size, scene_.largest_size));
    row_.put("size_to_commonest", share_of(block.style.size, sheet_.body_size));
    row_.put("size_to_sheet", share_of(block.style.size, std::max(sheet_.width, sheet_.height)));
  }

  void put_place(const SceneBlock& block) {
    const Column& column = *block.column->column;
    const Box& box = block.box;
    row_.about("place");
    row_.put("edge", block.column->edge);
    row_.put("top", share_of(box.y0, sheet_.height));
    row_.put("bottom", share_of(sheet_.height - box.y1, sheet_.height));
    row_.put("left", share_of(box.x0 - std::min(box.x0, scene_.text_box.x0), sheet_.width));
    row_.put("off_centre", share_of(std::abs(middle_x(box) - sheet_.width / 2), sheet_.width));
    row_.put("column_width", share_of(column.right - column.left, sheet_.width));
    row_.put("column_lines", std::min<size_t>(column.lines.size(), 12));
    row_.put("blocks_before", std::min<ptrdiff_t>(&block - &scene_.blocks.front(), 6));
    row_.put("blocks_after", std::min<ptrdiff_t>(&scene_.blocks.back() - &block, 6));
  }

  void put_style_use(const Style& style) {
    const StyleUse& use = scene_.uses.at(style);
    row_.about("style");
    row_.put("share", share_of(use.characters, scene_.characters));
    row_.put("blocks", use.blocks);
    row_.put("block_lines", share_of(use.lines, use.blocks));
    row_.put("block_characters", share_of(use.characters, use.blocks));
    row_.put("sentences", share_of(use.sentences, use.blocks));
    row_.put("numbered", share_of(use.numbered, use.blocks));
    row_.put("before_prose", share_of(use.before_prose, use.blocks));
    row_.put("before_alike", share_of(use.before_alike, use.blocks));
  }

  void put_drawn(const SceneBlock& block, const Surroundings& around) {
    const float em = scene_.body.size;
    const auto relative_width = [&](const Nearest& rule) {
      return rule.gap < 3 * em ? share_of(width(rule.box), width(block.box)) : 0;
    };
    row_.about("drawn");
    row_.put("rule_above", in_ems(around.rule_above.gap, em));
    row_.put("rule_above_width", relative_width(around.rule_above));
    row_.put("rule_below", in_ems(around.rule_below.gap, em));
    row_.put("rule_below_width", relative_width(around.rule_below));
    row_.put("figure_above", in_ems(around.figure_above.gap, em));
    row_.put("figure_below", in_ems(around.figure_below.gap, em));
    row_.put("table_above", in_ems(around.table_above.gap, em));
    row_.put("table_below", in_ems(around.table_below.gap, em));
    row_.put("beside", around.beside);
    row_.put("alike_beside", around.alike_beside);
    const Box ground = around.ground ? around.ground->box : block.box;
    row_.about("ground", around.ground != nullptr);
    row_.put("over", in_ems(block.box.y0 - ground.y0, em));
    row_.put("under", in_ems(ground.y1 - block.box.y1, em));
  }

  void put_neighbour(const char* subject, const SceneBlock& block, const SceneBlock* neighbour) {
    const SceneBlock& other = neighbour ? *neighbour : block;
    const float em = scene_.body.size;
    row_.about(subject, neighbour != nullptr);
    row_.put("gap", in_ems(-overlap_y(block.box, other.box), em));
    row_.put("indent", in_ems(other.box.x0 - block.box.x0, em));
    row_.put("off_centre", in_ems(std::abs(middle_x(other.box) - middle_x(block.box)), em));
    row_.put("lines", other.paragraph.lines.size());
    row_.put("prominence", prominence(other.style, scene_.body));
    row_.put("note", other.wording.note);
    row_.put("item", other.is_item());
    row_.put("entry", other.is_entry());
    row_.put("edge", other.column->edge);
    put_contrast(row_, block.style, other.style);
    put_outline_of_wording(row_, other.wording);
  }

  void put_later(const char* subject, const SceneBlock& block, const SceneBlock* later) {
    const SceneBlock& other = later ? *later : block;
    row_.about(subject, later != nullptr);
    row_.put("prominence", prominence(block.style, other.style));
    row_.put("alike", block.style == other.style);
    row_.put("characters", other.wording.characters);
    row_.put("number_depth", other.wording.number.depth);
  }

  // Two lines in turn of one column. Where the column ends, they are the same line.
  void put_pair(const char* subject, const Column& column, const SceneLine& upper,
                const SceneLine& lower) {
    const Line& above = *upper.line;
    const Line& below = *lower.line;
    const float em = std::min(above.style.size, below.style.size);
    const float step = below.baseline - above.baseline;
    row_.about(subject, &upper != &lower);
    row_.put("step", in_ems(step, std::max(above.style.size, below.style.size)));
    row_.put("extra_space", in_ems(step - leading_.at_size(em), em));
    row_.put("indent", in_ems(column.lead(below) - column.lead(above), em));
    row_.put("off_centre", in_ems(std::abs(middle_x(above.box) - middle_x(below.box)), em));
    row_.put("room", in_ems(column.trail(above) - below.first_word_width, above.style.size));
    row_.put("own_room", in_ems(column.trail(above) - column.trail(below) - below.first_word_width,
                                above.style.size));
    put_contrast(row_, above.style, below.style);
  }

  const Scene& scene_;
  const Sheet& sheet_;
  const Leading& leading_;
  RowWriter& row_;
};

}  // namespace

Features measure_lines(const Scene& scene, const Leading& leading) {
  Features features;
  std::vector<float> values;
  RowWriter row{values, nullptr};
  LineMeasurer measurer{scene, leading, row};
  size_t block_width = 0;
  for (const SceneLine& entry : scene.lines) {
    const SceneBlock& block = scene.blocks[entry.block];
    if (entry.line == &block.first()) {
      values.clear();
      measurer.put_block(block);
      block_width = values.size();
    }
    values.resize(block_width);
    measurer.put_line(entry);
    features.width = values.size();
    features.values.reserve(features.width * scene.lines.size());
    features.values.insert(features.values.end(), values.begin(), values.end());
  }
  return features;
}

// They are taken down while a blank line is measured.
std::vector<std::string> feature_names() {
  const Sheet sheet;
  const Column column{.lines = std::vector<Line>(1)};
  const RuledColumn ruled{&column, {{column.lines}}};
  const Scene scene{sheet, {&ruled, 1}, {}};
  const Leading leading{{&column, 1}};
  std::vector<float> values;
  std::vector<std::string> names;
  RowWriter row{values, &names};
  LineMeasurer measurer{scene, leading, row};
  measurer.put_block(scene.blocks.front());
  measurer.put_line(scene.lines.front());
  return names;
}

}  // namespace octavo::parsing::model
