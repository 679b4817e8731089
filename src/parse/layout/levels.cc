// Headings of one look and one depth of numbering form a class, and the classes are ranked.
#include <map>
#include <tuple>

#include "parse/basics/geometry.h"
#include "parse/basics/tallies.h"
#include "parse/layout/patterns.h"
#include "parse/layout/stages.h"

namespace octavo::parsing {
namespace {

// Ordered from the most prominent.
struct Look {
  float minus_size = 0;
  bool light = false;
  bool lower_case = false;
  bool italic = false;

  auto operator<=>(const Look&) const = default;
};

Look look_of(const Draft& draft) {
  const Style& style = draft.style;
  return {-std::round(style.size * 2), !style.bold, !style.capitals, style.italic};
}

// The depth that a heading's number implies, or 0. Under Roman numerals come letters, then digits.
int numbered_depth(const Draft& draft, bool has_roman) {
  const SectionNumber number = section_number(draft.block.text);
  if (has_roman && number.kind == SectionNumber::Kind::letter) return 2;
  if (has_roman && number.kind == SectionNumber::Kind::arabic && number.depth == 1) return 3;
  return number.depth;
}

struct LookClass {
  Mode<int> stated;
  Mode<int> depths;
  int count = 0;
  int level = 0;
};

}  // namespace

void rank_headings(std::span<Draft> drafts) {
  std::vector<Draft*> headings;
  int romans = 0;
  for (Draft& draft : drafts) {
    if (draft.block.kind != BlockKind::heading) continue;
    headings.push_back(&draft);
    romans += section_number(draft.block.text).kind == SectionNumber::Kind::roman;
  }
  std::map<Look, LookClass> classes;
  for (const Draft* heading : headings) {
    LookClass& found = classes[look_of(*heading)];
    ++found.count;
    if (heading->stated_level > 0) found.stated.add(heading->stated_level);
    if (const int depth = numbered_depth(*heading, romans > 1)) found.depths.add(depth);
  }
  // A title that is larger than all else, and outside the outline, ranks above the outline's top.
  const bool has_title = !classes.empty() && classes.begin()->second.count == 1 &&
                         classes.begin()->second.stated.value_or(0) == 0 &&
                         classes.begin()->second.depths.value_or(0) == 0;
  const int shift = has_title ? 1 : 0;
  int level = 0;
  for (auto& [look, found] : classes) {
    const int known = found.stated.value_or(found.depths.value_or(0));
    found.level = known > 0 ? known + shift : level + 1;
    if (known > 0 || found.count > 1 || level == 0) level = found.level;
  }
  for (Draft* heading : headings) {
    const LookClass& found = classes[look_of(*heading)];
    const int depth = numbered_depth(*heading, romans > 1);
    int own = found.level;
    if (heading->stated_level > 0) {
      own = heading->stated_level + shift;
    } else if (&found == &classes.rbegin()->second && found.stated.value_or(0) > 1) {
      ++own;  // Outlines stop at some depth, and the least look may serve below it too.
    } else if (depth > 0) {
      own += depth - found.depths.value_or(depth);
    }
    heading->block.level = std::clamp(own, 1, max_heading_level);
  }
}

}  // namespace octavo::parsing
