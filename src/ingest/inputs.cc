#include "ingest/inputs.h"

#include <strings.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/files.h"

namespace octavo::ingestion {
namespace {

// macOS leaves a "._NAME.pdf" of attributes beside each file that it copies to a foreign disk.
bool names_a_pdf(const fs::path& name) {
  return strcasecmp(name.extension().c_str(), ".pdf") == 0 && !name.native().starts_with("._");
}

fs::path resolved(const fs::path& path) {
  std::error_code failure;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), failure);
  return failure ? fs::absolute(path) : real;
}

class Finder {
 public:
  void add(const fs::path& given) {
    std::error_code ignored;
    if (fs::is_directory(given, ignored)) {
      walk(given, 0);
    } else {
      keep({given, resolved(fs::absolute(given).parent_path()) / given.filename()});
    }
  }

  std::vector<Input> inputs;

 private:
  void keep(Input input) {
    if (seen_.insert(input.path).second) inputs.push_back(std::move(input));
  }

  void walk(const fs::path& folder, int depth) {
    const fs::path real = resolved(folder);
    if (!seen_.insert(real).second) return;  // Given twice, or a link that leads in a circle.
    std::vector<fs::directory_entry> entries;
    std::error_code failure;
    for (fs::directory_iterator next{folder, failure}; !failure && next != end(next);
         next.increment(failure)) {
      entries.push_back(*next);
    }
    if (failure) inputs.push_back({folder, real, std::max(depth, 1)});
    std::ranges::sort(entries, {}, [](const auto& entry) { return entry.path().native(); });
    for (const fs::directory_entry& entry : entries) {
      const fs::path name = entry.path().filename();
      if (entry.is_directory(failure)) {
        walk(entry.path(), depth + 1);
      } else if (names_a_pdf(name)) {
        keep({entry.path(), real / name, depth + 1});
      }
    }
  }

  std::unordered_set<std::string> seen_;
};

void separate_names(std::vector<Input>& inputs) {
  for (bool clashed = true; clashed;) {
    std::unordered_map<std::string, std::vector<Input*>> bearers;
    for (Input& input : inputs) bearers[input.name()].push_back(&input);
    clashed = bearers.size() < inputs.size();
    for (const auto& [name, group] : bearers) {
      if (group.size() == 1) continue;
      // Paths that differ only in bytes that are not UTF-8 stay alike however long their names.
      // Their first keeps its name once the others have reached their numbers.
      const bool at_root = name.starts_with('/');
      for (Input* input : std::span{group}.subspan(at_root ? 1 : 0)) input->lengthen_name();
    }
  }
}

}  // namespace

std::string Input::name() const {
  const fs::path whole = fs::absolute(given).lexically_normal();
  fs::path tail;
  int missing = name_parts;
  for (auto part = whole.end(); missing > 0 && part != whole.begin();) {
    if ((--part)->empty()) continue;
    tail = tail.empty() ? *part : *part / tail;
    --missing;
  }
  std::string text;
  icu::UnicodeString::fromUTF8(tail.native()).toUTF8String(text);
  return missing == 0 ? text : concat(text, " (", missing + 1, ")");
}

std::vector<Input> find_inputs(std::span<const fs::path> paths) {
  if (paths.empty() || std::ranges::any_of(paths, &fs::path::empty)) {
    throw Error{Code::invalid_argument, "a path is missing or empty", "give a PDF or a folder"};
  }
  Finder finder;
  for (const fs::path& path : paths) finder.add(path);
  if (finder.inputs.empty()) {
    throw Error{Code::not_found,
                concat("there is no PDF in ", paths[0], paths.size() > 1 ? " or the others" : ""),
                "in a folder, only files whose names end in .pdf are read"};
  }
  const auto is_absent = [](const fs::path& path) {
    std::error_code ignored;
    return fs::status(path, ignored).type() == fs::file_type::not_found;
  };
  if (paths.size() == 1 && is_absent(paths[0])) throw system_error("read", paths[0], ENOENT);
  separate_names(finder.inputs);
  return std::move(finder.inputs);
}

}  // namespace octavo::ingestion
