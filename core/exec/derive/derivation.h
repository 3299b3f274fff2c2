#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/value/column.h"

namespace parquetfs::exec {

/// A function of one value, as a path names it.
struct Call {
  enum class Function {
    kYear,
    kQuarter,
    kMonth,
    kWeek,
    kDay,
    kHour,
    kMinute,
    kSecond,
    kWeekday,
    kZone,
    kBin,
    kLower,
    kUpper,
    kLength,
    kCast,
  };

  Function function = Function::kYear;
  std::string argument;  ///< A zone's name, a bin's width, or a type as `--schema` spells it.

  bool operator==(const Call&) const = default;
};

/// The values from `low` to `high`, both included, of a type that is kept as numbers.
struct Interval {
  Value low;
  Value high;
};

/// Functions that are applied in turn to a column's values. Immutable, cheap to copy, and safe from any thread.
class Derivation {
 public:
  /// Throws Fault::kNotFound, saying why, if a function does not take its input or its argument.
  Derivation(const Type& input, std::span<const Call> calls);

  const Type& input() const;
  /// Lives as long as any copy of the derivation does.
  const Type& type() const;

  /// Replaces `out` by a slot for each of `in`'s. Its text may belong to `in`. Throws, naming the value, if a cast
  /// would change one; a dictionary's entry that no slot uses fails nothing.
  void apply(const Column& in, Column& out) const;
  /// The same for one scalar.
  Value apply(const Value& in) const;
  /// The results for a dictionary's entries, which lives as long as it does. Null unless each has one, a scalar.
  const Dictionary* apply(const Dictionary& dictionary) const;

  /// Whether a cast may fail on a value, or make it null.
  bool may_refuse() const;
  /// Whether image() can tell anything.
  bool keeps_order() const;
  /// Bounds of the results, for inputs within some bounds. Empty if one of those inputs may have no result.
  std::optional<Bounds> image(Bounds bounds) const;
  /// Exactly the inputs whose results lie in the intervals, NaN aside, in no order. Empty if the functions scatter
  /// their inputs, or may refuse one. A result past its type's range counts as the type's least or greatest value.
  std::optional<std::vector<Interval>> preimage(std::vector<Interval> results) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace parquetfs::exec
