#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/base/memory.h"
#include "core/base/mutex.h"
#include "core/table/iceberg/manifest.h"

namespace parquetfs::table::iceberg {

using Manifests = std::vector<std::shared_ptr<const Manifest>>;

/// An entry of one of some Manifests.
struct EntryRef {
  uint32_t manifest = 0;
  uint32_t entry = 0;
};

/// Files of the same name go by their sequence numbers and manifests, so that the order depends on nothing else.
void sort_by_name(const Manifests& manifests, std::span<EntryRef> files);

/// Remembers the order of a table's data files. Sorting them takes far longer than the rest of a refresh, and merging a
/// commit's files into them does not. It keeps no manifest alive. Safe from any thread.
class NameOrder {
 public:
  /// All the data files of these manifests, as sort_by_name() orders them.
  Array<EntryRef> files_of(const Manifests& manifests);

 private:
  Manifests forget_dropped() REQUIRES(mutex_);
  void merge(const Manifests& known, Array<EntryRef> added) REQUIRES(mutex_);

  Mutex mutex_;
  std::vector<std::weak_ptr<const Manifest>> manifests_ GUARDED_BY(mutex_);
  Array<EntryRef> files_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::table::iceberg
