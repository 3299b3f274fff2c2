#include "core/scan/filter/predicate.h"

#include <gtest/gtest.h>

#include "core/base/error.h"
#include "tests/core/value/columns.h"

namespace parquetfs::scan {
namespace {

using enum Operator;

std::string marks_of(const Predicate& predicate, const Column& column) {
  Array<uint8_t> marks(column.size);
  predicate.evaluate(column, marks.data());
  std::string text;
  for (const uint8_t mark : marks) text += static_cast<char>('0' + mark);
  return text;
}

std::string marks_of(const Type& type, Operator op, const Texts& operands, const Texts& values) {
  return marks_of(Predicate(type, op, operands), column_of(type, values));
}

std::string text_marks(Operator op, const std::string& operand, const Texts& values) {
  return marks_of(Type::of(Kind::kString), op, {operand}, values);
}

std::string refusal_of(const Type& type, Operator op, const Texts& operands) {
  try {
    const Predicate predicate(type, op, operands);
  } catch (const Error& error) {
    EXPECT_EQ(error.fault(), Fault::kNotFound);
    return error.cause();
  }
  return "accepted";
}

TEST(Predicate, ADateAloneIsAWholeDay) {
  const Type type = Type::timestamp(6, true);
  const Texts values{"2026-09-30T23:59:59.999999", "2026-10-01", "2026-10-01T23:59:59.999999", "2026-10-02"};
  EXPECT_EQ(marks_of(type, kEq, {"2026-10-01"}, values), "0110");
  EXPECT_EQ(marks_of(type, kNe, {"2026-10-01"}, values), "1001");
  EXPECT_EQ(marks_of(type, kLt, {"2026-10-01"}, values), "1000");
  EXPECT_EQ(marks_of(type, kLe, {"2026-10-01"}, values), "1110");
  EXPECT_EQ(marks_of(type, kGt, {"2026-10-01"}, values), "0001");
  EXPECT_EQ(marks_of(type, kIn, {"2026-10-01T12:00", "2026-10-01", "2026-09-30"}, values), "1110");
  EXPECT_FALSE(Predicate(type, kEq, Texts{"2026-10-01"}).only_values());
}

TEST(Predicate, HivesNameForNull) {
  const std::string name = "__HIVE_DEFAULT_PARTITION__";
  EXPECT_EQ(marks_of(Type::integer(32), kEq, {name}, {"0", "null"}), "01");
  EXPECT_EQ(text_marks(kEq, name, {"", "null", name}), "011");
  EXPECT_FALSE(Predicate(Type::of(Kind::kString), kEq, Texts{name}).only_values());
}

TEST(Predicate, MatchesText) {
  EXPECT_EQ(text_marks(kSuffix, "", {"", "a", "null"}), "110");
  EXPECT_EQ(text_marks(kContains, "a.", {"ba.c", "abc"}), "10");
  EXPECT_EQ(text_marks(kIeq, "éσ.", {"ÉΣ.", "Éς.", "éσx", "éσ.."}), "1100");
  EXPECT_EQ(text_marks(kIeq, "a\xff", {"A\xff", "A"}), "10");
  EXPECT_EQ(text_marks(kRegex, "b.d$", {"abéd", "abd", "bcde"}), "100");
}

TEST(Predicate, Globs) {
  EXPECT_EQ(text_marks(kGlob, "a*.c", {"a.c", "a/\n\xff.c", "axc", "ba.c"}), "1100");
  EXPECT_EQ(text_marks(kGlob, "?", {"é", "\n", "", "ab"}), "1100");
  EXPECT_EQ(text_marks(kGlob, "[a-cé-]", {"b", "é", "-", "d"}), "1110");
  EXPECT_EQ(text_marks(kGlob, "[!][:digit:]]", {"]", "5", "x"}), "001");
  EXPECT_EQ(text_marks(kGlob, "\\*[a", {"*[a", "x[a"}), "10");
}

TEST(Predicate, BinaryIsMatchedByteByByte) {
  const Type type = Type::of(Kind::kBinary);
  const Texts values{"\\xFF\\x00a", "\\xFFa", "a"};
  EXPECT_EQ(marks_of(type, kPrefix, {"\\xFF"}, values), "110");
  EXPECT_EQ(marks_of(type, kContains, {"\\x00"}, values), "100");
  EXPECT_EQ(marks_of(type, kGlob, {"\\xFF?"}, values), "010");
  EXPECT_EQ(marks_of(type, kRegex, {"^\\xFF.."}, values), "100");
}

TEST(Predicate, HasLooksAtElementsAndKeys) {
  const Field text{"text", Type::of(Kind::kString)};
  for (const Type& type :
       {Type{.kind = Kind::kList, .children = {text}}, {.kind = Kind::kMap, .children = {text, text}}}) {
    const Column column = lists_of(type, column_of(text.type, {"a", "red", "null", "red"}), {0, 2, 2, 2, 3, 4}, {1});
    EXPECT_EQ(marks_of(Predicate(type, kHas, Texts{"red"}), column), "10001");
    EXPECT_EQ(marks_of(Predicate(type, kHas, Texts{""}), column), "00000");
    EXPECT_EQ(marks_of(Predicate(type, kNull, {}), column), "01000");
  }
}

TEST(Predicate, AColumnOfTheNullTypeTakesAnyFilter) {
  const Type type = Type::of(Kind::kNull);
  EXPECT_EQ(marks_of(type, kNe, {"x"}, {"null"}), "0");
  EXPECT_EQ(marks_of(type, kRegex, {"x"}, {"null"}), "0");
  EXPECT_EQ(marks_of(type, kNull, {}, {"null"}), "1");
}

TEST(Predicate, PredicatesThatComeAndGoShareNoAnswers) {
  const Type type = Type::integer(32);
  const Column column = indexed_column_of(type, {"0", "1"}, {0, 1});
  for (int round = 0; round < 8; ++round) {
    EXPECT_EQ(marks_of(Predicate(type, kEq, Texts{std::to_string(round % 2)}), column), round % 2 == 0 ? "10" : "01");
  }
}

TEST(Predicate, ListsValuesForBloomFilters) {
  using Values = std::vector<Value>;
  EXPECT_TRUE(Predicate(Type::integer(32), kIn, Texts{"2", "9", "1", "2", "1.5"}).only_values() ==
              (Values{Int128{1}, Int128{2}, Int128{9}}));
  EXPECT_EQ(Predicate(Type::floating(64), kEq, Texts{"0"}).only_values().value().size(), 2U);
  EXPECT_FALSE(Predicate(Type::floating(64), kIn, Texts{"1", "NaN"}).only_values());
}

TEST(Predicate, JudgesByBoundsThatAreNotValues) {
  const auto judge = [](Operator op, const char* operand, const char* min, const char* max) {
    return Predicate(Type::of(Kind::kString), op, Texts{operand}).judge({min, max, false});
  };
  EXPECT_EQ(judge(kPrefix, "Jo", "Joa", "Joz"), Verdict::kAllRows);
  EXPECT_EQ(judge(kPrefix, "John", "Jo", "Jp"), Verdict::kSomeRows);
  EXPECT_EQ(judge(kPrefix, "Jo", "Jp", "K"), Verdict::kNoRows);
  EXPECT_EQ(judge(kRegex, "^J", "K", "K"), Verdict::kNoRows);
  EXPECT_EQ(judge(kEq, "b", "z", "a"), Verdict::kSomeRows);
}

TEST(Predicate, SaysWhyItRefuses) {
  const Type number = Type::floating(64);
  const Type text = Type::of(Kind::kString);
  const Type list{.kind = Kind::kList, .children = {{"element", number}}};
  EXPECT_EQ(refusal_of(number, kEq, {"abc"}), "'abc' is not a value of type double");
  EXPECT_EQ(refusal_of(number, kBetween, {"1"}), "the operator takes 2 values, not 1");
  EXPECT_EQ(refusal_of(number, kPrefix, {"1"}), "the operator matches text, and the column is of type double");
  EXPECT_EQ(refusal_of(list, kEq, {"1"}), "a column of type array<double> takes only has, null and notnull");
  EXPECT_EQ(refusal_of(list, kHas, {"x"}), "'x' is not a value of type double");
  EXPECT_TRUE(refusal_of(text, kHas, {"x"}).starts_with("'has' takes a list"));
  EXPECT_TRUE(refusal_of(Type::of(Kind::kInterval), kLt, {"P1M"}).starts_with("intervals have no order"));
  EXPECT_TRUE(refusal_of(text, kRegex, {"("}).starts_with("'(' is not a valid pattern"));
  EXPECT_TRUE(refusal_of(text, kRegex, {"\\pL{1000}"}).ends_with("the limit of 8 MB"));
  EXPECT_TRUE(refusal_of(text, kGlob, {std::string(5000, '*')}).ends_with("the limit is 4096"));
}

}  // namespace
}  // namespace parquetfs::scan
