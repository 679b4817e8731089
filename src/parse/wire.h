// Values as bytes, between a worker and the library of the same build. Nothing here is stored.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/error.h"

namespace octavo::parsing::wire {

// A message is its length and then its value. Plain values travel as they lie in memory; every
// other struct has an overload of members() that ties its fields.
using Length = uint64_t;

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

class Writer {
 public:
  template <class T>
  static std::string message(const T& value) {
    Writer writer;
    writer.put(Length{});
    writer.put(value);
    const Length length = writer.bytes_.size() - sizeof length;
    std::memcpy(writer.bytes_.data(), &length, sizeof length);
    return std::move(writer.bytes_);
  }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (Plain<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { value.index(); }) {
      put(Length{value.index()});
      std::visit([this](const auto& held) { put(held); }, value);
    } else if constexpr (requires { value.data(); }) {
      put(Length{value.size()});
      if constexpr (Plain<typename T::value_type>) {
        bytes_.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
      } else {
        for (const auto& element : value) put(element);
      }
    } else {
      std::apply([this](const auto&... field) { (put(field), ...); },
                 members(const_cast<T&>(value)));
    }
  }

  std::string bytes_;
};

// Checks every length, since the sender has been reading a stranger's file.
class Reader {
 public:
  template <class T>
  static T message(std::string_view body) {
    T value;
    Reader{body}.get(value);
    return value;
  }

 private:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  static void require(bool holds) {
    if (!holds) throw Error{Code::crashed, "the PDF worker sent a malformed message"};
  }

  void copy(void* target, size_t size_bytes) {
    require(size_bytes <= rest_.size());
    rest_.remove_prefix(rest_.copy(static_cast<char*>(target), size_bytes));
  }

  Length length_below(size_t limit) {
    Length length = 0;
    get(length);
    require(length < limit);
    return length;
  }

  template <class... Kinds>
  void get(std::variant<Kinds...>& value) {
    const Length index = length_below(sizeof...(Kinds));
    Length candidate = 0;
    ((candidate++ == index ? get(value.template emplace<Kinds>()) : void()), ...);
  }

  template <class T>
  void get(T& value) {
    if constexpr (Plain<T>) {
      copy(&value, sizeof value);
    } else if constexpr (requires { value.data(); }) {
      value.resize(length_below(rest_.size() + 1));
      if constexpr (Plain<typename T::value_type>) {
        copy(value.data(), value.size() * sizeof value[0]);
      } else {
        for (auto& element : value) get(element);
      }
    } else {
      std::apply([this](auto&... field) { (get(field), ...); }, members(value));
    }
  }

  std::string_view rest_;
};

}  // namespace octavo::parsing::wire
