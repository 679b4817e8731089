#include "app/serve/json.h"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace octavo::serving {
namespace {

using Json = nlohmann::json;
using List = std::vector<std::string>;

constexpr size_t max_fields = 100;

Error wrong_type(std::string_view name, std::string_view wanted) {
  return {Code::invalid_argument, concat(json_string(name), " must be ", wanted)};
}

// Builds no tree, so that neither depth nor bulk costs memory.
class FieldReader final : public Json::json_sax_t {
 public:
  FieldReader(std::map<std::string, Fields::Value>& values, std::string_view origin)
      : values_(values), origin_(origin) {}

  bool null() override { return depth_ == 1 || put(Fields::Other{}); }
  bool boolean(bool value) override { return put(value); }
  bool number_integer(int64_t value) override { return put(value); }
  bool number_unsigned(uint64_t value) override {
    return put(static_cast<int64_t>(std::min<uint64_t>(value, INT64_MAX)));
  }
  bool number_float(double value, const std::string& /*text*/) override {
    const bool is_whole = value == std::floor(value) && std::abs(value) < 1e18;
    return is_whole ? put(static_cast<int64_t>(value)) : put(Fields::Other{});
  }
  bool binary(binary_t& /*value*/) override { return put(Fields::Other{}); }

  bool string(std::string& value) override {
    List* const list = depth_ == 2 ? std::get_if<List>(&values_[name_]) : nullptr;
    if (list == nullptr) return put(std::move(value));
    if (list->size() == max_list_items) {
      throw wrong_type(name_, concat("a list of at most ", max_list_items, " texts"));
    }
    list->push_back(std::move(value));
    return true;
  }

  bool key(std::string& name) override {
    if (values_.size() > max_fields) refuse("has too many fields");
    if (depth_ == 1) name_ = name;
    return true;
  }

  bool start_object(size_t /*size*/) override {
    if (depth_ > 0) put(Fields::Other{});
    return descend(+1);
  }
  bool start_array(size_t /*size*/) override { return put(List{}) && descend(+1); }
  bool end_object() override { return descend(-1); }
  bool end_array() override { return descend(-1); }

  // The library's own message quotes the text, which may be a password.
  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    refuse(concat("is not JSON in UTF-8: see byte ", position));
  }

 private:
  bool descend(int levels) {
    depth_ += levels;
    return true;
  }

  bool put(Fields::Value value) {
    if (depth_ == 0) refuse("is not a JSON object");
    values_[name_] = depth_ == 1 ? std::move(value) : Fields::Other{};
    return true;
  }

  [[noreturn]] void refuse(std::string_view fault) const {
    throw Error{Code::invalid_argument, concat(origin_, ' ', fault)};
  }

  std::map<std::string, Fields::Value>& values_;
  std::string_view origin_;
  std::string name_;
  int depth_ = 0;
};

}  // namespace

std::string json_string(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string json_array(std::span<const std::string> json_values) {
  std::string json = "[";
  for (const std::string& value : json_values) {
    if (json.size() > 1) json += ',';
    json += value;
  }
  return std::move(json) + ']';
}

std::string json_array(std::span<const float> numbers) {
  std::string json = "[";
  for (const float number : numbers) {
    char digits[32];
    if (json.size() > 1) json += ',';
    json.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
  }
  return std::move(json) + ']';
}

JsonObject::JsonObject(std::string_view json) : json_(json.substr(0, json.rfind('}'))) {}

JsonObject& JsonObject::raw(std::string_view name, std::string_view json) {
  json_ += concat(json_.size() > 1 ? "," : "", json_string(name), ':');
  json_ += json;
  return *this;
}

JsonObject& JsonObject::text(std::string_view name, std::string_view text) {
  return raw(name, json_string(text));
}

JsonObject& JsonObject::number(std::string_view name, int64_t number) {
  return raw(name, std::to_string(number));
}

std::string JsonObject::finish() { return std::move(json_) + '}'; }

Fields::Fields(std::string_view json, std::string_view origin) {
  FieldReader reader{values_, origin};
  Json::sax_parse(json, &reader);
}

std::optional<std::string> Fields::take_text(const std::string& name) {
  const auto field = values_.extract(name);
  if (!field) return std::nullopt;
  if (auto* text = std::get_if<std::string>(&field.mapped())) return std::move(*text);
  throw wrong_type(name, "a text");
}

std::optional<int64_t> Fields::take_number(const std::string& name, int64_t least, int64_t most) {
  const auto field = values_.extract(name);
  if (!field) return std::nullopt;
  const auto* number = std::get_if<int64_t>(&field.mapped());
  if (number != nullptr && *number >= least && *number <= most) return *number;
  throw wrong_type(
      name, least == most ? concat(least) : concat("a whole number from ", least, " to ", most));
}

std::vector<std::string> Fields::take_texts(const std::string& name) {
  const auto field = values_.extract(name);
  if (!field) return {};
  if (auto* text = std::get_if<std::string>(&field.mapped())) return {std::move(*text)};
  auto* list = std::get_if<List>(&field.mapped());
  if (list == nullptr || list->empty()) throw wrong_type(name, "a text, or a list of some texts");
  return std::move(*list);
}

std::map<std::string, std::string> Fields::take_all_as_text() {
  std::map<std::string, std::string> texts;
  for (const auto& [name, value] : std::exchange(values_, {})) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      texts[name] = *text;
    } else if (const auto* number = std::get_if<int64_t>(&value)) {
      texts[name] = std::to_string(*number);
    } else if (const auto* is_on = std::get_if<bool>(&value)) {
      texts[name] = *is_on ? "true" : "false";
    } else {
      throw wrong_type(name, "a text, a whole number, true or false");
    }
  }
  return texts;
}

void Fields::refuse_the_rest() const {
  if (values_.empty()) return;
  throw Error{Code::invalid_argument,
              concat("there is no field named ", json_string(values_.begin()->first)),
              "see /openapi.json"};
}

}  // namespace octavo::serving
