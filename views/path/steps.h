#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/scan/query.h"
#include "core/table/table_log.h"
#include "views/path/expression.h"

namespace parquetfs::views {

// The grammar of the folder names that make one table of another. It knows no table: mistakes in form throw
// Fault::kNotFound here, and mistakes in columns and values when the steps are bound.

inline constexpr size_t kMaxFilters = 128;
inline constexpr size_t kMaxLaterSteps = 128;

struct Comparison {
  Expression subject;
  scan::Operator op = scan::Operator::kEq;
  std::vector<std::string> operands;  ///< Unescaped.
  bool is_list = false;               ///< `inlist` or `notinlist`: the one operand names a side table.
  std::string typed;                  ///< The whole name that it is from, for messages. No part of its meaning.

  /// Whether it holds a column as it is against values that the path spells out.
  bool is_plain() const { return subject.operations.empty() && !is_list; }
  bool operator==(const Comparison& other) const {
    return subject == other.subject && op == other.op && operands == other.operands && is_list == other.is_list;
  }
};

/// One name's comparisons, of which a row must meet any.
using Alternatives = std::vector<Comparison>;

struct Step {
  struct By {
    std::vector<Expression> keys;
  };
  struct Sort {
    std::vector<Expression> keys;
    std::vector<bool> descending;
  };
  struct Unique {
    std::vector<Expression> keys;  ///< If none, every column.
  };
  struct Explode {
    Expression list;
  };
  struct Drop {
    std::vector<Expression> columns;
  };
  struct Join {
    std::string side_table;
    std::string keys;  ///< As typed. Only the side table can tell whether the last word is its column or a function.
  };

  std::string text;  ///< For people.
  std::variant<Alternatives, scan::Limit, scan::Shard, By, Sort, Unique, Explode, Drop, Join> form;
};

/// What the steps of a path have asked for so far.
struct Steps {
  // The leading filters, and one limit or shard, which go to the scan.
  std::vector<Alternatives> filters;
  scan::Limit limit;
  std::optional<scan::Shard> shard;

  std::vector<Step> later;  ///< Each makes a table of the one before it.

  // How the rows print, wherever these stood.
  bool excel = false;
  std::optional<std::string> null_text;

  /// Parses a name for which is_step() holds.
  void add(std::string_view name);
  void add_filter(Alternatives filter);
  bool has_limit() const { return limit.take != scan::Limit::Take::kAll; }
  /// Whether a filter that came next would go to the scan.
  bool is_filtering() const { return later.empty() && !has_limit(); }
  std::vector<std::string> side_tables() const;
};

/// Whether all that follows the first `~` is functions and aggregates.
bool is_one_name(std::string_view typed);

/// Whether the name is meant as a step, rightly or not, and not as a list of columns.
bool is_step(std::string_view name);

/// Parses a name that is comparisons, with `~or~` between them.
Alternatives parse_filter(std::string_view name);
/// The column and the operator of one valid comparison that has operands: `country~in~`.
std::string_view before_operands(std::string_view comparison);
bool is_operator(std::string_view word);

/// What `column=value` asks for. The value is already unescaped.
Comparison equality(std::string column, std::string value);

/// For people: "amount between 10 and 20".
std::string describe(std::string_view column, const Comparison& comparison);

/// What `@version~V`, `@asof~TIME` or `@back~N` asks for; empty for any other name. Throws Fault::kNotFound for a bad
/// operand.
std::optional<table::VersionChoice> parse_version_step(std::string_view name);

// The words of a path, for completion. Each list is made beside the parser that takes them. A word that needs a value
// ends in `~`.

inline constexpr std::string_view kRecursiveStep = "@recursive";

std::vector<std::string> operator_words();
/// The steps that `Steps` takes, other than filters.
std::vector<std::string> step_words();
/// Those among them that take a list of columns.
std::vector<std::string> column_step_words();
std::vector<std::string> version_words();

}  // namespace parquetfs::views
