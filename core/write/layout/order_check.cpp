#include "core/write/layout/order_check.h"

#include "core/base/error.h"
#include "core/exec/sort/record.h"
#include "core/write/layout/record_packer.h"

namespace parquetfs::write {

bool OrderCheck::read(const exec::TakeBatch& take) {
  last_keys_.clear();
  try {
    return source_.read([&](const Batch& batch) {
      has_failed_ = !follows(batch);
      if (has_failed_) fail(Fault::kCancelled, "the rows are not in order");
      take(batch);
    });
  } catch (const Error&) {
    if (!has_failed_) throw;
    return false;
  }
}

bool OrderCheck::follows(const Batch& batch) {
  Buffer partition;
  Buffer key;
  auto last = last_keys_.end();
  for (size_t row = 0; row < batch.rows; ++row) {
    partition.clear();
    key.clear();
    for (const size_t place : layout_.partition_by) exec::append_partition_key(batch.columns[place], row, partition);
    for (const auto& [route, descending, nulls_first] : layout_.file.sorted_by) {
      exec::append_sort_key(routed_column(batch, route), row, descending, key, nulls_first);
    }
    if (last == last_keys_.end() || last->first != view_of(partition)) {
      last = last_keys_.try_emplace(std::string(view_of(partition))).first;
    }
    if (view_of(key) < last->second) return false;
    last->second = view_of(key);
  }
  return true;
}

}  // namespace parquetfs::write
