#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/import/types/reading.h"
#include "core/json/json.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::import {

/// The keys of objects, numbered in order of first appearance.
class KeyIndex {
 public:
  size_t size() const { return names_.size(); }
  const std::string& name(size_t place) const { return names_[place]; }
  bool is_given(size_t place) const { return std::ranges::binary_search(given_, place); }

  [[gnu::always_inline]] bool is_at(std::string_view key, size_t place) const {
    return place < size() && same_bytes(names_[place], key);
  }

  /// `likely` is tried first, since most rows have their keys in one order.
  std::optional<size_t> find(std::string_view key, size_t likely) const {
    if (is_at(key, likely)) return likely;
    if (const auto found = places_.find(key); found != places_.end()) return found->second;
    for (const size_t place : given_) {
      if (same_letters(names_[place], key)) return place;
    }
    return std::nullopt;
  }

  /// A name that the user or a table gave stands for keys in any case.
  void add(std::string_view name, bool is_given) {
    if (is_given) given_.push_back(size());
    places_.emplace(name, size());
    names_.emplace_back(name);
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  /// Keys are short, and calling memcmp() takes longer than comparing them.
  [[gnu::always_inline]] static bool same_bytes(std::string_view a, std::string_view b) {
    const auto same_ends = [&]<typename Word>(Word /*word*/) {
      const size_t last = a.size() - sizeof(Word);
      return load<Word>(a.data()) == load<Word>(b.data()) && load<Word>(&a[last]) == load<Word>(&b[last]);
    };
    if (a.size() != b.size()) return false;
    if (a.size() < sizeof(uint16_t) || a.size() > 2 * sizeof(uint64_t)) return a == b;
    if (a.size() < sizeof(uint32_t)) return same_ends(uint16_t{});
    return a.size() < sizeof(uint64_t) ? same_ends(uint32_t{}) : same_ends(uint64_t{});
  }

  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t, Hash, std::equal_to<>> places_;
  std::vector<size_t> given_;
};

/// The most that the columns of a row take for each byte of its text, unless objects in its arrays or maps lack keys.
inline constexpr size_t kDenseFactor = 16;

/// The elements of a batch's lists may take this in the columns below them, however short its text.
inline constexpr size_t kLeastWideBytes = size_t{4} << 20;

/// How the JSON values at one place in the rows become a column.
struct Conversion {
  Reading reading;
  KeyIndex keys;                     ///< Of a struct.
  std::vector<Conversion> children;  ///< One for each of the type's.
  size_t children_bytes = 0;         ///< Of one slot of each child.
  bool has_wide_elements = false;    ///< Some list or map, here or below, can pass kDenseFactor.

  const Type& type() const { return reading.type; }
  void add_child(std::string name, Conversion child, bool nullable = true);
  size_t count_columns() const;
  /// What one slot takes in columns, less its text and its elements. A null takes as much.
  size_t slot_bytes() const;
  /// What the value's wide elements would take.
  size_t wide_bytes(const json::Json& json) const;
  /// Adds a slot to a column of the type. Throws, naming the key and the value, if the type does not hold it.
  void append(const json::Json& json, Column& column) const;
};

/// Adds a slot that is not null. What it holds is added next.
inline void add_filled_slot(Column& column) {
  if (!column.valid.empty()) column.valid.push_back(1);
  ++column.size;
}

template <typename T>
void append_filled(T value, Column& column) {
  add_filled_slot(column);
  store(column.values.extend(sizeof(T)), value);
}

/// A key that stands twice among those of one object. It may reorder them.
std::optional<std::string_view> repeated_key(std::span<std::string_view> keys);

}  // namespace parquetfs::import
