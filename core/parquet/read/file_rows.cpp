#include "core/parquet/read/file_rows.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/parquet/fetch/range_reader.h"
#include "core/parquet/read/column_reader.h"

namespace parquetfs::parquet {
namespace {

constexpr uint64_t kRowsAtATime = 2048;

std::vector<uint32_t> leaves_behind(std::span<const Binding> bindings) {
  std::vector<uint32_t> leaves;
  for (const Binding& binding : bindings) binding.collect_leaves(leaves);
  std::ranges::sort(leaves);
  leaves.erase(std::unique(leaves.begin(), leaves.end()), leaves.end());
  return leaves;
}

void read_batches(std::span<const Field> wanted, std::span<const Binding> bindings, const RowGroupPages& pages,
                  RangeReader& reader, const TakeRows& take_rows) {
  const RowGroup& group = pages.row_group();
  std::vector<std::optional<ColumnReader>> columns(bindings.size());
  Batch batch{.columns = std::vector<Column>(bindings.size())};
  for (uint64_t row = 0; row < group.rows; row += batch.rows) {
    reader.io().check_stop();
    batch.rows = std::min(kRowsAtATime, group.rows - row);
    for (size_t i = 0; i < columns.size(); ++i) {
      try {
        if (!columns[i]) columns[i].emplace(bindings[i], pages, reader, RowRange{0, group.rows});
        columns[i]->read({row, batch.rows}, batch.columns[i]);
      } catch (Error& error) {
        throw error.in_column(wanted[i].name);
      }
    }
    reader.check_unchanged();
    take_rows(batch, group.first_row + row);
  }
}

}  // namespace

void read_group_rows(const IoContext& io, const FileRowGroup& group, std::span<const Field> wanted,
                     const Matching& matching, const TakeRows& take_rows) {
  if (group.footer->row_groups[group.number].rows == 0) return;
  Binder binder(*group.footer->schema, matching);
  std::vector<Binding> bindings;
  for (const Field& field : wanted) bindings.push_back(binder.bind(field));
  const std::vector<uint32_t> leaves = leaves_behind(bindings);
  RangeReader reader(io, group.store, group.file, *group.footer);
  const RowGroupPages pages(group.footer, group.number, leaves, {io.budget()});
  const RowRange rows{0, pages.row_group().rows};
  reader.start_blocks(BlockLimits::for_columns(io, leaves.size()));
  pages.expect(reader, leaves, {&rows, 1});
  pages.fetch(reader, leaves, rows);
  pages.prefetch(reader, leaves);
  read_batches(wanted, bindings, pages, reader, take_rows);
}

void read_file_rows(const IoContext& io, io::Store& store, const io::FileInfo& file, std::span<const Field> wanted,
                    const Matching& matching, const TakeRows& take_rows) {
  try {
    const std::shared_ptr<const Footer> footer = load_footer(io, store, file);
    for (size_t number = 0; number < footer->row_groups.size(); ++number) {
      read_group_rows(io, {store, file, footer, number}, wanted, matching, take_rows);
    }
  } catch (Error& error) {
    throw error.in_file(file.path);
  }
}

}  // namespace parquetfs::parquet
