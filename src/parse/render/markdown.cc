// The document as CommonMark with pipe tables. No character of a PDF's text becomes markup.
#include <algorithm>

#include "base/error.h"
#include "octavo/parse.h"
#include "parse/basics/cells.h"
#include "parse/basics/strings.h"
#include "parse/inspection.h"
#include "parse/render/images.h"
#include "parse/render/markup.h"

namespace octavo {
namespace {

using namespace parsing;

bool is_word_byte(char c) { return (c & 0x80) == 0 && std::isalnum(c); }

bool needs_escape(std::string_view text, size_t i) {
  const char before = i > 0 ? text[i - 1] : ' ';
  const char after = i + 1 < text.size() ? text[i + 1] : '\0';  // Unknown at the end.
  switch (text[i]) {
    case '\\':
    case '`':
    case '*':
    case '$':
    case '|':
    case '~':
      return true;
    case '_':
      return !is_word_byte(before) || !is_word_byte(after);
    case '<':
      return after != ' ';
    case '#':
      return before == ' ';
    case '&':
      return after == '#' || after == '\0' || text.substr(i, 34).find(';') != text.npos;
    default:
      return false;
  }
}

// Brackets make a link only before a parenthesis, since no reference is ever defined.
void append_text(std::string& out, std::string_view text, bool in_link = false) {
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool makes_link = in_link ? c == '[' || c == ']' : c == '(' && out.ends_with(']');
    if (makes_link || needs_escape(text, i)) out += '\\';
    out += c == '\n' || c == '\r' || c == '\t' ? ' ' : c;
  }
}

// Where `text` would open a list, a quotation, a rule or a reference, were it to begin a line.
size_t block_syntax_at(std::string_view text) {
  if (text.starts_with('>') || text.starts_with('-') || text.starts_with('+')) return 0;
  if (text.starts_with('[') && text.find("]:") != text.npos) return text.find("]:") + 1;
  if (text.starts_with("[ ] ") || text.starts_with("[x] ") || text.starts_with("[X] ")) return 0;
  const std::string_view word = first_word(text);
  return is_plain_number(word) ? word.size() - 1 : text.npos;
}

std::string as_line(std::string text) {
  text.erase(0, text.find_first_not_of(' '));
  if (const size_t at = block_syntax_at(text); at != text.npos) text.insert(at, "\\");
  return text;
}

std::string fence_for(std::string_view code, size_t least) {
  size_t run = 0;
  for (const char c : code) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

void append_code(std::string& out, std::string code) {
  std::ranges::replace_if(code, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  const std::string fence = fence_for(code, 1);
  const char* const pad = fence.size() > 1 ? " " : "";
  out += concat(fence, pad, code, pad, fence);
}

// Stars work beside a space, or between ASCII letters; elsewhere they may be left as text.
bool can_emphasise(std::string_view text, const Span& run) {
  const auto is_edge = [&](char inside, char outside) {
    const bool is_punctuation = std::string_view{".,;:)(?"}.find(outside) != text.npos;
    return outside == ' ' || is_punctuation ||
           (is_word_byte(inside) && !run.code && run.link.empty());
  };
  return is_edge(text[run.begin], run.begin > 0 ? text[run.begin - 1] : ' ') &&
         is_edge(text[run.end - 1], run.end < text.size() ? text[run.end] : ' ');
}

// It is written unescaped, and a reader that knows no mathematics must find no markup in it.
bool is_safe_latex(std::string_view latex) {
  for (size_t i = 0; i < latex.size(); ++i) {
    const std::string_view rest = latex.substr(i);
    if (rest[0] == '\\' && rest.size() > 1 && rest[1] >= ' ') {
      ++i;
    } else if (rest.starts_with("](") || rest.starts_with("]:") ||
               (rest[0] == '<' && !rest.starts_with("< ")) ||
               std::string_view{"\\`*$&\n\r"}.find(rest[0]) != rest.npos) {
      return false;
    }
  }
  return !latex.empty();
}

std::string inline_markdown(const Block& block) {
  std::string out;
  size_t closed_at = std::string::npos;  // Delimiters that touch would run together.
  for (const Span& run : runs_of(block)) {
    const auto text = std::string_view{block.text}.substr(run.begin, run.end - run.begin);
    if (is_safe_latex(run.latex)) {
      const char* const fence = block.kind == BlockKind::formula ? "$$" : "$";
      out += concat(fence, run.latex, fence);
      continue;
    }
    const bool apart = closed_at != out.size();
    const bool emphasis =
        apart && block.kind != BlockKind::heading && can_emphasise(block.text, run);
    const std::string stars(emphasis ? 2 * run.bold + run.italic : 0, '*');
    out += stars;
    if (!run.link.empty()) {
      if (out.ends_with('!')) out.insert(out.size() - 1, "\\");  // Or it would be an image.
      out += '[';
    }
    const bool may_define = contains(text, "]:");  // Which as_line could not escape in code.
    if (run.code && apart && !may_define) {
      append_code(out, std::string{text});
    } else {
      append_text(out, text, !run.link.empty());
    }
    if (!run.link.empty()) out += concat("](", encode_url(run.link), ')');
    out += stars;
    if (!stars.empty() || run.code) closed_at = out.size();
  }
  return out;
}

// A pipe table has one header row and no spans. Other tables are HTML.
bool fits_pipes(const Block& table) {
  return std::ranges::all_of(table.cells, [](const Cell& cell) {
    return cell.row_span == 1 && cell.column_span == 1 && (cell.row == 0 || !cell.header);
  });
}

void append_pipe_table(std::string& out, const Block& table) {
  const int columns = count_columns(table.cells);
  auto next = table.cells.begin();
  for (int row = 0; row <= table.cells.back().row; ++row) {
    out += row == 0 ? "|" : "\n|";
    for (int column = 0; column < columns; ++column) {
      for (; next != table.cells.end() && next->row == row && next->column == column; ++next) {
        out += ' ';
        append_text(out, next->text);
      }
      out += " |";
    }
    if (row > 0) continue;
    out += "\n|";
    for (int column = 0; column < columns; ++column) out += "---|";
  }
}

class MarkdownWriter {
 public:
  void write(const Block& block) {
    if (block.kind == BlockKind::list_item || block.kind == BlockKind::contents) {
      return write_item(block);
    }
    if (block.kind == BlockKind::table && !block.cells.empty()) {
      (fits_pipes(block) ? append_pipe_table : append_html_table)(start_block(), block);
    } else if (!block.image_path.empty()) {
      const std::string& path = block.image_path;
      const bool is_embedded = path.starts_with(png_url_start);
      start_block() += concat("![](", is_embedded ? encode_url(path) : encode_path(path), ')');
    }
    if (block.text.empty()) return;
    if (block.kind == BlockKind::heading) {
      start_block().append(std::clamp(block.level, 1, 6), '#') += ' ' + inline_markdown(block);
    } else if (block.kind == BlockKind::code) {
      const std::string fence = fence_for(block.text, 3);
      start_block() += concat(fence, '\n', block.text, '\n', fence);
    } else {
      start_block() += as_line(marker_text(block) + inline_markdown(block));
    }
  }

  void mark_page(int number) { start_block() += concat("<!-- page ", number, " -->"); }

  std::string_view written() const { return out_; }

  std::string finish() {
    if (!out_.empty()) out_ += '\n';
    return std::move(out_);
  }

 private:
  static std::string marker_text(const Block& block) {
    std::string text;
    if (!is_bullet(block.marker)) append_text(text, block.marker + ' ');
    return text;
  }

  std::string& start_block() {
    indents_.clear();
    if (!out_.empty()) out_ += "\n\n";
    return out_;
  }

  void write_item(const Block& item) {
    const bool numbered = is_plain_number(item.marker);
    const size_t depth = std::min<size_t>(std::max(item.level, 1) - 1, indents_.size());
    // Only a list that starts at 1 may follow its parent's text without a blank line.
    const bool needs_gap =
        depth == indents_.size() && (depth == 0 || (numbered && std::stoi(item.marker) != 1));
    if (!out_.empty()) out_ += needs_gap ? "\n\n" : "\n";
    indents_.resize(depth);
    const std::string lead = concat(std::string(depth > 0 ? indents_.back() : 0, ' '),
                                    numbered ? item.marker : "-", ' ');
    indents_.push_back(lead.size());
    out_ += lead + as_line((numbered ? "" : marker_text(item)) + inline_markdown(item));
  }

  std::string out_;
  std::vector<size_t> indents_;  // Of the text of each open list item.
};

}  // namespace

std::string to_markdown(const Document& document, const RenderOptions& options) {
  MarkdownWriter writer;
  return write_body(document, options, writer);
}

std::vector<std::string> parsing::markdown_by_block(const Document& document) {
  MarkdownWriter writer;
  std::vector<std::string> parts;
  for (const Block& block : document.blocks) {
    const size_t begin = writer.written().size();
    if (!is_furniture(block.kind)) writer.write(block);
    std::string& part = parts.emplace_back(writer.written().substr(begin));
    part.erase(0, part.find_first_not_of('\n'));
  }
  return parts;
}

}  // namespace octavo
