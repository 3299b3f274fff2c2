#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace parquetfs::table::iceberg {

// Compressed metadata, which unlike a Parquet page does not come with its size.

/// The most bytes of one file of metadata, stored or expanded.
inline constexpr size_t kMaxMetadataBytes = size_t{1} << 30;

/// The bytes themselves, unless they are gzip.
std::string expand_if_gzip(std::string bytes);

/// `codec` is as an Avro header names it. Throws if the block expands to more than `limit` bytes.
std::string expand_avro_block(std::string_view codec, std::string_view block, size_t limit);

}  // namespace parquetfs::table::iceberg
