#pragma once

#include <span>

#include "views/output/text/spelling.h"

// Vector kernels that add up the sizes of up to kMostSlots numbers without making their digits. spelled_size() is their
// scalar twin. Call them only when vectors_supported().

namespace parquetfs::views::format {

uint64_t total_size(const IntSpelling& spelling, std::span<const int64_t> values);
uint64_t total_size(const DecimalSpelling<int64_t>& spelling, std::span<const int64_t> values);
uint64_t total_size(const FloatSpelling& spelling, std::span<const double> values);

}  // namespace parquetfs::views::format
