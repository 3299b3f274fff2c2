#include "core/scan/filter/predicate.h"

#include <algorithm>
#include <cstring>

#include "core/base/error.h"
#include "core/scan/filter/matcher.h"
#include "core/scan/filter/variant_matcher.h"
#include "core/value/parse/parse.h"

namespace parquetfs::scan {
namespace {

/// How a Hive folder spells null.
constexpr std::string_view kHiveNullOperand = "__HIVE_DEFAULT_PARTITION__";

class ConstantMatcher final : public Matcher {
 public:
  explicit ConstantMatcher(bool answer) : answer_(answer) {}

  bool matches(const Value& /*value*/) const override { return answer_; }
  void mark(const Column& column, uint8_t* out) const override { std::fill_n(out, column.size, answer_); }
  Verdict judge(const Bounds& /*bounds*/) const override { return all_or_none(answer_); }

 private:
  bool answer_;
};

class NegatedMatcher final : public Matcher {
 public:
  explicit NegatedMatcher(std::unique_ptr<const Matcher> inner) : inner_(std::move(inner)) {}

  bool matches(const Value& value) const override { return !inner_->matches(value); }

  void mark(const Column& column, uint8_t* out) const override {
    inner_->mark(column, out);
    for (uint8_t& mark : std::span(out, column.size)) mark ^= 1;
  }

  Verdict judge(const Bounds& bounds) const override {
    const Verdict verdict = inner_->judge(bounds);
    return verdict == Verdict::kSomeRows ? verdict : all_or_none(verdict == Verdict::kNoRows);
  }

  bool uses_min_max() const override { return inner_->uses_min_max(); }

 private:
  std::unique_ptr<const Matcher> inner_;
};

/// The text operator that `op` negates, or else `op` itself.
Operator without_not(Operator op) {
  switch (op) {
    case Operator::kNotPrefix: return Operator::kPrefix;
    case Operator::kNotSuffix: return Operator::kSuffix;
    case Operator::kNotContains: return Operator::kContains;
    case Operator::kNotIeq: return Operator::kIeq;
    case Operator::kNotGlob: return Operator::kGlob;
    case Operator::kNotRegex: return Operator::kRegex;
    default: return op;
  }
}

/// Matches a list by any of its elements, or a map by any of its keys.
class HasMatcher final : public Matcher {
 public:
  explicit HasMatcher(Predicate element) : element_(std::move(element)) {}

  bool matches(const Value& /*value*/) const override { return false; }

  void mark(const Column& column, uint8_t* out) const override {
    const Column& elements = column.children.front();
    Array<uint8_t> found(elements.size);
    element_.evaluate(elements, found.data());
    for (size_t slot = 0; slot < column.size; ++slot) {
      const uint32_t first = column.offsets[slot];
      out[slot] = std::memchr(found.data() + first, 1, column.offsets[slot + 1] - first) != nullptr ? 1 : 0;
    }
  }

  Verdict judge(const Bounds& /*bounds*/) const override { return Verdict::kSomeRows; }

 private:
  Predicate element_;
};

/// Derives each value, and tests the result. Unlike other matchers it takes dictionaries too, since only a slot that
/// uses an entry may fail on it.
class DerivedMatcher final : public Matcher {
 public:
  DerivedMatcher(exec::Derivation derivation, Predicate on_result)
      : derivation_(std::move(derivation)), on_result_(std::move(on_result)) {}

  bool matches(const Value& value) const override {
    Column column;
    column.reset(derivation_.input());
    append_value(column, value);
    Array<uint8_t> passes(1);
    mark(column, passes.data());
    return passes[0] != 0;
  }

  void mark(const Column& column, uint8_t* out) const override {
    Column results;
    derivation_.apply(column, results);
    on_result_.evaluate(results, out);
  }

  /// Only the rows can show whether an entry that has no result is in use.
  bool may_match(const Dictionary& dictionary) const {
    const Dictionary* results = derivation_.apply(dictionary);
    return results == nullptr || on_result_.matches_any(*results);
  }

  Verdict judge(const Bounds& bounds) const override {
    std::optional<Bounds> results = derivation_.image(bounds);
    if (!results) return Verdict::kSomeRows;
    results->may_have_null = false;
    return on_result_.judge(*results);
  }

  bool uses_min_max() const override { return derivation_.keeps_order() && on_result_.uses_min_max(); }

 private:
  exec::Derivation derivation_;
  Predicate on_result_;
};

void check_operand_count(Operator op, size_t count) {
  if (op == Operator::kIn || op == Operator::kNotIn) {
    if (count == 0) not_found("the operator takes a list of values, and has none");
    return;
  }
  const size_t wanted = op == Operator::kBetween ? 2 : op == Operator::kNull || op == Operator::kNotNull ? 0 : 1;
  if (count != wanted) not_found("the operator takes {} value{}, not {}", wanted, wanted == 1 ? "" : "s", count);
}

std::unique_ptr<const Matcher> make_has_matcher(const Type& type, std::span<const std::string> operands) {
  if ((type.kind != Kind::kList && type.kind != Kind::kMap) || type.children.front().type.is_nested()) {
    not_found("'has' takes a list of plain values or a map with plain keys, not {}", type_name(type));
  }
  return std::make_unique<HasMatcher>(Predicate(type.children.front().type, Operator::kIn, operands));
}

std::unique_ptr<const Matcher> make_matcher(const Type& type, Operator op, std::span<const std::string> operands) {
  if (type.kind == Kind::kUnreadable) unsupported("{}", type.note);
  if (type.kind == Kind::kVariant) return make_variant_matcher(op, operands);
  if (op == Operator::kNull || op == Operator::kNotNull || type.kind == Kind::kNull) {
    return std::make_unique<ConstantMatcher>(op == Operator::kNotNull);
  }
  if (op == Operator::kHas) return make_has_matcher(type, operands);
  if (type.is_nested()) not_found("a column of type {} takes only has, null and notnull", type_name(type));
  if (type.kind == Kind::kGeometry) return make_wkt_matcher(op, operands);
  if (matches_text(op) && type.kind != Kind::kString && type.kind != Kind::kBinary) {
    not_found("the operator matches text, and the column is of type {}", type_name(type));
  }
  if (without_not(op) != op) return std::make_unique<NegatedMatcher>(make_matcher(type, without_not(op), operands));
  if (matches_text(op) && op != Operator::kPrefix) return make_text_matcher(type, op, operands.front());
  return make_range_matcher(type, op, operands);
}

/// Drops a bound that is NaN, and a pair that is out of order.
Bounds believable(const Type& type, Bounds bounds) {
  if (is_nan(bounds.min)) bounds.min = {};
  if (is_nan(bounds.max)) bounds.max = {};
  if (!is_null(bounds.min) && !is_null(bounds.max) && std::is_gt(compare(type, bounds.min, bounds.max))) {
    bounds.min = {};
    bounds.max = {};
  }
  return bounds;
}

/// A matcher's answer for each entry of a dictionary.
struct EntryMarks {
  Array<uint8_t> marks;
  bool any = false;
  /// Its address is the key to these marks, so no other may take that address while they live.
  std::shared_ptr<const Matcher> matcher;
};

const EntryMarks& entry_marks(const std::shared_ptr<const Matcher>& matcher, const Dictionary& dictionary) {
  return dictionary.derived<EntryMarks>(matcher.get(), [&] {
    const Column& entries = dictionary.entries;
    auto made = std::make_shared<EntryMarks>();
    made->matcher = matcher;
    made->marks.assign(entries.size + 1, 0);
    matcher->mark(entries, made->marks.data());
    made->any = std::memchr(made->marks.data(), 1, entries.size) != nullptr;
    return made;
  });
}

}  // namespace

struct Predicate::Test {
  Type type;
  Operator op;
  bool matches_null;
  std::shared_ptr<const Matcher> matcher;
  const DerivedMatcher* derived = nullptr;  ///< The matcher, if it is one.
};

bool matches_text(Operator op) {
  op = without_not(op);
  return op == Operator::kPrefix || op == Operator::kSuffix || op == Operator::kContains || op == Operator::kIeq ||
         op == Operator::kGlob || op == Operator::kRegex;
}

bool is_range(Operator op) {
  return op == Operator::kLt || op == Operator::kLe || op == Operator::kGt || op == Operator::kGe ||
         op == Operator::kBetween;
}

Predicate::Predicate(const Type& type, Operator op, std::span<const std::string> operands) {
  check_operand_count(op, operands.size());
  const bool names_null = op == Operator::kEq && operands.front() == kHiveNullOperand;
  // Text can also hold those very letters, and a value that prints must be one that a filter finds.
  if (names_null && !parse_value(type, kHiveNullOperand)) op = Operator::kNull;
  test_ = std::make_shared<Test>(Test{type, op, names_null || op == Operator::kNull, make_matcher(type, op, operands)});
}

Predicate::Predicate(const Type& type, Operator op, bool matches_null, std::shared_ptr<const Matcher> matcher)
    : test_(std::make_shared<Test>(Test{type, op, matches_null, std::move(matcher)})) {}

Predicate Predicate::through(const exec::Derivation& derivation, const Predicate& on_result) {
  const Type& input = derivation.input();
  const Test& test = *on_result.test_;
  if ((test.op == Operator::kNull || test.op == Operator::kNotNull) && !derivation.may_refuse()) {
    return {input, test.op, {}};
  }
  if (std::optional<NumberSet> numbers = test.matcher->numbers()) {
    if (auto inputs = derivation.preimage(std::move(numbers->intervals))) {
      numbers->intervals = *std::move(inputs);
      return {input, test.op, test.matches_null, make_range_matcher(input, *std::move(numbers))};
    }
  }
  const auto matcher = std::make_shared<DerivedMatcher>(derivation, on_result);
  Predicate predicate = on_result;
  predicate.test_ = std::make_shared<Test>(Test{input, test.op, test.matches_null, matcher, matcher.get()});
  return predicate;
}

Predicate Predicate::on_spellings(const Type& type, Operator op, std::span<const std::string> operands) {
  Predicate predicate(type, op, operands);
  if (is_range(op) || matches_text(op)) return predicate;
  if (auto with_days = make_spelling_matcher(op, operands)) {
    predicate.test_ = std::make_shared<Test>(Test{type, op, false, std::move(with_days)});
  }
  return predicate;
}

Operator Predicate::op() const { return test_->op; }

const Type& Predicate::type() const { return test_->type; }

bool Predicate::derives() const { return test_->derived != nullptr; }

const Matcher& Predicate::matcher() const { return *test_->matcher; }

bool Predicate::matches(const Value& value) const {
  return is_null(value) ? test_->matches_null : test_->matcher->matches(value);
}

void Predicate::evaluate(const Column& column, uint8_t* out) const {
  if (column.dictionary && !derives()) {
    const uint8_t* marks = entry_marks(test_->matcher, *column.dictionary).marks.data();
    mark_each(column.indices.data(), column.size, out, [marks](uint32_t index) { return marks[index]; });
  } else {
    test_->matcher->mark(column, out);
  }
  if (column.valid.empty()) return;
  const uint8_t* valid = column.valid.data();
  if (test_->matches_null) {
    update_marks(valid, column.size, out,
                 [](uint8_t is_valid, uint8_t mark) -> uint8_t { return mark | (is_valid ^ 1); });
  } else {
    update_marks(valid, column.size, out, [](uint8_t is_valid, uint8_t mark) -> uint8_t { return mark & is_valid; });
  }
}

bool Predicate::matches_any(const Dictionary& dictionary) const {
  return derives() ? test_->derived->may_match(dictionary) : entry_marks(test_->matcher, dictionary).any;
}

Verdict Predicate::judge(const Bounds& bounds) const {
  const Verdict of_nulls = all_or_none(test_->matches_null);
  if (!bounds.may_have_value || test_->type.kind == Kind::kNull) return of_nulls;
  const Verdict of_values = test_->matcher->judge(believable(test_->type, bounds));
  return bounds.may_have_null ? combine(of_values, of_nulls) : of_values;
}

bool Predicate::uses_min_max() const { return test_->matcher->uses_min_max(); }

std::optional<std::vector<Value>> Predicate::only_values() const {
  return test_->matches_null ? std::nullopt : test_->matcher->only_values();
}

}  // namespace parquetfs::scan
