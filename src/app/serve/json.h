// The little JSON that requests and answers need, without its library's header.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace octavo::serving {

// Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

std::string json_array(std::span<const std::string> json_values);
std::string json_array(std::span<const float> numbers);

// An object, written field by field.
class JsonObject {
 public:
  JsonObject() = default;
  explicit JsonObject(std::string_view json);  // Goes on with one that is written, and not empty.

  JsonObject& raw(std::string_view name, std::string_view json);
  JsonObject& text(std::string_view name, std::string_view text);
  JsonObject& number(std::string_view name, int64_t number);
  std::string finish();

 private:
  std::string json_ = "{";
};

inline constexpr size_t max_list_items = 2048;

// The fields of a request's object. One that is null counts as absent. All failures are
// Code::invalid_argument, and repeat no value.
class Fields {
 public:
  struct Other {};
  using Value = std::variant<Other, bool, int64_t, std::string, std::vector<std::string>>;

  // `origin` names the text in errors: "the body".
  Fields(std::string_view json, std::string_view origin);

  // Each removes its field, and throws if that is of another type.
  std::optional<std::string> take_text(const std::string& name);
  std::optional<int64_t> take_number(const std::string& name, int64_t least, int64_t most);
  std::vector<std::string> take_texts(const std::string& name);  // One text, or a list of some.

  // Every field that is left, as it would be typed after a flag.
  std::map<std::string, std::string> take_all_as_text();

  void refuse_the_rest() const;

 private:
  std::map<std::string, Value> values_;
};

}  // namespace octavo::serving
