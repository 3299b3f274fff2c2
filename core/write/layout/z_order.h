#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/parallel.h"
#include "core/exec/sort/record.h"
#include "core/exec/sort/sorter.h"
#include "core/value/column.h"

namespace parquetfs::write {

/// Puts records on a Z-order curve through the ranks of their values, which spread evenly whatever the values are.
/// Ranks come from a sample of all the rows, so the records wait on disk until the last has been seen.
class ZOrder {
 public:
  /// Appends one coordinate to a key. A record's key must be one for each dimension and then its partition's key.
  static void append_coordinate(const Column& column, size_t slot, Buffer& out);

  ZOrder(ThreadPool& pool, size_t dimensions, std::string spill_folder);

  void add(std::string_view block);
  /// Gives the records in the order in which they came, with keys that order by partition and then along the curve.
  void finish(const exec::TakeBlock& take);

 private:
  struct Sampled {
    uint64_t lot;  ///< Drawn from the row's number alone. The sample is the rows whose lots are lowest.
    std::string key;
  };

  void sample(std::string_view key);

  ThreadPool& pool_;
  size_t dimensions_;
  exec::SpillFile waiting_;
  std::vector<uint64_t> block_starts_;
  uint64_t rows_ = 0;

  std::vector<Sampled> sample_;
  size_t sample_size_ = 0;
  uint64_t highest_lot_ = UINT64_MAX;
};

}  // namespace parquetfs::write
