#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/exec/derive/derivation.h"
#include "core/value/column.h"
#include "core/value/value.h"

namespace parquetfs::scan {

enum class Operator {
  kEq,
  kNe,
  kLt,
  kLe,
  kGt,
  kGe,
  kBetween,
  kIn,
  kNotIn,
  kNull,
  kNotNull,
  kPrefix,
  kSuffix,
  kContains,
  kIeq,
  kGlob,
  kRegex,
  kHas,
  // As in SQL, a null passes neither a text operator nor its negation.
  kNotPrefix,
  kNotSuffix,
  kNotContains,
  kNotIeq,
  kNotGlob,
  kNotRegex,
};

/// Whether the operator matches text rather than comparing values.
bool matches_text(Operator op);

/// Whether the operator goes by the order of values: `lt`, `le`, `gt`, `ge` and `between`.
bool is_range(Operator op);

/// What metadata proves about a filter over a block of rows.
enum class Verdict { kNoRows, kSomeRows, kAllRows };

class Matcher;

/// A test of one column's values. Immutable, cheap to copy, and safe from any thread.
class Predicate {
 public:
  /// Reads the operands as values of `type`. Throws Fault::kNotFound, saying why, if the type does not take the
  /// operator or an operand, or if their number is wrong.
  Predicate(const Type& type, Operator op, std::span<const std::string> operands);

  /// A test that the matcher makes. `op` is the operator that it is most like.
  Predicate(const Type& type, Operator op, bool matches_null, std::shared_ptr<const Matcher> matcher);

  /// Tests what a derivation gives, and is itself a predicate on the derivation's input. Where the functions keep the
  /// order of values, bounds of the input decide as they would for the same range on it.
  static Predicate through(const exec::Derivation& derivation, const Predicate& on_result);

  /// For a partition column whose values are told apart by their folders' text. It is a predicate on strings, except
  /// that in `eq`, `ne`, `in` and `notin` a date alone also stands for each timestamp of its day.
  static Predicate on_spellings(const Type& type, Operator op, std::span<const std::string> operands);

  Operator op() const;
  const Type& type() const;
  /// Whether it applies functions to each value. Then op() is about their results, and a test of a value may throw.
  bool derives() const;
  const Matcher& matcher() const;

  /// For a column of scalars, or a null of any type.
  bool matches(const Value& value) const;
  /// Writes 1 or 0 for each slot to `out`, which is padded. A dictionary's entries are tested once.
  void evaluate(const Column& column, uint8_t* out) const;
  /// Whether any entry of the dictionary matches. Shares its work with evaluate().
  bool matches_any(const Dictionary& dictionary) const;

  /// Never claims more than the bounds prove: absent statistics give kSomeRows.
  Verdict judge(const Bounds& bounds) const;
  /// Whether a minimum and maximum can ever rule this out; they cannot for `suffix`, say.
  bool uses_min_max() const;
  /// The only values that match, if they can be listed and neither null nor NaN is one: what a Bloom filter is asked.
  std::optional<std::vector<Value>> only_values() const;

 private:
  struct Test;
  std::shared_ptr<const Test> test_;
};

}  // namespace parquetfs::scan
