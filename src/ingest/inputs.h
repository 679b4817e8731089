// From the paths that a user gives to the files that they mean, each under a name of its own.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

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

}  // namespace octavo::ingestion
