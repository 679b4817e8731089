#include "ingest/inputs.h"

#include <strings.h>
#include <sys/stat.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/files.h"
#include "base/trace.h"
#include "ingest/parsed.h"
#include "ingest/snapshot.h"

namespace octavo::ingestion {
namespace {

// macOS leaves a "._NAME.pdf" of attributes beside each file that it copies to a foreign disk.
bool has_extension(const fs::path& name, const char* extension) {
  return strcasecmp(name.extension().c_str(), extension) == 0 && !name.native().starts_with("._");
}

fs::path resolved(const fs::path& path) {
  std::error_code failure;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), failure);
  return failure ? fs::absolute(path) : real;
}

// Gathers the files of one extension.
class Finder {
 public:
  explicit Finder(const char* extension) : extension_(extension) {}

  void pass_over(const fs::path& folder) { found_below_[resolved(folder)] = 0; }

  // How many files it stands for, counting those that an earlier path stands for too.
  size_t add(const fs::path& given) {
    std::error_code ignored;
    if (fs::is_directory(given, ignored)) return walk(given, 0, true);
    const fs::path folder = resolved(fs::absolute(given).parent_path());
    if (fs::is_regular_file(given, ignored)) survey_.beside_files.insert(folder);
    return keep({given, folder / given.filename()});
  }

  void take_from(Finder other) {
    for (Input& input : other.survey_.inputs) keep(std::move(input));
    listed_.insert(listed_.end(), other.listed_.begin(), other.listed_.end());
  }

  const std::vector<Input>& inputs() const { return survey_.inputs; }

  Survey finish() && {
    survey_.listed.insert(listed_.begin(), listed_.end());
    return std::move(survey_);
  }

 private:
  size_t keep(Input input) {
    if (seen_.insert(input.path).second) survey_.inputs.push_back(std::move(input));
    return 1;
  }

  size_t walk(const fs::path& folder, int depth, bool is_given_or_linked) {
    const fs::path real = resolved(folder);
    // Given twice, or a link that leads in a circle.
    if (!found_below_.emplace(real, 0).second) return found_below_[real];
    std::vector<fs::directory_entry> entries;
    std::error_code failure;
    for (fs::directory_iterator next{folder, failure}; !failure && next != end(next);
         next.increment(failure)) {
      entries.push_back(*next);
    }
    const size_t listed_before = listed_.size();
    size_t found = 0;
    if (failure) {
      found += keep({folder, real, std::max(depth, 1)});
    } else {
      listed_.push_back(real);
    }
    std::ranges::sort(entries, {},
                      [](const auto& entry) { return std::string_view{entry.path().native()}; });
    for (const fs::directory_entry& entry : entries) {
      const fs::path name = entry.path().filename();
      if (entry.is_directory(failure)) {
        found += walk(entry.path(), depth + 1, entry.is_symlink(failure));
      } else if (has_extension(name, extension_)) {
        found += keep({entry.path(), real / name, depth + 1});
      }
    }
    if (found == 0 && is_given_or_linked) listed_.resize(listed_before);
    return found_below_[real] = found;
  }

  const char* extension_;
  Survey survey_;
  std::vector<std::string> listed_;
  std::unordered_set<std::string> seen_;
  std::unordered_map<std::string, size_t> found_below_;  // By folder.
};

void add_documents(const fs::path& folder, const fs::path& out, Finder& finder) {
  Finder documents{".json"};
  documents.pass_over(parsed_path(out));
  const bool is_an_output = is_present(commits_path(folder)) && is_present(parsed_path(folder));
  documents.add(is_an_output ? parsed_path(folder) : folder);
  if (std::ranges::any_of(documents.inputs(), opens_as_document, &Input::path)) {
    finder.take_from(std::move(documents));
  }
}

std::set<std::string> mounts_above(const Survey& survey) {
  std::set<std::string> mounts;
  std::unordered_set<std::string> asked;
  for (const auto* folders : {&survey.listed, &survey.beside_files}) {
    for (fs::path folder : *folders) {
      for (; asked.insert(folder).second; folder = folder.parent_path()) {
        if (is_mount_point(folder)) mounts.insert(folder);
      }
    }
  }
  return mounts;
}

void refuse_wrong_paths(std::span<const fs::path> paths) {
  if (paths.empty() || std::ranges::any_of(paths, &fs::path::empty)) {
    throw Error{Code::invalid_argument, "a path is missing or empty", "give a PDF or a folder"};
  }
  std::error_code ignored;
  if (paths.size() == 1 && fs::status(paths[0], ignored).type() == fs::file_type::not_found) {
    throw system_error("read", paths[0], ENOENT);
  }
}

Error no_input(std::span<const fs::path> paths, std::string_view more_remedy = "") {
  return {Code::not_found,
          concat("there is no PDF in ", paths[0], paths.size() > 1 ? " or the others" : ""),
          concat("in a folder, only files whose names end in .pdf are read", more_remedy)};
}

void refuse_own_documents(const fs::path& given, const fs::path& out) {
  std::error_code ignored;
  if (fs::equivalent(given, parsed_path(out), ignored) ||
      fs::equivalent(parsed_path(given), parsed_path(out), ignored)) {
    throw Error{Code::invalid_argument, concat(out, " cannot ingest the documents that it keeps"),
                "choose another output folder"};
  }
}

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
  const std::string text = utf8_text(tail.native());
  return missing == 0 ? text : concat(text, " (", missing + 1, ")");
}

std::vector<Input> find_inputs(std::span<const fs::path> paths) {
  refuse_wrong_paths(paths);
  Finder finder{".pdf"};
  for (const fs::path& path : paths) finder.add(path);
  std::vector<Input> inputs = std::move(finder).finish().inputs;
  if (inputs.empty()) throw no_input(paths);
  separate_names(inputs);
  return inputs;
}

Survey survey_inputs(std::span<const fs::path> paths, const fs::path& out, Prune prune) {
  const TraceSpan span{"survey"};
  refuse_wrong_paths(paths);
  Finder finder{".pdf"};
  for (const fs::path& path : paths) {
    if (finder.add(path) == 0) add_documents(path, out, finder);
  }
  Survey survey = std::move(finder).finish();
  if (survey.inputs.empty() && prune != Prune::force) {
    refuse_own_documents(paths[0], out);
    throw no_input(paths, prune == Prune::none
                              ? ", or else the JSON of parsed documents"
                              : "; if it is no missing mount, --force-prune drops its documents");
  }
  separate_names(survey.inputs);
  survey.mounts = mounts_above(survey);
  return survey;
}

std::string utf8_text(std::string_view bytes) {
  std::string text;
  return icu::UnicodeString::fromUTF8(bytes).toUTF8String(text);
}

bool is_mount_point(const fs::path& folder) {
  struct stat inner{};
  struct stat outer{};
  return ::stat(folder.c_str(), &inner) == 0 && ::stat(folder.parent_path().c_str(), &outer) == 0 &&
         inner.st_dev != outer.st_dev;
}

}  // namespace octavo::ingestion
