#include "core/value/print/print.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/base/error.h"
#include "core/value/geometry/wkt.h"
#include "core/value/value.h"

namespace parquetfs::inline value {
namespace {

/// The most digits that always fit in 64 bits.
constexpr unsigned kWordDigits = 19;

char* print_uint128(char* out, UInt128 value) {
  if (value >> 64 == 0) return print_uint(out, static_cast<uint64_t>(value));
  const UInt128 high = value / digits::kPowers[kWordDigits];
  const auto low = static_cast<uint64_t>(value - high * digits::kPowers[kWordDigits]);
  return digits::print_padded(print_uint128(out, high), low, kWordDigits);
}

/// Takes the last `width` digits off `value`.
uint64_t take_last_digits(UInt128& value, unsigned width) {
  const uint64_t unit = digits::kPowers[width];
  const UInt128 rest = value >> 64 == 0 ? static_cast<uint64_t>(value) / unit : value / unit;
  const auto last = static_cast<uint64_t>(value - rest * unit);
  value = rest;
  return last;
}

char* print_scaled(char* out, UInt128 value, unsigned scale) {
  if (scale == 0) return print_uint128(out, value);
  const unsigned width = std::min(scale, kWordDigits);
  const uint64_t last = take_last_digits(value, width);
  out = print_scaled(out, value, scale - width);
  if (width == scale) *out++ = '.';
  return digits::print_padded(out, last, width);
}

char* print_integral(char* out, const Type& type, Int128 value) {
  switch (type.kind) {
    case Kind::kBool: return value != 0 ? std::copy_n("true", 4, out) : std::copy_n("false", 5, out);
    case Kind::kDecimal: return print_decimal(out, value, type.scale);
    case Kind::kDate: return print_date(out, static_cast<int64_t>(value));
    case Kind::kTime: return print_time(out, static_cast<int64_t>(value), type.scale);
    case Kind::kTimestamp: return print_timestamp(out, value, type.scale, type.utc);
    default: return print_decimal(out, value, 0);
  }
}

}  // namespace

char* digits::print_long(char* out, uint64_t value) {
  const uint64_t high = value / kTenTo8;
  out = high < kTenTo8 ? print_leading(out, of(high))
                       : print_padded(print_leading(out, of(value / kTenTo16)), high % kTenTo8, 8);
  return print_padded(out, value % kTenTo8, 8);
}

char* print_decimal(char* out, Int128 unscaled, int scale) {
  const auto sign = static_cast<UInt128>(unscaled >> 127);
  const UInt128 value = (static_cast<UInt128>(unscaled) ^ sign) - sign;
  return print_scaled(digits::print_sign(out, unscaled < 0), value, static_cast<unsigned>(scale));
}

std::string value_text(const Type& type, const Value& value) {
  std::string text;
  char scalar[kMaxScalarText];
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    append_bytes_text(type, *bytes, text);
  } else if (const auto* number = std::get_if<double>(&value)) {
    text.assign(scalar, print_float(scalar, *number, type.bits));
  } else if (const auto* integral = std::get_if<Int128>(&value)) {
    text.assign(scalar, print_integral(scalar, type, *integral));
  }
  return text;
}

std::string brief_text(const Type& type, const Value& value) {
  constexpr size_t kMostBytes = 64;
  if (type.kind != Kind::kString && type.kind != Kind::kBinary)
    return value_text(type, value).substr(0, 2 * kMostBytes);
  const auto& bytes = std::get<std::string>(value);
  return fmt::format("'{}{}'", value_text(type, bytes.substr(0, kMostBytes)), bytes.size() > kMostBytes ? "..." : "");
}

namespace {

constexpr bool prints_as_itself(unsigned char byte) { return byte >= ' ' && byte <= '~' && byte != '\\'; }

struct ByteText {
  char text[kMaxByteText];
  uint32_t size;
};

constexpr auto kByteTexts = [] {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::array<ByteText, 256> texts{};
  for (unsigned byte = 0; byte < texts.size(); ++byte) {
    texts[byte] = prints_as_itself(byte) ? ByteText{{static_cast<char>(byte)}, 1}
                                         : ByteText{{'\\', 'x', kHex[byte >> 4], kHex[byte & 15]}, kMaxByteText};
  }
  return texts;
}();

/// Eight lower-case hexadecimal digits for four bytes.
void print_hex_word(char* out, const char* bytes) {
  uint64_t spread = load<uint32_t>(bytes);
  spread = (spread | spread << 16) & 0x0000FFFF0000FFFF;
  spread = (spread | spread << 8) & 0x00FF00FF00FF00FF;
  const uint64_t nibbles = (spread >> 4 | spread << 8) & 0x0F0F0F0F0F0F0F0F;
  const uint64_t letters = (nibbles + 0x0606060606060606) >> 4 & 0x0101010101010101;
  store(out, nibbles + digits::kAsciiZeros + letters * ('a' - '0' - 10));
}

/// The digits, last first and in base 10^8, of the magnitude of a big-endian two's complement number.
std::vector<uint32_t> magnitude_limbs(std::string_view bytes, bool negative) {
  std::vector<uint32_t> limbs{0};
  const auto multiply_add = [&](uint64_t factor, uint64_t carry) {
    for (uint32_t& limb : limbs) {
      carry += limb * factor;
      limb = static_cast<uint32_t>(carry % digits::kTenTo8);
      carry /= digits::kTenTo8;
    }
    if (carry != 0) limbs.push_back(static_cast<uint32_t>(carry));
  };
  for (const char byte : bytes) multiply_add(256, static_cast<uint8_t>(negative ? ~byte : byte));
  if (negative) multiply_add(1, 1);
  return limbs;
}

void append_long_decimal(std::string_view bytes, size_t scale, std::string& out) {
  // The conversion takes quadratic time.
  constexpr size_t kMostBytes = 4096;
  const bool negative = has_sign_bit(bytes);
  bytes = significant_bytes(bytes);
  if (bytes.size() > kMostBytes) past_limit("a decimal of {} bytes is past the limit of {}", bytes.size(), kMostBytes);

  const std::vector<uint32_t> limbs = magnitude_limbs(bytes, negative);
  char limb[kMaxScalarText];
  std::string text(limb, print_uint(limb, limbs.back()));
  for (size_t i = limbs.size() - 1; i-- > 0;) text.append(limb, digits::print_padded(limb, limbs[i], 8));
  if (text.size() <= scale) text.insert(0, scale + 1 - text.size(), '0');
  if (scale > 0) text.insert(text.size() - scale, 1, '.');
  if (negative) out += '-';
  out += text;
}

}  // namespace

char* print_uuid(char* out, std::string_view bytes) {
  if (bytes.size() != 16) corrupt("a UUID has {} bytes instead of 16", bytes.size());
  print_hex_word(out, bytes.data());
  for (size_t word = 1; word <= 2; ++word) {
    char hex[8];
    print_hex_word(hex, bytes.data() + 4 * word);
    char* at = out + 10 * word - 2;
    at[0] = at[5] = '-';
    std::copy_n(hex, 4, at + 1);
    std::copy_n(hex + 4, 4, at + 6);
  }
  print_hex_word(out + 28, bytes.data() + 12);
  return out + 36;
}

char* print_interval(char* out, std::string_view bytes) {
  if (bytes.size() != 12) corrupt("an interval has {} bytes instead of 12", bytes.size());
  *out++ = 'P';
  out = print_uint(out, load<uint32_t>(bytes.data()));
  *out++ = 'M';
  out = print_uint(out, load<uint32_t>(bytes.data() + 4));
  out = print_decimal(std::copy_n("DT", 2, out), load<uint32_t>(bytes.data() + 8), 3);
  *out++ = 'S';
  return out;
}

char* print_binary(char* out, std::string_view bytes) {
  for (const char byte : bytes) {
    const ByteText& entry = kByteTexts[static_cast<uint8_t>(byte)];
    store(out, entry.text);
    out += entry.size;
  }
  return out;
}

size_t binary_text_size(std::string_view bytes) {
  size_t size = 0;
  for (const char byte : bytes) size += kByteTexts[static_cast<uint8_t>(byte)].size;
  return size;
}

void append_bytes_text(const Type& type, std::string_view bytes, std::string& out) {
  char scalar[kMaxScalarText];
  switch (type.kind) {
    case Kind::kString: out += bytes; break;
    case Kind::kUuid: out.append(scalar, print_uuid(scalar, bytes)); break;
    case Kind::kInterval: out.append(scalar, print_interval(scalar, bytes)); break;
    case Kind::kGeometry: append_wkt(bytes, out); break;
    case Kind::kDecimal: append_long_decimal(bytes, static_cast<size_t>(type.scale), out); break;
    default: {
      const size_t start = out.size();
      out.resize(start + kMaxByteText * bytes.size());
      out.resize(static_cast<size_t>(print_binary(out.data() + start, bytes) - out.data()));
    }
  }
}

namespace {

/// significand x 10^exponent.
struct ShortestDigits {
  uint64_t significand;
  int exponent;
};

template <typename Float>
ShortestDigits dragonbox_digits(Float value) {
  const auto decimal = fmt::detail::dragonbox::to_decimal(value);
  return {decimal.significand, decimal.exponent};
}

/// Tries ever finer powers of ten until a multiple lies among the numbers that round to `value`. With 11 bits of
/// significand and at most 8 places, all of this arithmetic is exact.
ShortestDigits float16_digits(double value) {
  constexpr int kLeastNormalExponent = -14;
  const int binary_exponent = std::max(std::ilogb(value), kLeastNormalExponent);
  const double step = std::ldexp(1.0, binary_exponent - 10);
  const auto steps = static_cast<unsigned>(value / step);
  const bool finer_below = steps == 1024 && binary_exponent > kLeastNormalExponent;
  const auto within = [&](double distance, double reach) {
    return distance < reach || (distance == reach && steps % 2 == 0);
  };
  for (int exponent = 4;; --exponent) {
    const auto scale = static_cast<double>(digits::kPowers[std::max(-exponent, 0)]);
    const auto unit = static_cast<double>(digits::kPowers[std::max(exponent, 0)]);
    const auto floor = static_cast<uint64_t>(value * scale / unit);
    const double down = value * scale - static_cast<double>(floor) * unit;
    const double up = unit - down;
    const bool floor_fits = within(down, step * scale / (finer_below ? 4 : 2));
    const bool ceiling_fits = within(up, step * scale / 2);
    const bool floor_nearer = down < up || (down == up && floor % 2 == 0);
    if (floor_fits && (floor_nearer || !ceiling_fits)) return {floor, exponent};
    if (ceiling_fits) return {floor + 1, exponent};
  }
}

char* print_scientific(char* out, uint64_t significand, int exponent) {
  char* end = print_uint(out + 1, significand);
  out[0] = out[1];
  out[1] = '.';
  if (end == out + 2) --end;
  *end++ = 'e';
  *end++ = exponent < 0 ? '-' : '+';
  return print_uint(end, digits::magnitude(exponent));
}

/// Lays out the digits of a positive `value`.
char* print_shortest(char* out, double value, ShortestDigits shortest) {
  const auto [significand, exponent] = shortest;
  if (exponent < 0 && value >= 1) {
    // No integer lies between a value and its digits, for it would have been shorter.
    const auto whole = static_cast<uint64_t>(static_cast<int64_t>(value));
    out = print_uint(out, whole);
    *out++ = '.';
    const uint64_t fraction = (significand - whole * digits::kPowers[-exponent]) * digits::kPowers[16 + exponent];
    digits::print_padded(out, fraction, 16);
    return out - exponent;
  }
  const int point = static_cast<int>(digits::count(significand)) + exponent;
  if (point > 21 || point < -5) return print_scientific(out, significand, point - 1);
  if (exponent < 0) {
    std::copy_n("0.000000", 8, out);
    return print_uint(out + 2 - point, significand);
  }
  std::fill_n(print_uint(out, significand), 24, '0');
  out[point] = '.';
  return out + point + 2;
}

/// Prints a positive value below 10^(15 - kPlaces) if it has at most kPlaces digits after the point, else gives null.
/// Dividing two exact doubles rounds as reading a number does, so the test proves that the digits read back; and no two
/// decimals of 15 digits read as the same double, so they are the shortest.
template <unsigned kPlaces>
char* print_if_short(char* out, double value) {
  constexpr uint64_t kUnit = digits::kPowers[kPlaces];
  constexpr double kRounder = 0x1p52;
  const double rounded = value * kUnit + kRounder;
  if ((rounded - kRounder) / kUnit != value) return nullptr;
  const uint64_t scaled = std::bit_cast<uint64_t>(rounded) - std::bit_cast<uint64_t>(kRounder);
  out = print_uint(out, scaled / kUnit);
  *out++ = '.';
  return digits::print_trailing(out, digits::of(scaled % kUnit) >> (64 - 8 * kPlaces));
}

}  // namespace

char* print_float(char* out, double value, int bits) {
  if (std::isnan(value)) return std::copy_n("NaN", 3, out);
  out = digits::print_sign(out, std::signbit(value));
  const double size = std::abs(value);
  if (std::isinf(size)) return std::copy_n("inf", 3, out);
  if (size == 0) return std::copy_n("0.0", 3, out);
  if (bits == 16) return print_shortest(out, size, float16_digits(size));
  if (bits == 32) return print_shortest(out, size, dragonbox_digits(static_cast<float>(size)));
  char* end = nullptr;
  if (size >= 1e-6 && size < 1e13) end = size < 1e7 ? print_if_short<8>(out, size) : print_if_short<2>(out, size);
  return end != nullptr ? end : print_shortest(out, size, dragonbox_digits(size));
}

namespace {

/// Leaves the remainder, never negative, in `value`, and returns the quotient.
Int128 take_whole_units(Int128& value, Int128 unit) {
  const Int128 remainder = value % unit;
  const Int128 quotient = value / unit - (remainder < 0 ? 1 : 0);
  value = remainder < 0 ? remainder + unit : remainder;
  return quotient;
}

/// The calendar repeats every 400 years, so any day prints as one of the first 400, under another century.
char* print_any_date(char* out, Int128 days) {
  if (days >= kFirstPlainDay && days < kEndOfPlainDays) {
    return print_date_digits(out, date_digits(static_cast<int64_t>(days)));
  }
  Int128 in_cycle = days - kFirstPlainDay;
  const Int128 cycles = take_whole_units(in_cycle, 146'097);
  char plain[kPlainDateSize];
  print_date_digits(plain, date_digits(static_cast<int64_t>(in_cycle) + kFirstPlainDay));
  const int year_in_cycle = (plain[1] - '0') * 100 + (plain[2] - '0') * 10 + (plain[3] - '0');
  const Int128 year = cycles * 400 + year_in_cycle;
  const Int128 distance = year < 0 ? -year : year;
  *out++ = year < 0 ? '-' : '+';
  out =
      distance < 1000 ? digits::print_padded(out, static_cast<uint64_t>(distance), 4) : print_decimal(out, distance, 0);
  return std::copy(plain + 4, plain + kPlainDateSize, out);
}

char* print_time_of_day(char* out, uint64_t ticks, int scale) {
  return scale == 3   ? Clock<3>::print(out, ticks)
         : scale == 6 ? Clock<6>::print(out, ticks)
                      : Clock<9>::print(out, ticks);
}

}  // namespace

char* print_date(char* out, int64_t days) { return print_any_date(out, days); }

char* print_time(char* out, int64_t ticks, int scale) {
  const uint64_t hour = digits::kPowers[scale] * 3600;
  const uint64_t length = digits::magnitude(ticks);
  out = digits::print_sign(out, ticks < 0);
  if (length < 24 * hour) return print_time_of_day(out, length, scale);
  char within_hour[kMaxScalarText];
  char* end = print_time_of_day(within_hour, length % hour, scale);
  return std::copy(within_hour + 2, end, print_uint(out, length / hour));
}

char* print_timestamp(char* out, Int128 ticks, int scale, bool utc) {
  out = print_any_date(out, take_whole_units(ticks, Int128{digits::kPowers[scale]} * 86'400));
  *out++ = 'T';
  out = print_time_of_day(out, static_cast<uint64_t>(ticks), scale);
  *out = 'Z';
  return out + (utc ? 1 : 0);
}

}  // namespace parquetfs::inline value
