#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "core/scan/filter/predicate.h"
#include "tests/core/value/columns.h"

namespace parquetfs::scan {
namespace {

/// A type, with values to store and operands to try. The model reads numbers as long doubles, which hold them all.
struct Domain {
  Type type;
  Texts values;  ///< In order, NaN aside.
  Texts other_operands;
  bool has_no_gaps = false;  ///< No value of the type lies between two of `values`.
};

std::vector<Domain> model_domains() {
  const Texts cents{"-0.02", "-0.01", "0", "0.01", "0.02"};
  const Texts off_cents{"-0.015", "0.001", "1e30", "-1e45"};
  return {
      {Type::integer(8), {"-2", "-1", "0", "1", "2", "3"}, {"-1.5", "0.5", "300", "1e30", "-1e30"}, true},
      {Type::integer(64), {"-9223372036854775808", "0", "9223372036854775807"}, {"9223372036854775808", "-1e19"}},
      {Type::integer(64, false), {"0", "9223372036854775807", "9223372036854775808", "18446744073709551615"}, {"-1"}},
      {Type::decimal(9, 2), cents, off_cents, true},
      {Type::decimal(30, 2), cents, off_cents, true},
      {Type::decimal(50, 2), cents, off_cents},
      {Type::floating(64), {"-inf", "-1.5", "-0.0", "0.0", "2", "inf", "NaN"}, {"0.25", "1e999", "-1e999"}},
      {Type::of(Kind::kString), {"", "a", "a\xff", "a\xff\xff", "b", "ba", "\xff"}, {"aa", "c"}},
  };
}

struct ModelFilter {
  Operator op;
  Texts operands;

  bool keeps(const Type& type, const std::string& value) const {
    if (value == "null" || op == Operator::kNull) return value == "null" && op == Operator::kNull;
    const auto order = [&](const std::string& operand) -> std::partial_ordering {
      if (type.kind == Kind::kString) return value <=> operand;
      return std::stold(value) <=> std::stold(operand);
    };
    const bool listed = std::ranges::any_of(
        operands, [&](const std::string& each) { return value == each || std::is_eq(order(each)); });
    switch (op) {
      case Operator::kEq:
      case Operator::kIn: return listed;
      case Operator::kNe:
      case Operator::kNotIn: return !listed;
      case Operator::kLt: return std::is_lt(order(operands[0]));
      case Operator::kLe: return std::is_lteq(order(operands[0]));
      case Operator::kGt: return std::is_gt(order(operands[0]));
      case Operator::kGe: return std::is_gteq(order(operands[0]));
      case Operator::kBetween: return std::is_gteq(order(operands[0])) && std::is_lteq(order(operands[1]));
      case Operator::kPrefix: return value.starts_with(operands[0]);
      case Operator::kSuffix: return value.ends_with(operands[0]);
      case Operator::kContains: return value.find(operands[0]) != std::string::npos;
      case Operator::kNotPrefix: return !value.starts_with(operands[0]);
      case Operator::kNotSuffix: return !value.ends_with(operands[0]);
      case Operator::kNotContains: return value.find(operands[0]) == std::string::npos;
      default: return true;
    }
  }
};

class PredicateModel : public testing::Test {
 protected:
  size_t below(size_t count) { return random_() % count; }

  template <typename Check>
  void for_random_filters(Check check) {
    for (const Domain& domain : model_domains()) {
      for (int round = 0; round < 600 && !HasFailure(); ++round) {
        const ModelFilter filter = random_filter(domain);
        SCOPED_TRACE(type_name(domain.type) + " operator " + std::to_string(static_cast<int>(filter.op)) + " " +
                     testing::PrintToString(filter.operands));
        check(domain, filter, Predicate(domain.type, filter.op, filter.operands));
      }
    }
  }

 private:
  ModelFilter random_filter(const Domain& domain) {
    const Operator last = domain.type.kind == Kind::kString ? Operator::kContains : Operator::kNotNull;
    ModelFilter filter{static_cast<Operator>(below(static_cast<size_t>(last) + 1))};
    if (matches_text(filter.op) && below(2) == 0)
      filter.op = std::array{Operator::kNotPrefix, Operator::kNotSuffix, Operator::kNotContains}[below(3)];
    size_t count = filter.op == Operator::kBetween ? 2 : 1;
    if (filter.op == Operator::kNull || filter.op == Operator::kNotNull) count = 0;
    if (filter.op == Operator::kIn || filter.op == Operator::kNotIn) count += below(6);
    while (filter.operands.size() < count) {
      const Texts& from = below(4) == 0 ? domain.other_operands : domain.values;
      filter.operands.push_back(from[below(from.size())]);
    }
    return filter;
  }

  std::mt19937 random_{2};
};

TEST_F(PredicateModel, EveryWayOfTestingAgrees) {
  for_random_filters([&](const Domain& domain, const ModelFilter& filter, const Predicate& predicate) {
    const Texts entries(domain.values.begin() + std::ssize(domain.values) * below(3) / 2, domain.values.end());
    const auto keeps = [&](const std::string& text) { return filter.keeps(domain.type, text); };
    std::vector<uint32_t> indices(below(40));
    Texts rows;
    std::vector<uint8_t> expected;
    for (uint32_t& index : indices) {
      index = static_cast<uint32_t>(below(entries.size() + 1));
      rows.push_back(index < entries.size() ? entries[index] : "null");
      expected.push_back(keeps(rows.back()) ? 1 : 0);
      ASSERT_EQ(predicate.matches(value_of(domain.type, rows.back())), keeps(rows.back())) << rows.back();
    }
    const Column columns[] = {column_of(domain.type, rows), indexed_column_of(domain.type, entries, indices)};
    for (const Column& column : columns) {
      Array<uint8_t> marks(column.size);
      predicate.evaluate(column, marks.data());
      ASSERT_EQ(std::vector(marks.begin(), marks.end()), expected) << testing::PrintToString(rows);
    }
    ASSERT_EQ(predicate.matches_any(*columns[1].dictionary), std::ranges::any_of(entries, keeps));
  });
}

TEST_F(PredicateModel, ListedValuesAreTheOnesThatMatch) {
  for_random_filters([](const Domain& domain, const ModelFilter& filter, const Predicate& predicate) {
    const auto listed = predicate.only_values();
    if (!listed) return;
    for (const std::string& text : domain.values) {
      const auto is_it = [&](const Value& each) {
        return std::is_eq(compare(domain.type, each, value_of(domain.type, text)));
      };
      ASSERT_EQ(std::ranges::any_of(*listed, is_it), filter.keeps(domain.type, text)) << text;
    }
  });
}

TEST_F(PredicateModel, JudgeClaimsWhatBoundsProveAndNoMore) {
  for_random_filters([&](const Domain& domain, const ModelFilter& filter, const Predicate& predicate) {
    Texts ordered = domain.values;
    const bool has_nan = std::erase(ordered, "NaN") > 0;
    size_t first = below(ordered.size());
    size_t last = first + below(ordered.size() - first);
    Bounds bounds{value_of(domain.type, ordered[first]), value_of(domain.type, ordered[last]), below(2) == 0, true,
                  below(2) == 0};
    if (below(6) == 0) std::tie(bounds.min, first) = std::pair(Value(), 0);
    if (below(6) == 0) std::tie(bounds.max, last) = std::pair(Value(), ordered.size() - 1);
    bounds.may_have_value = !bounds.may_have_null || below(6) != 0;

    Texts possible;
    if (bounds.may_have_value) possible.assign(&ordered[first], &ordered[last] + 1);
    if (bounds.may_have_value && bounds.may_have_nan && has_nan) possible.emplace_back("NaN");
    if (bounds.may_have_null) possible.emplace_back("null");
    const auto kept =
        std::ranges::count_if(possible, [&](const auto& text) { return filter.keeps(domain.type, text); });
    const Verdict best = kept == 0                      ? Verdict::kNoRows
                         : kept == std::ssize(possible) ? Verdict::kAllRows
                                                        : Verdict::kSomeRows;

    const bool bounded = !is_null(bounds.min) && !is_null(bounds.max);
    const bool all_known = !bounds.may_have_value || (bounded && (domain.has_no_gaps || first == last));
    const Verdict verdict = predicate.judge(bounds);
    if (all_known || verdict != Verdict::kSomeRows) {
      ASSERT_EQ(verdict, best) << testing::PrintToString(possible);
    }
  });
}

}  // namespace
}  // namespace parquetfs::scan
