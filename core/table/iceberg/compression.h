#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/memory.h"

struct libdeflate_decompressor;
struct ZSTD_DCtx_s;

namespace parquetfs::table::iceberg {

// Compressed metadata, which unlike a Parquet page does not come with its size.

/// The most bytes of one file of metadata, stored or expanded.
inline constexpr size_t kMaxMetadataBytes = size_t{1} << 30;

/// The bytes themselves, unless they are gzip.
std::string expand_if_gzip(std::string bytes);

/// Expands the blocks of an Avro file, of which some writers make one for each record.
class BlockExpander {
 public:
  /// `codec` is as an Avro header names it. The result lasts until the next call, and no longer than `block`. Throws if
  /// it would have more than `limit` bytes.
  std::string_view expand(std::string_view codec, std::string_view block, size_t limit);

 private:
  Buffer room_;
  std::shared_ptr<libdeflate_decompressor> inflater_;
  std::shared_ptr<ZSTD_DCtx_s> zstandard_;
};

}  // namespace parquetfs::table::iceberg
