#include "parse/options.h"

#include <algorithm>
#include <charconv>
#include <deque>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/model_store.h"
#include "base/threads.h"
#include "parse/basics/strings.h"
#include "parse/page_selection.h"

namespace octavo::parsing {
namespace {

using Field = std::variant<std::string*, bool*, int*, Ocr*, Layout*, OcrEngine*, VisionDevice*>;

struct Option {
  OptionSpec spec;  // An enumeration's value_name lists its values in their order.
  Field field;
  bool shapes_output = false;
};

std::vector<Option> options_in(ParseOptions& all) {
  ParseLimits& limits = all.limits;
  const bool vision = all.layout == Layout::vision;
  const bool ppocr = all.ocr_engine == OcrEngine::ppocr;
  return {
      {{"pages", "LIST", "Only these pages, such as 1-3,7,10-"}, &all.pages, true},
      {{"password", "TEXT", "Opens encrypted files"}, &all.password},
      {{"ocr", "auto|always|never", "When to OCR; auto is where text is missing"}, &all.ocr, true},
      {{"ocr-lang", "LIST", "Tesseract's languages, such as eng+fra"}, &all.ocr_lang, true},
      {{"ocr-engine", "tesseract|ppocr", "Which OCR reads"}, &all.ocr_engine, ppocr},
      {{"ocr-det-model", "NAME", "PP-OCR's model that finds lines"}, &all.ocr_det_model, ppocr},
      {{"ocr-rec-model", "NAME", "PP-OCR's model that reads them"}, &all.ocr_rec_model, ppocr},
      {{"layout", "rules|model|vision", "How the structure is found"}, &all.layout, true},
      {{"vision-model", "NAME", "The detector of --layout vision"}, &all.vision_model, vision},
      {{"vision-device", "cpu|cuda|tensorrt|coreml", "Where the detector and PP-OCR run"},
       &all.vision_device},
      {{"split-tables", "", "Keep a table that goes on over pages as one for each page"},
       &all.split_tables,
       true},
      {{"images", "", "Save figures as PNG images"}, &all.images, true},
      {{"max-file-size", "MB", "Refuse a larger file"}, &limits.max_file_mb},
      {{"max-pages", "N", "Refuse to parse more pages of one file"}, &limits.max_pages},
      {{"max-megapixels", "N", "Refuse to render a larger image"}, &limits.max_megapixels},
      {{"max-nesting", "N", "Refuse drawings, tags or outlines nested deeper"},
       &limits.max_nesting},
      {{"page-timeout", "SECONDS", "Give up a page that takes longer"}, &limits.page_timeout_s},
      {{"worker-memory", "MB", "Give up a page that takes more memory"}, &limits.worker_memory_mb},
  };
}

[[noreturn]] void refuse(const OptionSpec& spec, std::string_view value, std::string_view wanted) {
  throw Error{Code::invalid_argument, concat("--", spec.name, " cannot be \"", value, "\""),
              concat("give ", wanted)};
}

// These become file names, so they hold nothing that could lead out of Tesseract's folder.
bool is_language_name(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

void assign(std::string& field, const OptionSpec& spec, std::string_view value) {
  if (spec.name == "pages") (void)PageSelection{value};
  if (spec.name == "ocr-lang" && !std::ranges::all_of(split_at(value, '+'), is_language_name)) {
    refuse(spec, value, "auto, or names joined by +, such as eng+chi_sim");
  }
  if (spec.name.ends_with("-model")) {
    if (value.empty()) refuse(spec, value, "a Hugging Face name or a folder");
    // So that what ingest records means the same from any other folder.
    field = is_model_folder(value) ? fs::canonical(value).native() : std::string{value};
  } else {
    field = value;
  }
}

void assign(bool& field, const OptionSpec& spec, std::string_view value) {
  if (value != "true" && value != "false") refuse(spec, value, "true or false");
  field = value == "true";
}

void assign(int& field, const OptionSpec& spec, std::string_view value) {
  int number = 0;
  const auto [stop, failure] = std::from_chars(value.data(), value.data() + value.size(), number);
  if (stop != value.data() + value.size() || number < 1) {
    refuse(spec, value, "a whole number from 1 to 2147483647");
  }
  field = number;
}

template <class Choice>
void assign(Choice& field, const OptionSpec& spec, std::string_view value) {
  const auto names = split_at(spec.value_name, '|');
  const auto found = std::ranges::find(names, value);
  if (found == names.end()) refuse(spec, value, spec.value_name);
  field = static_cast<Choice>(found - names.begin());
}

std::string text_of(const Option& option) {
  const auto text = [&]<class Value>(const Value* value) -> std::string {
    if constexpr (std::is_same_v<Value, bool>) {
      return *value ? "true" : "false";
    } else if constexpr (std::is_enum_v<Value>) {
      const auto names = split_at(option.spec.value_name, '|');
      const auto index = static_cast<size_t>(*value);
      return index < names.size() ? concat(names[index]) : concat(index);
    } else {
      return concat(*value);
    }
  };
  return std::visit(text, option.field);
}

void assign(const Option& option, std::string_view value) {
  std::visit([&](auto* field) { assign(*field, option.spec, value); }, option.field);
}

}  // namespace

std::span<const OptionSpec> option_specs() {
  static std::deque<std::string> helps;  // Which the specs point into.
  static const std::vector<OptionSpec> specs = [] {
    ParseOptions defaults;
    std::vector<OptionSpec> all;
    for (const Option& option : options_in(defaults)) {
      OptionSpec& spec = all.emplace_back(option.spec);
      if (spec.value_name.empty() || text_of(option).empty()) continue;
      spec.help = helps.emplace_back(concat(spec.help, " (default: ", text_of(option), ")"));
    }
    return all;
  }();
  return specs;
}

void set_option(ParseOptions& options, std::string_view name, std::string_view value) {
  for (const Option& option : options_in(options)) {
    if (option.spec.name == name) return assign(option, value);
  }
  throw Error{Code::invalid_argument, concat("the parser has no option named \"", name, "\"")};
}

std::map<std::string, std::string> shaping_options(const ParseOptions& options) {
  ParseOptions copy = options;
  std::map<std::string, std::string> values;
  for (const Option& option : options_in(copy)) {
    if (option.shapes_output) values.emplace(option.spec.name, text_of(option));
  }
  return values;
}

void check_options(const ParseOptions& options) {
  thread_budget(options.jobs);
  ParseOptions copy = options;
  for (const Option& option : options_in(copy)) assign(option, text_of(option));
}

}  // namespace octavo::parsing
