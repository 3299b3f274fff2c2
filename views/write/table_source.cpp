#include "views/write/table_source.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/base/parallel.h"
#include "core/table/catalog/source_names.h"
#include "core/table/schema/merged_schema.h"
#include "views/output/written_fields.h"
#include "views/path/columns.h"
#include "views/path/names.h"
#include "views/tree/location.h"

namespace parquetfs::views {
namespace {

/// Takes the steps, and returns the columns.
std::vector<std::string> follow_select(std::string_view select, const std::function<bool(std::string_view)>& enter) {
  const std::vector<std::string_view> names = split_path(select);
  size_t entered = 0;
  while (entered < names.size() && enter(names[entered])) ++entered;
  if (entered + 1 < names.size()) not_found("--select: unknown folder or step '{}'", names[entered]);
  if (entered == names.size()) return {std::string(kAllColumns)};
  const std::vector<std::string_view> columns = split(names.back(), ",");
  if (std::ranges::count(columns, "") > 0) not_found("--select: a column's name is missing in '{}'", names.back());
  return {columns.begin(), columns.end()};
}

/// Copies the text that the column only points to. Returns the bytes that it then holds.
size_t keep_text(Column& column) {
  size_t bytes = column.values.size() + sizeof(uint32_t) * (column.indices.size() + column.offsets.size());
  for (Column& child : column.children) bytes += keep_text(child);
  if (column.dictionary || column.type->storage() != Storage::kBytes) return bytes;
  for (std::string_view& text : std::span(column.data<std::string_view>(), column.size)) {
    text = column.arena.copy(text);
    bytes += text.size();
  }
  return bytes;
}

/// What was decoded of a segment before its turn came.
class EarlyBatches {
 public:
  explicit EarlyBatches(std::unique_ptr<exec::BatchReader> reader) : reader_(std::move(reader)) {}

  /// Returns false at the end of the segment.
  bool read_one() {
    const Batch* batch = reader_->next();
    if (batch == nullptr) {
      reader_.reset();
      return false;
    }
    std::vector<uint32_t> all(batch->rows);
    std::iota(all.begin(), all.end(), 0);
    Batch& copy = batches_.emplace_back(Batch{batch->rows, {}, batch->density});
    for (const Column& column : batch->columns) {
      take(column, all, copy.columns.emplace_back());
      bytes_ += keep_text(copy.columns.back());
    }
    return true;
  }

  size_t bytes() const { return bytes_; }

  void deliver(const exec::TakeBatch& take_batch) {
    for (Batch& batch : batches_) take_batch(std::exchange(batch, {}));
    if (!reader_) return;
    while (const Batch* batch = reader_->next()) take_batch(*batch);
  }

 private:
  std::unique_ptr<exec::BatchReader> reader_;
  std::vector<Batch> batches_;
  size_t bytes_ = 0;
};

}  // namespace

TableSource::TableSource(const IoContext& io, const std::vector<std::string>& sources, std::string_view select)
    : io_(io) {
  const std::vector<std::string> paths = table::absolute_sources(sources);
  table::ListingCache listings(io.options(), table::store_of(paths.front(), io.options()), paths);
  listings.require_data(io, sources.front());
  Location location(io, listings);
  const std::vector<std::string> columns =
      follow_select(select, [&](std::string_view name) { return location.enter(name); });
  if (!location.has_table()) {
    refused("{}: is a folder of tables; name one of them, or join them with --select @recursive", sources.front());
  }
  selection_ = location.selection();
  bind(io, columns);
}

TableSource::TableSource(const IoContext& io, std::shared_ptr<const table::Snapshot> snapshot, std::string_view select)
    : io_(io), selection_{std::move(snapshot)} {
  const auto take_step = [&](std::string_view name) {
    if (is_step(name)) selection_.steps.add(name);
    return is_step(name);
  };
  bind(io, follow_select(select, take_step));
}

void TableSource::bind(const IoContext& io, std::span<const std::string> columns) {
  TableQuery bound = selection_.bind(io, columns, Output::kParquet);
  fields_ = prepare_written_fields(bound);
  scan_.emplace(io, bound.snapshot, std::move(bound.query));
  metadata_ = keep_metadata(io, *bound.snapshot, *scan_, fields_, KeepLayout::kYes);
}

bool TableSource::read(const exec::TakeBatch& take) {
  const size_t window = io_.pool().width() + 1;
  const size_t share = io_.budget().share(shares::kBatchesAhead) / window;
  segments_done_ = 0;
  run_ordered(io_.pool(), scan_->segment_count(), window, [&](size_t segment) -> Delivery {
    const auto early = std::make_shared<EarlyBatches>(scan_->open(segment, io_));
    for (bool more = true; more && segments_done_ < segment && early->bytes() < share;) more = early->read_one();
    return [this, &take, early] {
      early->deliver(take);
      ++segments_done_;
      return true;
    };
  });
  return true;
}

std::vector<Field> TableSource::table_columns() const {
  const auto schema = table::merged_schema(io_, *selection_.snapshot, selection_.files());
  std::vector<Field> columns(schema->fields.begin(), schema->fields.end());
  std::erase_if(columns, [](const Field& column) { return find_unreadable(column.type) != nullptr; });
  return columns;
}

std::optional<double> TableSource::progress() const {
  return static_cast<double>(segments_done_) / static_cast<double>(std::max<size_t>(scan_->segment_count(), 1));
}

}  // namespace parquetfs::views
