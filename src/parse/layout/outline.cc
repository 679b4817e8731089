#include <algorithm>
#include <map>
#include <unordered_map>

#include "parse/basics/characters.h"
#include "parse/basics/strings.h"
#include "parse/layout/patterns.h"
#include "parse/layout/stages.h"
#include "parse/layout/text.h"

namespace octavo::parsing {
namespace {

constexpr size_t max_title_bytes = 300;

// The outline and the page may each have the section's number without the other.
std::string title_key(std::string_view title) {
  std::string key = comparable(title.substr(section_number(title).bytes));
  return key.empty() ? comparable(title) : key;
}

// The entries of one page that no draft has answered yet, by title.
class Titles {
 public:
  void add(const OutlineEntry& entry) {
    levels_.emplace(title_key(entry.title), std::clamp(entry.level, 1, max_heading_level));
  }

  // The level of the entry that `text` answers, or 0.
  int take(std::string_view text) {
    if (text.size() > max_title_bytes) return 0;
    for (const std::string& key :
         {title_key(text), comparable(text), comparable(text.substr(first_word(text).size()))}) {
      const auto found = levels_.lower_bound(key);
      if (key.empty() || found == levels_.end() || found->first != key) continue;
      const int level = found->second;
      levels_.erase(found);
      return level;
    }
    return 0;
  }

 private:
  std::multimap<std::string, int> levels_;
};

// The bytes of the bold or italic words that begin a paragraph.
uint32_t run_in_bytes(const Block& block) {
  uint32_t end = 0;
  for (const Span& span : block.spans) {
    if (span.begin > end + (end > 0) || !(span.bold || span.italic || (span.code && end > 0)))
      break;
    end = span.end;
  }
  return end;
}

// Without an outline, a run-in heading is told by its number: "3.2 Tides." or "2) Tides:".
bool is_run_in_heading(std::string_view lead, const Span& look) {
  const SectionNumber number = section_number(lead);
  if (lead.size() > max_title_bytes / 2 || !is_upper(first_character(lead.substr(number.bytes))))
    return false;
  if (number.kind != SectionNumber::Kind::arabic) return false;
  return number.depth > 1 ? lead.ends_with('.') || lead.ends_with(':')
                          : look.italic && lead.ends_with(':');
}

bool may_be_title(const Draft& draft) {
  const BlockKind kind = draft.block.kind;
  return kind == BlockKind::paragraph || kind == BlockKind::list_item ||
         (kind == BlockKind::code && draft.line_count == 1);
}

}  // namespace

void apply_outline(std::vector<Draft>& drafts, std::span<const OutlineEntry> outline) {
  std::unordered_map<int, Titles> by_page;
  for (const OutlineEntry& entry : outline) by_page[entry.page].add(entry);
  // An entry may lead to the foot of the page before its title.
  const auto take = [&by_page](const Draft& draft, std::string_view text) {
    for (const int page : {draft.page(), draft.page() - 1}) {
      const auto titles = by_page.find(page);
      if (const int level = titles == by_page.end() ? 0 : titles->second.take(text)) return level;
    }
    return 0;
  };
  std::vector<std::pair<size_t, Draft>> cut_off;  // Each with the index of its title.
  for (size_t index = 0; index < drafts.size(); ++index) {
    Draft& draft = drafts[index];
    if (!may_be_title(draft)) continue;
    const std::string_view text = draft.block.text;
    int level = take(draft, text);
    const uint32_t run_in = run_in_bytes(draft.block);
    if (level == 0 && run_in > 0 && run_in + 1 < text.size() && text[run_in] == ' ') {
      level = take(draft, text.substr(0, run_in));
      if (level == 0 && !is_run_in_heading(text.substr(0, run_in), draft.block.spans[0])) continue;
      Draft& rest = cut_off.emplace_back(index, draft).second;
      rest.block = split_text(draft.block, run_in);
      rest.set_kind(BlockKind::paragraph, "follows a run-in heading");
      draft.style.bold = draft.block.spans.front().bold;
      draft.style.italic = draft.block.spans.front().italic;
      draft.set_kind(BlockKind::heading, "numbered, and run into its paragraph");
    }
    if (level == 0) continue;
    draft.stated_level = level;
    draft.set_kind(BlockKind::heading, "named in the outline");
  }
  size_t from = drafts.size();
  drafts.resize(from + cut_off.size());
  for (; !cut_off.empty(); cut_off.pop_back()) {
    const size_t after = cut_off.back().first + 1;
    std::move_backward(drafts.begin() + after, drafts.begin() + from,
                       drafts.begin() + from + cut_off.size());
    drafts[after + cut_off.size() - 1] = std::move(cut_off.back().second);
    from = after;
  }
}

}  // namespace octavo::parsing
