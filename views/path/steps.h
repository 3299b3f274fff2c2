#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/scan/query.h"
#include "core/table/table_log.h"

namespace parquetfs::views {

// The grammar of the folder names that narrow a table. It knows no table: mistakes in form throw Fault::kNotFound here,
// and mistakes in columns and values when the steps are bound.

inline constexpr size_t kMaxFilters = 128;

struct Comparison {
  std::string column;  ///< As typed: an escaped `.` or `@` has no special meaning.
  scan::Operator op = scan::Operator::kEq;
  std::vector<std::string> operands;  ///< Unescaped.

  bool operator==(const Comparison&) const = default;
};

/// One name's comparisons, of which a row must meet any.
using Alternatives = std::vector<Comparison>;

/// What the steps of a path have asked for so far.
struct Steps {
  std::vector<Alternatives> filters;
  scan::Limit limit;
  std::optional<scan::Shard> shard;
  bool excel = false;

  /// Parses a name for which is_step() holds.
  void add(std::string_view name);
  void add_filter(Alternatives filter);
  bool has_limit() const { return limit.take != scan::Limit::Take::kAll; }
};

/// Whether the name is meant as a step, rightly or not.
bool is_step(std::string_view name);

/// What `column=value` asks for. The value is already unescaped.
Comparison equality(std::string column, std::string value);

/// For people: "amount between 10 and 20".
std::string describe(std::string_view column, scan::Operator op, std::span<const std::string> operands);

/// What `@version~V` or `@asof~TIME` asks for; empty for any other name. Throws Fault::kNotFound for a bad operand.
std::optional<table::VersionChoice> parse_version_step(std::string_view name);

// The words of a path, for completion. Each list is made beside the parser that takes them. A word that needs a value
// ends in `~`.

inline constexpr std::string_view kRecursiveStep = "@recursive";

std::vector<std::string> operator_words();
/// The steps that `Steps` takes, other than filters.
std::vector<std::string> step_words();
std::vector<std::string> version_words();

}  // namespace parquetfs::views
