#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

// Reads a name as an SQL or pandas user would mean it, and spells that as a path. It sees the name as typed, before
// `%XX` is undone, so an escaped character is always part of a value. The result is only ever shown, never run.

namespace parquetfs::views {

/// A longer name is not read.
inline constexpr size_t kLongestRespelled = 1024;

/// Takes a column's name as it is typed.
using HasColumn = std::function<bool(std::string_view)>;

enum class Guess {
  kCareful,  ///< Leaves alone what may be an honest value, as in `income=>50K` or `name=Smith, John`.
  kBold,     ///< For a name that is refused anyway.
};

/// `country=IE/amount~gt~5` for `country == 'IE' AND amount > 5`. Empty if the name does not read as a filter.
/// Without `has_column`, any plain word is taken for a column.
std::string respelled(std::string_view name, Guess guess, const HasColumn& has_column = nullptr);

/// `amount~sum` for `sum(amount)`, and `@count` for `count`. Empty if the name reads as no other column.
std::string respelled_column(std::string_view name);

/// `@head~5` for `@limit~5`, `@head=5` or `head~5`. Empty if the name reads as no other valid step.
std::string respelled_step(std::string_view name);

/// An operator's values, escaped so that respelled() takes them as they are.
std::string literal_spelling(std::span<const std::string> values);

}  // namespace parquetfs::views
