#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/bytes.h"

// What is kept of every file or snapshot lies in one string, as numbers and texts one after another.

namespace parquetfs::table::iceberg {

inline void pack_text(std::string_view text, std::string& out) {
  append_varint(text.size(), out);
  out += text;
}

template <typename T>
void pack_fixed(const T& value, std::string& out) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

/// Reads what this process packed, and so checks nothing.
struct Unpacker {
  std::string_view rest;

  std::string_view bytes(size_t size) { return std::exchange(rest, rest.substr(size)).substr(0, size); }
  uint64_t number() {
    return read_varint([this] { return bytes(1).front(); }).value_or(0);
  }
  std::string_view text() { return bytes(number()); }
  template <typename T>
  T fixed() {
    return load<T>(bytes(sizeof(T)).data());
  }
};

}  // namespace parquetfs::table::iceberg
