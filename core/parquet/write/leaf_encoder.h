#pragma once

#include <cstdint>
#include <memory>

#include "core/parquet/write/chunk_builder.h"

namespace parquetfs::parquet {

/// Makes the chunk of one leaf in one row group: cuts its rows into pages, and chooses their encoding.
class LeafEncoder {
 public:
  virtual ~LeafEncoder() = default;

  virtual void add(const Batch& batch, size_t first, size_t count) = 0;
  virtual EncodedChunk finish() = 0;
  virtual uint64_t bytes_held() const = 0;
};

std::unique_ptr<LeafEncoder> make_leaf_encoder(const WriterPlan& plan, const LeafPlan& leaf);

}  // namespace parquetfs::parquet
