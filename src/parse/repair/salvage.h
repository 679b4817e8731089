// The little of PDF's syntax that is read without PDFium, which gives up on a file that has lost
// its end and passes over a corrupt stream in silence.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace octavo::parsing {

// Bytes that may make a damaged `pdf` readable when appended to it, the most faithful first: a
// trailer that names the file's own catalog, and then one with a new list of the surviving pages.
std::vector<std::string> salvage_endings(std::string_view pdf);

// Whether `part`, which lies within an unencrypted `pdf`, is a stream of drawing commands that does
// not decompress.
bool is_corrupt_content(std::string_view pdf, std::string_view part);

}  // namespace octavo::parsing
