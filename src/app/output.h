// How the commands speak: results on standard output, all else on standard error.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/terminal.h"
#include "octavo/encoder.h"

namespace octavo::app {

// Throws if the text could not be written.
void print(std::string_view text);

// Makes a file that a user named, and its folders. If `fill` throws, an older file stays as it was.
void write_whole(const fs::path& path, const std::function<void(File&)>& fill);

// The process's one bar.
ProgressBar& progress_bar();
DownloadProgress show_downloads();

// One line, above the bar.
void complain(std::string_view message);

// A line of a two-column report.
std::string field(std::string_view name, std::string_view value);

}  // namespace octavo::app
