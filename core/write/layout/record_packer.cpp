#include "core/write/layout/record_packer.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/exec/sort/record.h"
#include "core/write/layout/z_order.h"

namespace parquetfs::write {

const Column& routed_column(const Batch& batch, const parquet::FieldRoute& route) {
  const Column* column = &batch.columns[route.front()];
  for (const size_t child : std::span(route).subspan(1)) column = &column->children[child];
  return *column;
}

RecordPacker::RecordPacker(const IoContext& io, const Layout& layout, const ColumnSplit& split)
    : pool_(io.pool()),
      layout_(layout),
      split_(split),
      block_size_(std::clamp<size_t>(io.budget().share(shares::kPackedRecords) / pool_.width(), size_t{16} << 10,
                                     size_t{256} << 10)) {}

void RecordPacker::pack(const Batch& batch, const exec::TakeBlock& take) {
  if (batch.rows == 0) return;
  const size_t step = rows_per_job_;
  size_t packed_size = 0;
  run_ordered(pool_, (batch.rows + step - 1) / step, pool_.width() + 1, [&](size_t job) -> Delivery {
    const size_t end = std::min(batch.rows, (job + 1) * step);
    auto block = std::make_shared<Buffer>();
    const size_t stopped_at = fill_block(batch, job * step, end, *block);
    return [&, block, stopped_at, end] {
      for (size_t row = stopped_at; !block->empty(); row = fill_block(batch, row, end, *block)) {
        packed_size += block->size();
        take(view_of(*block));
      }
      return true;
    };
  });
  rows_per_job_ = block_size_ * 3 / 4 / (packed_size / batch.rows) + 1;
}

size_t RecordPacker::fill_block(const Batch& batch, size_t first, size_t end, Buffer& block) const {
  size_t row = first;
  const auto append_key = [&] {
    for (const parquet::FieldRoute& route : layout_.zorder_by)
      ZOrder::append_coordinate(routed_column(batch, route), row, block);
    for (const size_t place : layout_.partition_by) exec::append_partition_key(batch.columns[place], row, block);
    for (const auto& [route, descending, nulls_first] : layout_.file.sorted_by) {
      exec::append_sort_key(routed_column(batch, route), row, descending, block, nulls_first);
    }
  };
  const auto append_values = [&] {
    for (const size_t place : split_.stored) exec::pack_value(batch.columns[place], row, block);
    for (const size_t place : layout_.partition_by) exec::pack_value(batch.columns[place], row, block);
  };
  block.clear();
  block.reserve(block_size_);
  for (; row < end && block.size() < block_size_; ++row) exec::append_record(block, append_key, append_values);
  return row;
}

}  // namespace parquetfs::write
