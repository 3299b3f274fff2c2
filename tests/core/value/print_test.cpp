#include "core/value/print/print.h"

#include <gtest/gtest.h>

#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <random>

#include "core/base/error.h"

namespace parquetfs::inline value {
namespace {

using namespace std::string_literals;

/// Set PARQUETFS_DRAWS to try millions of values.
size_t print_draws() {
  const char* wanted = std::getenv("PARQUETFS_DRAWS");
  return wanted != nullptr ? std::stoul(wanted) : 20'000;
}

/// Also holds the function to the room that it may use.
template <typename Print, typename... Args>
std::string printed(Print print, Args... args) {
  std::string room(2 * kMaxScalarText, '#');
  char* end = print(room.data(), args...);
  EXPECT_EQ(room.find_first_not_of('#', kMaxScalarText), std::string::npos);
  return {room.data(), end};
}

/// The standard library's shortest digits, laid out by string operations.
template <typename Float>
std::string model_float(Float value) {
  char buffer[64];
  std::string text(buffer, std::to_chars(buffer, buffer + 64, std::abs(value), std::chars_format::scientific).ptr);
  const int exponent = std::stoi(text.substr(text.find('e') + 1));
  const std::string sign = std::signbit(value) ? "-" : "";
  text.erase(text.find('e'));
  if (exponent >= 21 || exponent < -6) return sign + text + (exponent > 0 ? "e+" : "e") + std::to_string(exponent);
  std::erase(text, '.');
  if (exponent < 0) return sign + "0." + std::string(-exponent - 1, '0') + text;
  text.resize(std::max<size_t>(text.size(), exponent + 2), '0');
  return sign + text.insert(exponent + 1, ".");
}

std::string model_decimal(Int128 unscaled, size_t scale) {
  std::string text;
  for (Int128 rest = unscaled; rest != 0 || text.size() <= scale; rest /= 10) {
    text.insert(0, 1, static_cast<char>('0' + std::abs(static_cast<int>(rest % 10))));
  }
  if (scale > 0) text.insert(text.size() - scale, ".");
  return unscaled < 0 ? "-" + text : text;
}

TEST(Print, IntegersOfEveryLength) {
  std::mt19937_64 random(1);
  std::vector<uint64_t> values{0, UINT64_MAX, uint64_t{1} << 63, INT64_MAX};
  for (const uint64_t power : digits::kPowers) values.insert(values.end(), {power - 1, power, -power});
  for (size_t i = 0; i < print_draws(); ++i) values.push_back(random() >> i % 64);
  for (const uint64_t value : values) {
    ASSERT_EQ(printed(print_uint, value), std::to_string(value));
    ASSERT_EQ(printed(print_int, static_cast<int64_t>(-value)), std::to_string(static_cast<int64_t>(-value)));
    ASSERT_EQ(digits::count(value), std::to_string(value).size());
  }
}

TEST(Print, FloatLayout) {
  const std::pair<double, std::string_view> cases[] = {
      {10, "10.0"},    {0.1, "0.1"},       {-0.0, "-0.0"},     {1e20, "100000000000000000000.0"},
      {1e21, "1e+21"}, {1e-6, "0.000001"}, {1e-7, "1e-7"},     {-1.5e-7, "-1.5e-7"},
      {-NAN, "NaN"},   {INFINITY, "inf"},  {-INFINITY, "-inf"}};
  for (const auto& [value, text] : cases) {
    EXPECT_EQ(printed(print_float, value, 64), text);
    EXPECT_EQ(printed(print_float, static_cast<float>(value), 32), text);
  }
}

TEST(Print, FloatsAgreeWithTheStandardLibrary) {
  std::mt19937_64 random(2);
  for (size_t i = 0; i < print_draws(); ++i) {
    const double decimal = static_cast<double>(random() % digits::kPowers[1 + random() % 17]) /
                           static_cast<double>(digits::kPowers[random() % 16]);
    const double power_of_two = std::ldexp(1, static_cast<int>(i % 2098) - 1074);
    for (const double value : {decimal, -std::nextafter(decimal, 0), power_of_two, std::bit_cast<double>(random()),
                               static_cast<double>(std::bit_cast<float>(static_cast<uint32_t>(random())))}) {
      if (!std::isfinite(value)) continue;
      ASSERT_EQ(printed(print_float, value, 64), model_float(value));
      const auto narrow = static_cast<float>(value);
      if (!std::isfinite(narrow)) continue;
      ASSERT_EQ(printed(print_float, narrow, 32), model_float(narrow));
    }
  }
}

double float16_value(int bits) {
  return bits < 1024 ? std::ldexp(bits, -24) : std::ldexp(1024 + bits % 1024, bits / 1024 - 25);
}

TEST(Print, EveryFloat16ReadsBackAndIsShortest) {
  for (int bits = 1; bits < 0x7C00; ++bits) {
    const double value = float16_value(bits);
    const auto reads_back = [&](double read) {
      const double low = (float16_value(bits - 1) + value) / 2;
      const double high = (float16_value(bits + 1) + value) / 2;
      return bits % 2 == 0 ? low <= read && read <= high : low < read && read < high;
    };
    const double read = std::stod(printed(print_float, value, 16));
    ASSERT_TRUE(reads_back(read)) << bits;
    // It has no more digits than the first rounding of the value that reads back.
    const auto rounded = [](double number, int places) {
      char text[32] = {};
      std::to_chars(text, text + 31, number, std::chars_format::scientific, places);
      return std::stod(text);
    };
    int places = 0;
    while (!reads_back(rounded(value, places))) ++places;
    ASSERT_EQ(rounded(read, places), read) << bits;
  }
  EXPECT_EQ(printed(print_float, 65504.0, 16), "65500.0");
  EXPECT_EQ(printed(print_float, 0x1p-24, 16), "6e-8");
  EXPECT_EQ(printed(print_float, 0.333251953125, 16), "0.3333");
}

TEST(Print, DecimalsOfEveryScaleAndWidth) {
  std::mt19937_64 random(3);
  for (size_t i = 0; i < print_draws() / 4; ++i) {
    const UInt128 bits = i < 39 ? UInt128{1} << 127 : UInt128{random()} << 64 | random();
    const Int128 unscaled = static_cast<Int128>(bits) >> (i < 39 ? 0 : random() % 128);
    const int scale = static_cast<int>(i % 39);
    ASSERT_EQ(printed(print_decimal, unscaled, scale), model_decimal(unscaled, scale));
    std::string big_endian(20, unscaled < 0 ? '\xFF' : '\0');
    for (int byte = 0; byte < 16; ++byte) big_endian[19 - byte] = static_cast<char>(unscaled >> 8 * byte);
    ASSERT_EQ(value_text(Type::decimal(50, scale + 5), big_endian), model_decimal(unscaled, scale + 5));
  }
  EXPECT_EQ(value_text(Type::decimal(50, 2), "\x01"s + std::string(16, '\0')),
            "3402823669209384634633746074317682114.56");
  EXPECT_THROW(value_text(Type::decimal(50, 2), std::string(5000, 'x')), Error);
}

TEST(Print, DatesAgreeWithChrono) {
  const size_t step = std::max<size_t>(1, 5'000'000 / print_draws());
  for (int64_t days = -1'500'000; days<3'500'000; days += days> 10'000 && days < 12'000 ? 1 : step) {
    const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
    const int year = static_cast<int>(date.year());
    const char* sign = year < 0 ? "-" : year > 9999 ? "+" : "";
    ASSERT_EQ(printed(print_date, days),
              fmt::format("{}{:04}-{:02}-{:02}", sign, std::abs(year), static_cast<unsigned>(date.month()),
                          static_cast<unsigned>(date.day())));
  }
  EXPECT_EQ(printed(print_date, -719'529), "-0001-12-31");
  EXPECT_EQ(printed(print_date, -719'528), "0000-01-01");
  EXPECT_EQ(printed(print_date, 2'932'896), "9999-12-31");
  EXPECT_EQ(printed(print_date, 2'932'897), "+10000-01-01");
  EXPECT_EQ(printed(print_date, INT32_MAX), "+5881580-07-11");
}

TEST(Print, TimesAndTimestamps) {
  for (int64_t second = 0; second < 86'400; second += 7) {
    ASSERT_EQ(printed(print_time, second * 1000 + 5, 3),
              fmt::format("{:02}:{:02}:{:02}.005", second / 3600, second / 60 % 60, second % 60));
  }
  EXPECT_EQ(printed(print_time, 86'400'000'000, 6), "24:00:00.000000");
  EXPECT_EQ(printed(print_time, -1, 9), "-00:00:00.000000001");
  EXPECT_EQ(printed(print_timestamp, 1'790'856'000'000'000, 6, true), "2026-10-01T12:00:00.000000Z");
  EXPECT_EQ(printed(print_timestamp, -1, 3, false), "1969-12-31T23:59:59.999");
  EXPECT_EQ(printed(print_timestamp, INT64_MIN, 9, true), "1677-09-21T00:12:43.145224192Z");
  EXPECT_EQ(printed(print_timestamp, INT64_MAX, 3, true), "+292278994-08-17T07:12:55.807Z");
  EXPECT_EQ(value_text(Type::int96_timestamp(), Int128{-62'135'596'800} * 1'000'000'000),
            "0001-01-01T00:00:00.000000000");
}

TEST(Print, BytesAndOtherValues) {
  EXPECT_EQ(value_text(Type::of(Kind::kBinary), "a \\~\x7F\0\xAB"s), R"(a \x5C~\x7F\x00\xAB)");
  EXPECT_EQ(value_text(Type::of(Kind::kUuid), "\x12\x3e\x45\x67\xe8\x9b\x12\xd3\xa4\x56\x42\x66\x14\x17\x40\xf0"s),
            "123e4567-e89b-12d3-a456-4266141740f0");
  EXPECT_EQ(value_text(Type::of(Kind::kInterval), "\1\0\0\0\2\0\0\0\xB8\x0B\0\0"s), "P1M2DT3.000S");
  EXPECT_THROW(value_text(Type::of(Kind::kUuid), "short"s), Error);
  EXPECT_THROW(value_text(Type::of(Kind::kInterval), "short"s), Error);
  EXPECT_EQ(value_text(Type::integer(64, false), Int128{UINT64_MAX}), "18446744073709551615");
  EXPECT_EQ(value_text(Type::of(Kind::kBool), Int128{0}), "false");
  EXPECT_EQ(value_text(Type::of(Kind::kDate), Value()), "");
}

}  // namespace
}  // namespace parquetfs::inline value
