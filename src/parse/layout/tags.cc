#include "parse/layout/tags.h"

namespace octavo::parsing {
namespace {

constexpr int max_tag_depth = 8;

}  // namespace

TaggedAs tagged_as(const Sheet& sheet, const Line& line) {
  TaggedAs tagged;
  int32_t index = line.tag;
  for (int depth = 0; index >= 0 && depth < max_tag_depth; ++depth) {
    const Tag& tag = sheet.content->tags[index];
    const std::string& role = tag.role;
    if (role == "Artifact") return {.artifact = true};
    const bool ranked = role.size() == 2 && role[0] == 'H' && role[1] >= '1' && role[1] <= '6';
    if (ranked) return {index, role[1] - '0'};
    if (tagged.block < 0 && (role == "P" || role == "LI")) tagged.block = index;
    index = tag.parent;
  }
  return tagged;
}

int32_t enclosing_tag(const Sheet& sheet, int32_t tag, std::string_view role) {
  const std::vector<Tag>& tags = sheet.content->tags;
  for (int depth = 0; tag >= 0 && depth < max_tag_depth; ++depth, tag = tags[tag].parent) {
    if (tags[tag].role == role) return tag;
  }
  return -1;
}

}  // namespace octavo::parsing
