#include "parse/ocr/tesseract.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <set>

#include "base/error.h"
#include "base/library.h"
#include "base/trace.h"
#include "parse/basics/geometry.h"
#include "parse/basics/strings.h"
#include "parse/basics/unicode.h"

namespace octavo::parsing::tesseract {
namespace {

using ocr::Line;
using ocr::Word;

struct Engine;
struct Iterator;

enum Level : int { block_level, paragraph_level, line_level, word_level };  // NOLINT(*-enum-size)
constexpr int orientation_only_mode = 0;
constexpr int page_mode = 3;
constexpr int scattered_mode = 11;
constexpr int vertical_text_block = 7;
constexpr int first_image_block = 9;
constexpr int last_image_block = 11;
constexpr float points_per_inch = 72;

SharedLibrary load_library() {
  setenv("OMP_THREAD_LIMIT", "1", 1);  // Pages run side by side already.
  return {"libtesseract.so.5",
          "install Tesseract 5 (apt-get install tesseract-ocr), or pass --ocr never"};
}

// Tesseract's C interface. A result iterator serves as a page iterator too.
struct Api {
  SharedLibrary library = load_library();
#define OCTAVO_IMPORT(member, symbol, ...) \
  std::add_pointer_t<__VA_ARGS__> member = library.function<__VA_ARGS__>(#symbol)
  OCTAVO_IMPORT(create, TessBaseAPICreate, Engine*());
  OCTAVO_IMPORT(destroy, TessBaseAPIDelete, void(Engine*));
  OCTAVO_IMPORT(init, TessBaseAPIInit3, int(Engine*, const char*, const char*));
  OCTAVO_IMPORT(loaded_languages, TessBaseAPIGetLoadedLanguagesAsVector, char**(Engine*));
  OCTAVO_IMPORT(set_variable, TessBaseAPISetVariable, int(Engine*, const char*, const char*));
  OCTAVO_IMPORT(set_mode, TessBaseAPISetPageSegMode, void(Engine*, int));
  OCTAVO_IMPORT(set_image, TessBaseAPISetImage, void(Engine*, const uint8_t*, int, int, int, int));
  OCTAVO_IMPORT(set_resolution, TessBaseAPISetSourceResolution, void(Engine*, int));
  OCTAVO_IMPORT(recognise, TessBaseAPIRecognize, int(Engine*, void*));
  OCTAVO_IMPORT(clear, TessBaseAPIClear, void(Engine*));
  OCTAVO_IMPORT(detect, TessBaseAPIDetectOrientationScript,
                int(Engine*, int*, float*, const char**, float*));
  OCTAVO_IMPORT(iterate, TessBaseAPIGetIterator, Iterator*(Engine*));
  OCTAVO_IMPORT(delete_iterator, TessResultIteratorDelete, void(Iterator*));
  OCTAVO_IMPORT(next, TessResultIteratorNext, int(Iterator*, Level));
  OCTAVO_IMPORT(text, TessResultIteratorGetUTF8Text, char*(Iterator*, Level));
  OCTAVO_IMPORT(confidence, TessResultIteratorConfidence, float(Iterator*, Level));
  OCTAVO_IMPORT(font, TessResultIteratorWordFontAttributes,
                const char*(Iterator*, int*, int*, int*, int*, int*, int*, int*, int*));
  OCTAVO_IMPORT(begins, TessPageIteratorIsAtBeginningOf, int(Iterator*, Level));
  OCTAVO_IMPORT(block_type, TessPageIteratorBlockType, int(Iterator*));
  OCTAVO_IMPORT(bounds, TessPageIteratorBoundingBox, int(Iterator*, Level, int*, int*, int*, int*));
  OCTAVO_IMPORT(baseline, TessPageIteratorBaseline, int(Iterator*, Level, int*, int*, int*, int*));
  OCTAVO_IMPORT(delete_text, TessDeleteText, void(const char*));
  OCTAVO_IMPORT(delete_texts, TessDeleteTextArray, void(char**));
#undef OCTAVO_IMPORT
};

const Api& api() {
  static const Api loaded;
  return loaded;
}

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Error missing_language(std::string_view language) {
  const std::string cause = concat("Tesseract has no data for \"", language, '"');
  std::string package{language};
  std::ranges::replace(package, '_', '-');
  const bool is_code = std::min(package.find('-'), package.size()) == 3 &&
                       std::islower(static_cast<unsigned char>(package[0]));
  if (is_code) return {Code::not_found, cause, concat("apt-get install tesseract-ocr-", package)};
  return {Code::not_found, cause,
          "give its name for the language, such as deu or chi_sim; see `tesseract --list-langs`"};
}

// A release carries English and "osd". Empty: Tesseract's own folder, or $TESSDATA_PREFIX.
std::filesystem::path folder_for(const std::string& languages) {
  const std::filesystem::path file = languages + ".traineddata";
  const std::filesystem::path carried = runtime_file("tessdata");
  const char* const chosen = std::getenv("TESSDATA_PREFIX");
  std::error_code absent;
  if (chosen != nullptr && exists(chosen / file, absent)) return {};
  return exists(carried / file, absent) ? carried : "";
}

// Tesseract starts as long as it has any one of the languages.
Owned<Engine> start_engine(const std::string& languages) {
  Owned<Engine> engine{api().create(), api().destroy};
  std::set<std::string, std::less<>> loaded;
  const std::filesystem::path folder = folder_for(languages);
  if (api().init(engine.get(), folder.empty() ? nullptr : folder.c_str(), languages.c_str()) == 0) {
    const Owned<char*> names{api().loaded_languages(engine.get()), api().delete_texts};
    for (char** name = names.get(); *name != nullptr; ++name) loaded.emplace(*name);
  }
  for (const std::string_view language : split_at(languages, '+')) {
    if (!loaded.contains(language)) throw missing_language(language);
  }
  api().set_variable(engine.get(), "preserve_interword_spaces", "1");
  // Local thresholds, or print on a coloured ground is lost.
  api().set_variable(engine.get(), "thresholding_method", "2");
  return engine;
}

Engine* engine_for(const std::string& languages) {
  constexpr size_t max_engines = 4;  // Each holds tens of megabytes.
  api();                             // Made first, so that it outlives the engines.
  static std::map<std::string, Owned<Engine>> engines;
  if (const auto found = engines.find(languages); found != engines.end())
    return found->second.get();
  if (engines.size() == max_engines) engines.clear();
  return engines.emplace(languages, start_engine(languages)).first->second.get();
}

// The engine lets go of the image when the result does.
Owned<Engine> show(const std::string& languages, const Raster& raster, float scale, int mode) {
  Engine* engine = engine_for(languages);
  api().set_mode(engine, mode);
  api().set_image(engine, raster.pixels.data(), raster.width, raster.height, 1, raster.width);
  api().set_resolution(engine, static_cast<int>(scale * points_per_inch));
  return {engine, api().clear};
}

std::u32string text_at(Iterator* at, Level level) {
  const Owned<const char> text{api().text(at, level), api().delete_text};
  return text ? to_utf32(to_utf16(text.get())) : U"";
}

Box box_from(decltype(Api::bounds) get, Iterator* at, Level level) {
  std::array<int, 4> sides{};
  get(at, level, sides.data(), &sides[1], &sides[2], &sides[3]);
  return {static_cast<float>(sides[0]), static_cast<float>(sides[1]), static_cast<float>(sides[2]),
          static_cast<float>(sides[3])};
}

Line start_line(Iterator* at, float scale) {
  int unused = 0;
  int points = 0;
  api().font(at, &unused, &unused, &unused, &unused, &unused, &unused, &points, &unused);
  const Box baseline = box_from(api().baseline, at, line_level);
  return {.baseline = middle_y(baseline),
          .size = static_cast<float>(std::max(points, 1)) * scale,
          .upright = api().block_type(at) == vertical_text_block ||
                     std::abs(height(baseline)) > std::abs(width(baseline))};
}

std::vector<Line> read_lines(Iterator* at, float scale) {
  std::vector<Line> lines;
  std::u32string rest;  // Of the line's text, which alone tells where there are spaces.
  do {
    if (lines.empty() || api().begins(at, line_level)) {
      lines.push_back(start_line(at, scale));
      rest = U' ' + text_at(at, line_level);
    }
    Word word{text_at(at, word_level), box_from(api().bounds, at, word_level),
              api().confidence(at, word_level)};
    std::erase_if(word.text, [](char32_t c) { return c <= ' ' || c == 0x200E || c == 0x200F; });
    if (word.text.empty()) continue;
    if (const size_t found = rest.find(word.text); found != rest.npos) {
      word.space_before = found > 0;
      rest.erase(0, found + word.text.size());
    }
    lines.back().words.push_back(std::move(word));
  } while (api().next(at, word_level));
  std::erase_if(lines, [](const Line& line) { return line.words.empty(); });
  return lines;
}

std::vector<Box> read_pictures(Iterator* at) {
  std::vector<Box> pictures;
  do {
    const int type = api().block_type(at);
    if (type >= first_image_block && type <= last_image_block) {
      pictures.push_back(box_from(api().bounds, at, block_level));
    }
  } while (api().next(at, block_level));
  return pictures;
}

}  // namespace

ocr::Reading read(const Raster& raster, float scale, const std::string& languages, Spread spread) {
  const TraceSpan span{"tesseract"};
  const auto engine =
      show(languages, raster, scale, spread == Spread::page ? page_mode : scattered_mode);
  if (api().recognise(engine.get(), nullptr) != 0) {
    throw Error{Code::unsupported, "Tesseract cannot read the page's image"};
  }
  const Owned<Iterator> words{api().iterate(engine.get()), api().delete_iterator};
  const Owned<Iterator> blocks{api().iterate(engine.get()), api().delete_iterator};
  if (!words) return {};
  return {read_lines(words.get(), scale), read_pictures(blocks.get())};
}

std::optional<Orientation> detect_orientation(const Raster& raster, float scale) {
  const auto engine = show("osd", raster, scale, orientation_only_mode);
  api().set_variable(engine.get(), "min_characters_to_try", "10");
  int degrees = 0;
  float confidence = 0;
  const char* script = nullptr;
  if (!api().detect(engine.get(), &degrees, &confidence, &script, &confidence)) return {};
  return Orientation{degrees / 90, script != nullptr ? script : ""};
}

void require(const std::string& languages) { engine_for(languages); }

}  // namespace octavo::parsing::tesseract
