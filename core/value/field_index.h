#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/value/type.h"

namespace parquetfs::inline value {

/// Finds fields by name or id, so that looking up each of many thousands does not take the square of their number. It
/// costs nothing until it has been asked often enough for a table to pay. Safe from any thread.
class FieldIndex {
 public:
  /// Places among the fields, ascending.
  using Places = std::vector<size_t>;

  /// The fields must outlive it, and keep their names and ids.
  explicit FieldIndex(std::span<const Field> fields) : fields_(fields) {}

  std::span<const Field> fields() const { return fields_; }

  Places named(std::string_view name) const;
  /// Those that AnyCase(name) matches.
  Places named_in_any_case(std::string_view name) const;
  Places with_id(int32_t id) const;
  bool has_ids() const;

  /// The first that has the name, or null.
  const Field* find(std::string_view name) const;

 private:
  struct Table {
    std::atomic<size_t> searches = 0;
    std::once_flag is_made;
    std::vector<std::pair<uint32_t, uint32_t>> places_by_hash;  ///< Sorted.
  };

  template <typename HashOf>
  Places with_hash(Table& table, size_t hash, HashOf hash_of) const;

  std::span<const Field> fields_;
  mutable Table by_name_, by_letters_, by_id_;
  mutable std::once_flag has_looked_for_ids_;
  mutable bool has_ids_ = false;
};

}  // namespace parquetfs::inline value
