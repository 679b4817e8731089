#include "parse/repair/salvage.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <new>
#include <set>
#include <sstream>

#include "base/error.h"
#include "parse/basics/strings.h"

namespace octavo::parsing {
namespace {

constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view digits = "0123456789";

std::string_view skip_front(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

std::string_view skip_back(std::string_view text, std::string_view characters) {
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

int leading_number(std::string_view text) {
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool has_type(std::string_view dictionary, std::string_view type) {
  for (size_t at = 0; (at = dictionary.find("/Type", at)) != dictionary.npos; ++at) {
    const std::string_view value = skip_front(dictionary.substr(at + 5), blanks);
    if (value.starts_with(type) && value.find_first_of("/> \t\r\n", 1) == type.size()) return true;
  }
  return false;
}

// Hands `take` as much as can be inflated, and returns whether that was whole blocks of sound data.
// Some writers leave out the closing block or the checksum.
template <class Take>
bool inflate_into(std::string_view packed, Take take) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size())};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc{};
  std::array<char, 1 << 16> piece;
  constexpr int last_block = 64;
  constexpr int end_of_block = 128;
  bool past_last_block = false;
  bool between_blocks = true;
  int status = Z_OK;
  while (status == Z_OK) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    status = inflate(&stream, Z_BLOCK);
    if (status == Z_OK) between_blocks = (stream.data_type & end_of_block) != 0;
    past_last_block |= status == Z_OK && between_blocks && (stream.data_type & last_block) != 0;
    take(std::string_view{piece.data(), piece.size() - stream.avail_out});
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END || (status == Z_BUF_ERROR && (between_blocks || past_last_block));
}

std::string from_ascii85(std::string_view text) {
  std::string letters;
  for (const char c : text.substr(0, text.find("~>"))) {
    if (c == 'z') {
      letters += "!!!!!";
    } else if (blanks.find(c) == blanks.npos) {
      letters += c;
    }
  }
  const size_t padding = (5 - letters.size() % 5) % 5;
  letters.append(padding, 'u');
  std::string bytes;
  for (size_t at = 0; at < letters.size(); at += 5) {
    uint32_t group = 0;
    for (size_t i = at; i < at + 5; ++i)
      group = group * 85 + static_cast<uint32_t>(letters[i] - '!');
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(group >> shift);
  }
  bytes.resize(bytes.size() - padding);
  return bytes;
}

// What a pass over a file's objects finds.
class Survivors {
 public:
  explicit Survivors(std::string_view pdf) {
    for (size_t at = 0; (at = pdf.find("obj", at)) != pdf.npos;) {
      // "12 0 obj"
      const std::string_view head =
          skip_back(skip_back(skip_back(pdf.substr(0, at), blanks), digits), blanks);
      const int number = leading_number(head.substr(skip_back(head, digits).size()));
      at += 3;
      if (number == 0) continue;
      const std::string_view body = pdf.substr(at, pdf.find("endobj", at) - at);
      at += body.size();
      const std::string_view dictionary = body.substr(0, body.find("stream"));
      note(number, dictionary);
      if (dictionary.size() < body.size() && has_type(dictionary, "/ObjStm")) {
        unpack(dictionary, skip_front(body.substr(dictionary.size() + 6), blanks));
      }
    }
  }

  std::vector<std::string> endings() const {
    std::vector<std::string> endings;
    if (catalog_ != 0) endings.push_back(ending("", catalog_));
    if (pages_.empty()) return endings;
    // Lost objects may have any number, so ours are near the highest that PDFium takes.
    constexpr int tree = 4'000'000;
    std::string kids;
    for (const int page : pages_) kids += concat(page, " 0 R ");
    const std::string objects =
        concat(object(tree, concat("<</Type/Pages/Count ", pages_.size(), "/Kids[", kids, "]>>")),
               object(tree + 1, concat("<</Type/Catalog/Pages ", tree, " 0 R>>")));
    endings.push_back(ending(objects, tree + 1));
    return endings;
  }

 private:
  static std::string object(int number, std::string_view body) {
    return concat(number, " 0 obj\n", body, "\nendobj\n");
  }

  // It closes whatever was cut off, and its false offset makes PDFium look for every object.
  std::string ending(std::string_view objects, int catalog) const {
    return concat("\nendstream\nendobj\n", unpacked_, objects, "trailer<</Root ", catalog,
                  " 0 R>>\nstartxref\n0\n%%EOF\n");
  }

  void note(int number, std::string_view dictionary) {
    if (has_type(dictionary, "/Catalog")) catalog_ = number;
    if (has_type(dictionary, "/Page") && seen_.insert(number).second) pages_.push_back(number);
  }

  // PDFium finds the members of an object stream only through the index that was lost. The stream
  // lists their numbers and offsets, and then holds their bodies.
  void unpack(std::string_view dictionary, std::string_view packed) {
    if (!contains(dictionary, "/First")) return;
    const size_t first =
        leading_number(skip_front(dictionary.substr(dictionary.find("/First") + 6), blanks));
    std::string plain;
    inflate_into(packed, [&](std::string_view piece) { plain += piece; });
    if (first > plain.size()) return;
    const std::string_view bodies = std::string_view{plain}.substr(first);
    std::vector<std::pair<int, size_t>> members;
    std::istringstream list{plain.substr(0, first)};
    for (std::pair<int, size_t> next; list >> next.first >> next.second;) members.push_back(next);
    for (size_t i = 0; i < members.size(); ++i) {
      const auto [number, begin] = members[i];
      const size_t end = i + 1 < members.size() ? members[i + 1].second : bodies.size();
      if (end < begin || end > bodies.size()) return;
      note(number, bodies.substr(begin, end - begin));
      unpacked_ += object(number, bodies.substr(begin, end - begin));
    }
  }

  int catalog_ = 0;
  std::vector<int> pages_;  // In the file's order, which is nearly always theirs.
  std::set<int> seen_;
  std::string unpacked_;
};

}  // namespace

std::vector<std::string> salvage_endings(std::string_view pdf) { return Survivors{pdf}.endings(); }

bool is_corrupt_content(std::string_view pdf, std::string_view part) {
  constexpr size_t reach_bytes = 1024;
  const size_t offset = part.data() - pdf.data();
  const size_t start = offset - std::min(offset, reach_bytes);
  const std::string_view before = skip_back(pdf.substr(start, offset - start), blanks);
  const std::string_view after = skip_front(pdf.substr(offset + part.size(), reach_bytes), blanks);
  const bool is_whole_stream = before.ends_with("stream") && !before.ends_with("endstream") &&
                               contains(before, "obj") &&
                               (after.empty() || after.starts_with("endstream"));
  if (!is_whole_stream) return false;
  part = skip_front(part, blanks);
  const std::string_view dictionary = before.substr(before.rfind("obj"));
  const bool is_other = (contains(dictionary, "/Subtype") && !contains(dictionary, "/Form")) ||
                        contains(dictionary, "/Length1") || contains(dictionary, "/N ");
  if (is_other || !contains(dictionary, "/FlateDecode") || contains(dictionary, "/ASCIIHex"))
    return false;
  const auto ignore = [](std::string_view) {};
  return contains(dictionary, "/ASCII85") ? !inflate_into(from_ascii85(part), ignore)
                                          : !inflate_into(part, ignore);
}

}  // namespace octavo::parsing
