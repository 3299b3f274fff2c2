#include "core/parquet/write/page_bounds.h"

#include <bit>
#include <cmath>
#include <limits>

#include "core/base/text.h"

namespace parquetfs::parquet {
namespace {

/// The bytes in the character that `value` starts with, or 1 for binary.
size_t unit_size(std::string_view value, bool is_text) { return is_text ? first_sequence(value).size : 1; }

/// A greater byte, or a greater character that differs only in its last byte, if there is one.
std::optional<std::string> raised(std::string_view unit, bool is_text) {
  std::string next(unit);
  if (next.back() == '\xFF') return std::nullopt;
  ++next.back();
  if (is_text && first_sequence(unit).valid && !first_sequence(next).valid) return std::nullopt;
  return next;
}

}  // namespace

WrittenBound short_lower_bound(std::string_view value, bool is_text) {
  if (value.size() <= kLongestBound) return {std::string(value)};
  size_t size = 0;
  for (size_t next = 0; next <= kLongestBound; next += unit_size(value.substr(next), is_text)) size = next;
  return {std::string(value.substr(0, size)), false};
}

std::optional<WrittenBound> short_upper_bound(std::string_view value, bool is_text) {
  WrittenBound bound = short_lower_bound(value, is_text);
  if (bound.is_exact) return bound;
  size_t kept = 0;
  std::string last;
  for (size_t at = 0; at < bound.bytes.size();) {
    const std::string_view unit = value.substr(at, unit_size(value.substr(at), is_text));
    if (std::optional<std::string> next = raised(unit, is_text)) {
      kept = at;
      last = *std::move(next);
    }
    at += unit.size();
  }
  if (last.empty()) return std::nullopt;
  bound.bytes.replace(kept, std::string::npos, last);
  return bound;
}

namespace {

using Places = std::optional<std::span<const uint32_t>>;

template <typename T, typename Visit>
void visit_values(const ValueList<T>& values, Places places, Visit visit) {
  if (places) {
    for (const uint32_t place : *places) visit(values[place]);
  } else {
    for (size_t place = 0; place < values.size(); ++place) visit(values[place]);
  }
}

template <typename Number>
PageBound number_bound(const LeafPlan& leaf, Number number) {
  const auto word = std::bit_cast<Word>(number);
  Buffer plain;
  append_plain_words(leaf, {&word, 1}, plain);
  using Wide = std::conditional_t<std::is_integral_v<Number>, Int128, double>;
  return {Wide{number}, {std::string(view_of(plain))}};
}

template <typename Number>
PageBounds number_bounds(const LeafPlan& leaf, const ValueList<Word>& values, Places places) {
  using Limits = std::numeric_limits<Number>;
  Number least = Limits::has_infinity ? Limits::infinity() : Limits::max();
  Number greatest = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  PageBounds bounds;
  visit_values(values, places, [&](Word word) {
    const auto number = std::bit_cast<Number>(word);
    least = std::min(least, number);  // Both keep their first argument against a NaN.
    greatest = std::max(greatest, number);
    if constexpr (Limits::has_quiet_NaN) bounds.nans += std::isnan(number) ? 1 : 0;
  });
  if (least > greatest) return bounds;
  if constexpr (std::is_floating_point_v<Number>) {
    if (least == 0) least = -0.0;
    if (greatest == 0) greatest = 0.0;
  }
  bounds.ends = {number_bound(leaf, least), number_bound(leaf, greatest)};
  return bounds;
}

/// Bytes with a key that settles most comparisons.
struct KeyedBytes {
  uint64_t key;
  std::string_view bytes;

  bool operator<(const KeyedBytes& other) const { return key != other.key ? key < other.key : bytes < other.bytes; }
};

}  // namespace

PageBounds page_bounds(const LeafPlan& leaf, const ValueList<Word>& values, Places places) {
  if (!leaf.has_order) return {};
  if (leaf.type->kind == Kind::kFloat) return number_bounds<double>(leaf, values, places);
  if (leaf.type->is_uint64()) return number_bounds<uint64_t>(leaf, values, places);
  return number_bounds<int64_t>(leaf, values, places);
}

PageBounds page_bounds(const LeafPlan& leaf, const ValueList<std::string_view>& values, Places places) {
  if (!leaf.has_order || (places ? places->size() : values.size()) == 0) return {};
  // Decimals of one width are in the order of their bytes once the sign is flipped.
  const uint64_t sign = leaf.type->kind == Kind::kDecimal ? uint64_t{1} << 63 : 0;
  const auto keyed = [&](std::string_view bytes) {
    return KeyedBytes{__builtin_bswap64(leading_bytes(bytes)) ^ sign, bytes};
  };
  KeyedBytes least = keyed(values[places ? places->front() : 0]);
  KeyedBytes greatest = least;
  visit_values(values, places, [&](std::string_view bytes) {
    const KeyedBytes value = keyed(bytes);
    if (value < least) least = value;
    if (greatest < value) greatest = value;
  });

  const auto bound = [](const WrittenBound& written) { return PageBound{written.bytes, written}; };
  if (leaf.width > 0) return {{{bound({std::string(least.bytes)}), bound({std::string(greatest.bytes)})}}};
  const bool is_text = leaf.type->kind == Kind::kString;
  const std::optional<WrittenBound> upper = short_upper_bound(greatest.bytes, is_text);
  if (!upper) return {};
  return {{{bound(short_lower_bound(least.bytes, is_text)), bound(*upper)}}};
}

bool is_below(const LeafPlan& leaf, const PageBound& a, const PageBound& b) {
  if (leaf.type->kind == Kind::kDecimal && leaf.physical == Physical::kFixedLenByteArray) {
    return std::is_lt(compare_signed_bytes(a.written.bytes, b.written.bytes));
  }
  return a.value < b.value;
}

}  // namespace parquetfs::parquet
