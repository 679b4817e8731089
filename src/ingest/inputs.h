// From the paths that a user gives to the files that they mean, each under a name of its own.
#pragma once

#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "octavo/ingest.h"

namespace octavo::ingestion {

struct Input {
  std::filesystem::path given;  // As the user would write it.
  std::filesystem::path path;   // Absolute, with the links among its folders resolved.
  int name_parts = 1;           // How many of the last parts of `given` make its name.

  // Valid UTF-8, with '/' between folders.
  std::string name() const;

  // Takes one more folder into the name; past the root, a number.
  void lengthen_name() { ++name_parts; }
};

// A folder stands for the files below it that end in ".pdf" in any case, in sorted order, named by
// their paths below it. Anything else stands for itself, under its file name; so does a folder that
// cannot be listed. Reading such an input then fails with the cause. A file that is reached twice
// is listed once, and names that would be equal are lengthened. Throws if there is nothing to read.
std::vector<Input> find_inputs(std::span<const std::filesystem::path> paths);

// The inputs, and what finding them showed of the file system. Folders have their links resolved.
struct Survey {
  std::vector<Input> inputs;
  // Those that were listed, unless they are in a given or linked folder that has no input at all.
  std::unordered_set<std::string> listed;
  std::unordered_set<std::string> beside_files;  // Those that hold a file given by name.
  std::set<std::string> mounts;                  // The mount points on the way to any of them.
};

// As find_inputs, but a folder with parsed documents and no PDF stands for its ".json" files. Those
// that `out` keeps are never among them. With Prune::force it may find nothing.
Survey survey_inputs(std::span<const std::filesystem::path> paths, const std::filesystem::path& out,
                     Prune prune);

// With U+FFFD for the bytes that are not UTF-8.
std::string utf8_text(std::string_view bytes);

bool is_mount_point(const std::filesystem::path& folder);

}  // namespace octavo::ingestion
