#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "views/tree/location.h"

namespace parquetfs::views {

struct KnownValues {
  std::set<std::string> texts;  ///< As a filter takes them, unescaped.
  bool has_null = false;        ///< There is a partition for rows without a value.
};

/// The values of a column that start with `prefix`, as far as a bounded sample of partition names and dictionary pages
/// shows them. It reads no data page, so values may be missing, and a dictionary may hold some that no row has. The
/// location's filters narrow the partitions and files; a glimpse of the table is enough. Empty if there is no column of
/// that typed name.
std::optional<KnownValues> known_values(const IoContext& io, const Location& location, std::string_view column,
                                        std::string_view prefix);

/// At most so many of the items, at equal distances and in order. The last is among them, and of two or more the first.
template <typename T>
std::vector<T> evenly_spread(std::vector<T> items, size_t most) {
  if (items.size() <= most) return items;
  std::vector<T> some;
  some.reserve(most);
  for (size_t i = 1; i < most; ++i) some.push_back(std::move(items[(i - 1) * (items.size() - 1) / (most - 1)]));
  some.push_back(std::move(items.back()));
  return some;
}

}  // namespace parquetfs::views
