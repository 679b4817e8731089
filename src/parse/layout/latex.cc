// Producers draw a formula in the order that it is read: numerator before denominator, base before
// scripts. So fractions, roots and scripts are each a stretch of the symbols, found by position.
#include "parse/layout/latex.h"

#include <optional>

#include "base/error.h"
#include "parse/basics/characters.h"

namespace octavo::parsing {
namespace {

using Symbols = std::span<const Symbol>;

constexpr size_t max_symbols = 1500;
constexpr size_t max_bars = 128;
constexpr int max_formula_depth = 8;
constexpr float script_share = 0.87F;  // Of the base's size, below which a symbol is a script.
constexpr float script_scale = 0.7F;   // TeX's, which is also that of an inline fraction's parts.
constexpr float axis_em = 0.25F;       // From the baseline up to a fraction's bar.
constexpr float quad_em = 0.9F;        // The least white that is written out.
constexpr float max_reach_em = 3;      // From a bar to what it divides.

// A symbol, word, fraction or root.
struct Node {
  std::string latex;
  float x0 = 0;
  float x1 = 0;
  float baseline = 0;
  float size = 0;
  char32_t code = 0;   // Of a single symbol.
  bool hangs = false;  // A large operator or bracket, whose baseline is at its top.
};
using Nodes = std::span<Node>;

struct Bar {
  Box box;
  const Symbol* idle_before = nullptr;  // It is known to begin no fraction at an earlier symbol.
};

float middle(const Symbol& symbol) { return (symbol.x0 + symbol.x1) / 2; }
bool is_large_operator(char32_t code) { return is_one_of(code, U"∑∏∐∫∮⋃⋂⨁⨂"); }
bool opens(const Node& node) { return node.hangs && is_one_of(node.code, U"([{⟨⌊⌈"); }
bool closes(const Node& node) { return node.hangs && is_one_of(node.code, U")]}⟩⌋⌉"); }

void append(std::string& latex, std::string_view more) {
  if (more.empty()) return;
  const size_t name =
      latex.find_last_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
  const bool after_command = name != latex.npos && latex[name] == '\\' && name + 1 < latex.size();
  if (after_command && is_letter(first_character(more))) latex += ' ';
  if (latex.ends_with(']') && more.starts_with('(')) latex += "{}";  // Not a Markdown link.
  latex += more;
}

// An upper limit is drawn before its operator. After it, it reads as any other script.
void put_operators_before_limits(std::span<Symbol> symbols) {
  for (size_t at = 1; at < symbols.size(); ++at) {
    const Symbol sign = symbols[at];
    if (!is_large_operator(sign.code)) continue;
    size_t begin = at;
    for (; begin > 0; --begin) {
      const Symbol& limit = symbols[begin - 1];
      const bool adjoins =
          begin == at ? limit.x1 > middle(sign) : symbols[begin].x0 - limit.x1 < 0.15F * sign.size;
      if (!adjoins || limit.size > script_share * sign.size || limit.baseline > sign.baseline)
        break;
    }
    std::rotate(symbols.begin() + begin, symbols.begin() + at, symbols.begin() + at + 1);
  }
}

class Writer {
 public:
  explicit Writer(std::vector<Bar> bars) : bars_(std::move(bars)) {}

  std::string write(Symbols symbols, int depth) {
    std::vector<Node> nodes;
    const float size = std::ranges::max(symbols, {}, &Symbol::size).size;
    while (!symbols.empty()) {
      std::optional<Node> node;
      if (depth < max_formula_depth) node = take_fraction(symbols, size, depth);
      if (!node && depth < max_formula_depth) node = take_root(symbols, depth);
      if (!node) node = take_word(symbols);
      nodes.push_back(node ? std::move(*node) : take_symbol(symbols));
    }
    pair_brackets(nodes, depth);
    return write_row(nodes, depth);
  }

 private:
  // How many of the first symbols are over (`side` -1) or under (1) the bar.
  static size_t count_beside(Symbols symbols, const Box& bar, float side) {
    const auto beside = [&](const Symbol& symbol) {
      const float drop = side * (symbol.baseline - middle_y(bar));
      return middle(symbol) > bar.x0 && middle(symbol) < bar.x1 && drop > 0 &&
             drop < max_reach_em * symbol.size;
    };
    return std::ranges::find_if_not(symbols, beside) - symbols.begin();
  }

  std::optional<Node> take_fraction(Symbols& symbols, float size, int depth) {
    for (auto found = bars_.begin(); found != bars_.end(); ++found) {
      if (found->idle_before && symbols.data() < found->idle_before) continue;
      const Box bar = found->box;
      const size_t over = count_beside(symbols, bar, -1);
      const size_t under = over > 0 ? count_beside(symbols.subspan(over), bar, 1) : 0;
      if (under == 0) {
        found->idle_before = symbols.data() + over;
        continue;
      }
      bars_.erase(found);
      const Symbols parts = symbols.first(over + under);
      symbols = symbols.subspan(parts.size());
      const float own = std::ranges::max(parts, {}, &Symbol::size).size;
      const float whole = std::min(size, own / script_scale);
      const std::string numerator = write(parts.first(over), depth + 1);
      return Node{concat("\\frac{", numerator, "}{", write(parts.subspan(over), depth + 1), "}"),
                  bar.x0, bar.x1, middle_y(bar) + axis_em * whole, whole};
    }
    return std::nullopt;
  }

  std::optional<Node> take_root(Symbols& symbols, int depth) {
    const Symbol sign = symbols.front();
    if (sign.code != U'√') return std::nullopt;
    for (const Bar& candidate : bars_) {
      const Box bar = candidate.box;
      if (std::abs(bar.x0 - sign.x1) > 0.3F * sign.size ||
          std::abs(bar.y0 - sign.baseline) > 1.5F * sign.size)
        continue;
      const Symbols under = symbols.subspan(1, count_beside(symbols.subspan(1), bar, 1));
      if (under.empty()) continue;
      symbols = symbols.subspan(under.size() + 1);
      const Symbol largest = std::ranges::max(under, {}, &Symbol::size);
      return Node{concat("\\sqrt{", write(under, depth + 1), "}"), sign.x0, bar.x1,
                  largest.baseline, sign.size};
    }
    return std::nullopt;
  }

  // Upright letters in a row are a function's name or plain words.
  static std::optional<Node> take_word(Symbols& symbols) {
    const Symbol& first = symbols.front();
    std::string word;
    size_t count = 0;
    for (; count < symbols.size(); ++count) {
      const Symbol& symbol = symbols[count];
      const float gap = count > 0 ? symbol.x0 - symbols[count - 1].x1 : 0;
      if (symbol.face != first.face || symbol.face->math || symbol.face->italic ||
          !is_letter(symbol.code) || is_mathematical(symbol.code) ||
          std::abs(symbol.baseline - first.baseline) > 0.1F * first.size ||
          gap > 0.6F * first.size) {
        break;
      }
      if (gap > 0.12F * first.size && is_function_name(word)) break;
      if (gap > 0.12F * first.size) word += ' ';
      append_utf8(word, symbol.code);
    }
    if (count < 2) return std::nullopt;
    const float x1 = symbols[count - 1].x1;
    const float after = count < symbols.size() ? symbols[count].x0 - x1 : 0;
    const bool spaced = after > 0.24F * first.size && after < quad_em * first.size;
    symbols = symbols.subspan(count);
    std::string latex = spaced ? concat("\\text{ ", word, " }") : concat("\\text{", word, "}");
    if (first.face->bold) latex = concat("\\mathbf{", word, "}");
    if (is_function_name(word)) latex = concat("\\", word);
    return Node{std::move(latex), first.x0, x1, first.baseline, first.size};
  }

  static Node take_symbol(Symbols& symbols) {
    const Symbol& symbol = symbols.front();
    Node node{symbol_latex(symbol), symbol.x0,   symbol.x1,         symbol.baseline,
              symbol.size,          symbol.code, symbol.face->hangs};
    const auto is_same = [&symbol](const Symbol& other) { return other.code == symbol.code; };
    size_t count = 1;
    if (is_mark(symbol.code)) {
      node.latex.clear();  // An accent with no letter before it.
    } else if (symbols.size() >= 3 && is_one_of(symbol.code, U".·") &&
               std::ranges::all_of(symbols.first(3), is_same)) {
      node.latex = symbol.code == '.' ? "\\ldots" : "\\cdots";
      count = 3;
    } else if (symbols.size() >= 2 && is_mark(symbols[1].code)) {
      const std::string accent = symbol_latex(symbols[1]);
      node.latex =
          accent.starts_with('\\') ? concat(accent, "{", node.latex, "}") : node.latex + accent;
      count = 2;
    }
    symbols = symbols.subspan(count);
    return node;
  }

  static bool starts_row(const Node& before, const Node& node) {
    return node.x0 < before.x1 - 0.3F * node.size && node.x0 < before.x0 + 0.3F * node.size &&
           !node.hangs && node.baseline - before.baseline > 0.6F * node.size;
  }

  // Makes one node of each pair of large brackets and what they hold.
  static void pair_brackets(std::vector<Node>& nodes, int depth) {
    std::vector<Node> paired;
    std::vector<size_t> open;
    const auto can_close = [&] { return !open.empty() && open.back() + 1 < paired.size(); };
    const auto close = [&](const Node& right) {
      Node& whole = paired[open.back()];
      whole.latex = write_bracketed(whole, Nodes(paired).subspan(open.back() + 1), right, depth);
      whole.x1 = right.x1;
      whole.code = 0;
      paired.resize(open.back() + 1);
      open.pop_back();
    };
    for (Node& node : nodes) {
      if (opens(node)) open.push_back(paired.size());
      if (closes(node) && can_close()) {
        close(node);
      } else {
        paired.push_back(std::move(node));
      }
    }
    // The brace before a list of cases has no partner.
    if (can_close() && paired[open.back()].code == '{')
      close({.latex = ".", .x1 = paired.back().x1});
    nodes = std::move(paired);
  }

  static std::string write_bracketed(const Node& left, Nodes inside, const Node& right, int depth) {
    const float size = std::ranges::max(inside, {}, &Node::size).size;
    std::vector<std::string> rows;
    size_t begin = 0;
    for (size_t end = 1; end <= inside.size(); ++end) {
      if (end < inside.size() &&
          !(inside[end].size > script_share * size && starts_row(inside[end - 1], inside[end])))
        continue;
      rows.push_back(write_row(inside.subspan(begin, end - begin), depth + 1));
      begin = end;
    }
    if (rows.size() == 2 && left.code == '(')
      return concat("\\binom{", rows[0], "}{", rows[1], "}");
    std::string latex = "\\left" + left.latex;
    if (rows.size() > 1) latex += "\\begin{matrix}";
    for (const std::string& row : rows) append(latex, &row == rows.data() ? row : "\\\\ " + row);
    if (rows.size() > 1) latex += "\\end{matrix}";
    return concat(latex, "\\right", right.latex);
  }

  // `scripts` follow a base whose row stands on `baseline`.
  static std::string write_scripts(Nodes scripts, float baseline, int depth) {
    const float size = scripts.front().size;
    std::string raised;
    std::string lowered;
    while (!scripts.empty()) {
      const bool above = scripts.front().baseline < baseline;
      const auto end = std::ranges::find_if(scripts, [&](const Node& node) {
        return node.size > script_share * size && !node.hangs &&
               (node.baseline < baseline) != above;
      });
      append(above ? raised : lowered, write_row({scripts.begin(), end}, depth + 1));
      scripts = {end, scripts.end()};
    }
    return concat(lowered.empty() ? "" : concat("_{", lowered, "}"),
                  raised.empty() ? "" : concat("^{", raised, "}"));
  }

  static std::string write_row(Nodes nodes, int depth) {
    const float size = std::ranges::max(nodes, {}, &Node::size).size;
    const auto is_base = [&](const Node& node) {
      return node.size > script_share * size || depth >= max_formula_depth;
    };
    const auto is_level = [&](const Node& node) { return is_base(node) && !node.hangs; };
    const auto first_level = std::ranges::find_if(nodes, is_level);
    float baseline =
        first_level != nodes.end() ? first_level->baseline : nodes[0].baseline + size / 2;
    std::string latex;
    for (auto node = nodes.begin(); node != nodes.end();) {
      if (!is_base(*node)) {
        const auto end = std::find_if(node, nodes.end(), is_base);
        if (node == nodes.begin()) latex += "{}";
        latex += write_scripts({node, end}, baseline, depth);
        node = end;
        continue;
      }
      if (node != nodes.begin()) {
        const Node& before = node[-1];
        if (node->x0 < before.x0 - 2 * size || (is_base(before) && starts_row(before, *node))) {
          latex += "\\\\ ";
        } else if (node->x0 - before.x1 > quad_em * size && is_base(before)) {
          latex += node->x0 - before.x1 > 2 * quad_em * size ? "\\qquad " : "\\quad ";
        }
      }
      if (!node->hangs) baseline = node->baseline;
      append(latex, (node++)->latex);
    }
    return latex;
  }

  std::vector<Bar> bars_;  // The widest first, so that a fraction is found before those in it.
};

std::vector<Bar> bars_among(const Sheet& sheet, Symbols symbols) {
  Box box = no_box;
  for (const Symbol& symbol : symbols) {
    box = unite(box, {symbol.x0 - symbol.size / 2, symbol.baseline - symbol.size,
                      symbol.x1 + symbol.size / 2, symbol.baseline});
  }
  std::vector<Bar> bars;
  auto bar = std::ranges::lower_bound(sheet.bars, box.y0, {}, &Box::y0);
  for (size_t tried = 0; bar != sheet.bars.end() && bar->y0 < box.y1 && tried < max_bars;
       ++bar, ++tried) {
    if (bar->x0 > box.x0 && bar->x1 < box.x1) bars.push_back({*bar});
  }
  std::ranges::stable_sort(bars, std::greater{}, [](const Bar& each) { return width(each.box); });
  return bars;
}

}  // namespace

std::string to_latex(const Sheet& sheet, Symbols symbols) {
  if (symbols.empty() || symbols.size() > max_symbols) return "";
  std::vector<Symbol> ordered(symbols.begin(), symbols.end());
  put_operators_before_limits(ordered);
  std::string latex = Writer(bars_among(sheet, symbols)).write(ordered, 0);
  if (latex.ends_with(' ')) latex += "{}";  // Markdown ends no formula after a space.
  return latex;
}

}  // namespace octavo::parsing
