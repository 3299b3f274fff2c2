#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.h"

namespace parquetfs::views {

/// The longest name that a folder can hold.
inline constexpr size_t kMaxNameSize = 255;

/// The names in a path, less empty ones and `.`. Throws Fault::kNotFound for `..`.
std::vector<std::string_view> split_path(std::string_view path);

/// Spells a column's name or a value so that a path reads it back whole, and as nothing else.
std::string escape(std::string_view text);

/// The fewest insertions, deletions and changes that turn one into the other, letter case aside.
size_t edit_distance(std::string_view a, std::string_view b);

/// "code, name", for a message. A long list is cut short.
std::string listed_briefly(std::span<const std::string> names);

/// "; did you mean 'amount'?" if one of `known` is close to `name`, or else nothing.
std::string suggestion(std::string_view name, std::span<const std::string_view> known);

}  // namespace parquetfs::views
