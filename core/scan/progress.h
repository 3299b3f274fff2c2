#pragma once

#include <atomic>
#include <cstdint>

namespace parquetfs::scan {

/// How far a run's latest scan has come, for people to watch. It is one of Runtime::shared().
struct ScanProgress {
  std::atomic<uint64_t> planned_rows = 0;
  /// In finished slices, whether they matched or not. Rows that are read twice count twice.
  std::atomic<uint64_t> read_rows = 0;
};

}  // namespace parquetfs::scan
