#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string_view>

#include "core/parquet/write/file_tail.h"
#include "core/parquet/write/shredder.h"
#include "core/value/value.h"

namespace parquetfs::parquet {

// Bounds for values that may be too long for a footer. The bounds of valid UTF-8 text are valid UTF-8.

inline constexpr size_t kLongestBound = 128;

WrittenBound short_lower_bound(std::string_view value, bool is_text);

/// Empty if the value is long and starts with nothing but the greatest byte or character.
std::optional<WrittenBound> short_upper_bound(std::string_view value, bool is_text);

struct PageBound {
  Value value;  ///< For ordering. A decimal in bytes stays in bytes.
  WrittenBound written;
};

/// Has no ends if the page has no value but NaN, if its type has no order, or if no short text is above its values.
struct PageBounds {
  struct Ends {
    PageBound min, max;
  };
  std::optional<Ends> ends;
  uint64_t nans = 0;
};

/// The bounds of the values at `places`, or of all the values.
PageBounds page_bounds(const LeafPlan& leaf, const ValueList<Word>& values,
                       std::optional<std::span<const uint32_t>> places);
PageBounds page_bounds(const LeafPlan& leaf, const ValueList<std::string_view>& values,
                       std::optional<std::span<const uint32_t>> places);

bool is_below(const LeafPlan& leaf, const PageBound& a, const PageBound& b);

}  // namespace parquetfs::parquet
