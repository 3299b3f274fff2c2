#include "core/value/parse/parse.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "core/value/parse/number.h"
#include "core/value/parse/time.h"
#include "core/value/print/print.h"

namespace parquetfs::inline value {
namespace {

/// "floor..ceiling", or the one value that both are.
std::string around(const Type& type, std::string_view text) {
  const std::optional<Literal> literal = parse_literal(type, text);
  if (!literal) return "refused";
  const std::string floor = value_text(type, literal->floor);
  const std::string ceiling = value_text(type, literal->ceiling);
  return floor == ceiling ? floor : floor + ".." + ceiling;
}

TEST(ParseLiteral, Integers) {
  const Type type = Type::integer(64);
  EXPECT_EQ(around(type, "+007"), "7");
  EXPECT_EQ(around(type, "1.50e2"), "150");
  EXPECT_EQ(around(type, "-0e999999"), "0");
  EXPECT_EQ(around(type, "-1.5"), "-2..-1");
  EXPECT_EQ(around(type, "1e-999999"), "0..1");
  EXPECT_EQ(around(type, "9223372036854775807.5"), "9223372036854775807..");
  EXPECT_EQ(around(type, "-1e999999999"), "..-9223372036854775808");
  EXPECT_EQ(around(Type::integer(64, false), "-1"), "..0");
  for (const char* text : {"", "abc", "-", ".", "1e", "1 ", " 1", "0x10", "1,5", "inf", "NaN", "--1"}) {
    EXPECT_EQ(around(type, text), "refused") << text;
  }
}

TEST(ParseLiteral, DecimalsOfEveryStorage) {
  for (const int precision : {9, 30, 60}) {
    const Type type = Type::decimal(precision, 2);
    EXPECT_EQ(around(type, "1.5"), "1.50");
    EXPECT_EQ(around(type, "2.555"), "2.55..2.56");
    EXPECT_EQ(around(type, "-.001"), "-0.01..0.00");
    EXPECT_TRUE(parse_value(type, std::string(precision - 2, '9')));
    EXPECT_FALSE(parse_value(type, "1" + std::string(precision - 2, '0')));
  }
}

TEST(ParseLiteral, FloatsAtTheirWidth) {
  EXPECT_EQ(parse_value(Type::floating(32), "0.1"), Value(double{0.1F}));
  EXPECT_EQ(parse_value(Type::floating(16), "0.1"), Value(0x1.998p-4));
  EXPECT_EQ(parse_value(Type::floating(16), "2049"), Value(2048.0));
  EXPECT_EQ(around(Type::floating(32), "1e39"), "3.4028235e+38..inf");
  EXPECT_EQ(around(Type::floating(64), "1e-999"), "0.0");
  EXPECT_EQ(around(Type::floating(64), "5e-324"), "5e-324");
  EXPECT_EQ(around(Type::floating(64), "-Infinity"), "-inf");
  EXPECT_TRUE(is_nan(parse_value(Type::floating(64), "NaN").value()));
  EXPECT_FALSE(parse_value(Type::floating(16), "65520"));
}

TEST(ParseLiteral, Timestamps) {
  const Type type = Type::timestamp(3, true);
  EXPECT_EQ(parse_value(type, "2001-09-09 01:46:40"), Value(Int128{1'000'000'000'000}));
  for (const char* text :
       {"2026-10-01T12:00Z", "2026-10-01 13:30:00+01:30", "2026-10-01T07:00:00.0-05", "2026-10-01 14:00:00 +0200"}) {
    EXPECT_EQ(around(type, text), "2026-10-01T12:00:00.000Z") << text;
  }
  EXPECT_EQ(around(type, "2026-10-01"), "2026-10-01T23:59:59.999Z..2026-10-01T00:00:00.000Z");
  EXPECT_EQ(parse_value(type, "1970-01-02"), Value(Int128{86'400'000}));
  EXPECT_EQ(around(type, "1969-12-31T23:59:59.9990000001"), "1969-12-31T23:59:59.999Z..1970-01-01T00:00:00.000Z");
  EXPECT_EQ(around(Type::timestamp(9, false), "9999-01-01"), "2262-04-11T23:47:16.854775807..");
  for (const char* text : {"2026-02-29", "2026-13-01", "2026-10", "2026-10-01T", "2026-10-01T25:00", "2026-10-01T12:60",
                           "2026-10-01T12:00:00.", "2026-10-01T12:00+1", "20261001"}) {
    EXPECT_EQ(around(type, text), "refused") << text;
  }
}

TEST(ParseValue, KeepsToTheDeclaredWidth) {
  EXPECT_EQ(parse_value(Type::integer(8), "-128"), Value(Int128{-128}));
  EXPECT_FALSE(parse_value(Type::integer(8), "128"));
  EXPECT_FALSE(parse_value(Type::integer(8, false), "-1"));
  EXPECT_FALSE(parse_value(Type::of(Kind::kDate), "2026-10-01T00:00:01"));
  EXPECT_FALSE(parse_value(Type::of(Kind::kUuid), "123e4567-e89b-12d3-a456_426614174000"));
}

TEST(ParseValue, ReadsWhatIsPrinted) {
  std::mt19937_64 random(1);
  const auto check = [](const Type& type, const Value& value) {
    const std::string text = value_text(type, value);
    const std::optional<Value> read = parse_value(type, text);
    ASSERT_TRUE(read && std::is_eq(compare(type, *read, value))) << type_name(type) << " " << text;
  };
  const auto bytes = [&](size_t size) {
    std::string made(size, '\0');
    for (char& byte : made) byte = static_cast<char>(random());
    return made;
  };
  for (int round = 0; round < 1000; ++round) {
    const int64_t number = static_cast<int64_t>(random()) >> (random() % 64);
    check(Type::of(Kind::kBool), Int128{number & 1});
    check(Type::integer(64), Int128{number});
    check(Type::integer(64, false), Int128{random()});
    check(Type::decimal(38, 20), Int128{number} * number * (number < 0 ? -1 : 1));
    check(Type::decimal(70, 45), bytes(1 + random() % 28));
    check(Type::floating(64), std::ldexp(number, round - 500));
    check(Type::floating(32), double{static_cast<float>(number)});
    check(Type::floating(16), std::ldexp(number % 2048, round % 30 - 24));
    check(Type::of(Kind::kDate), Int128{static_cast<int32_t>(number)});
    check(Type::time(6), Int128{random() % 86'400'000'000});
    check(Type::timestamp(3, true), Int128{number});
    check(Type::int96_timestamp(), Int128{number} * 1000);
    check(Type::of(Kind::kBinary), bytes(random() % 8) + "\\x41");
    check(Type::of(Kind::kUuid), bytes(16));
    check(Type::of(Kind::kInterval), bytes(12));
  }
}

TEST(Numeral, TellsItsParts) {
  const Numeral numeral = read_numeral("-012.50E+03").value();
  EXPECT_EQ(numeral.sign, -1);
  EXPECT_EQ(numeral.whole, "012");
  EXPECT_EQ(numeral.fraction, "50");
  EXPECT_EQ(numeral.exponent, 3);
  for (const char* text : {"", "-", ".", "e1", "1e", "1e+", "1.2.3", "1 ", "0x1"})
    EXPECT_FALSE(read_numeral(text)) << text;
  for (const char* text : {"0", "-0.0", "10e-1"}) EXPECT_TRUE(read_numeral(text).value().is_json()) << text;
  for (const char* text : {"+1", "01", ".5", "5."}) EXPECT_FALSE(read_numeral(text).value().is_json()) << text;
}

TEST(Numeral, TheFastPathAgreesWithTheGrammar) {
  constexpr std::string_view kLetters = "000123456789123456789123456789.-+e ";
  std::mt19937 random(1);
  int read = 0;
  for (int i = 0; i < 50'000; ++i) {
    std::string text(random() % 21, ' ');
    for (char& c : text) c = kLetters[random() % kLetters.size()];
    const std::optional<ShortNumber> fast = read_short_number(text, '.');
    if (!fast) continue;
    ++read;
    ASSERT_FALSE(read_numeral(text).value().is_padded()) << text;
    const Int128 unscaled = fast->negative ? -fast->digits : fast->digits;
    ASSERT_EQ(parse_value(Type::decimal(38, fast->scale), text), Value(unscaled)) << text;
  }
  EXPECT_GT(read, 10'000);
}

TEST(Moment, TheFastPathAgreesWithTheGrammar) {
  constexpr std::string_view kLetters = "001122345690123456789-:.TZ +";
  const std::string_view sound[] = {"2024-02-29", "1900-02-28T23:59:59", "0000-12-31 00:00:00Z",
                                    "1969-10-30T20:50:50.123456789Z"};
  std::mt19937 random(1);
  int read = 0;
  for (int i = 0; i < 50'000; ++i) {
    std::string text(sound[random() % std::size(sound)]);
    for (int changes = 0; changes < 2; ++changes) text[random() % text.size()] = kLetters[random() % kLetters.size()];
    if (random() % 4 == 0) text.resize(random() % text.size());
    const std::optional<Moment> fast = read_iso_moment(text);
    if (!fast) continue;
    ++read;
    TextCursor cursor(text);
    const CivilDate date = take_date(cursor).value();
    const std::optional<CivilTime> time = cursor.skip("t") || cursor.skip(" ") ? take_time(cursor) : std::nullopt;
    ASSERT_EQ(fast, moment_of(date, time, cursor.rest())) << text;
    ASSERT_EQ(parse_value(Type::int96_timestamp(), text), Value(fast->seconds * ten_to_the(9) + fast->nanos)) << text;
  }
  EXPECT_GT(read, 3'000);
}

}  // namespace
}  // namespace parquetfs::inline value
