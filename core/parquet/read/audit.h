#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/value/column.h"

namespace parquetfs::parquet {

/// What the slots of a scalar column, from `first` on, hold that the bounds rule out: "a null", "the value 7".
std::optional<std::string> find_outside(const Bounds& bounds, const Column& column, size_t first = 0);

/// The statistics of one column chunk on which a scan has passed over rows, here or elsewhere in the file. Whatever is
/// decoded of the chunk is held against them. Safe from any thread once they are set.
class StatisticsAudit {
 public:
  void rely_on_chunk(Bounds bounds) { chunk_ = std::move(bounds); }
  void rely_on_pages(std::vector<Bounds> bounds) { pages_ = std::move(bounds); }

  /// Whether no entry lies outside the chunk's bounds. One that does proves nothing, since no row need use it.
  bool covers(const Dictionary& dictionary) const;
  /// Throws, naming --no-skipping, if the slots from `first` on contradict the statistics. All are from that page.
  void check(size_t page, const Column& column, size_t first) const;

 private:
  std::optional<Bounds> chunk_;
  std::vector<Bounds> pages_;
};

}  // namespace parquetfs::parquet
