#include "core/write/layout/table_writer.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/base/parallel.h"
#include "core/exec/sort/record.h"
#include "core/exec/sort/sorter.h"
#include "core/parquet/write/file_writer.h"
#include "core/write/layout/partitioning.h"
#include "core/write/layout/record_packer.h"
#include "core/write/layout/z_order.h"

namespace parquetfs::write {
namespace {

struct FileLimits {
  uint64_t size = 0;  ///< A target.
  uint64_t rows = 0;  ///< Exact.
};

/// Writes rows to one file after another. Where a file ends does not depend on how they are cut into batches.
class FileSeries {
 public:
  FileSeries(ThreadPool& pool, std::span<const Field> fields, parquet::FileOptions options, FileLimits limits,
             Output& output);

  /// Later rows go to this folder.
  void move_to(std::string partition);
  void add(const Batch& batch);
  void close_file();
  void write_empty_file();

  uint64_t rows() const { return rows_; }

 private:
  /// Estimates a file's size, at rows whose numbers are fixed, as if its open row group were like the complete ones.
  struct SizeGauge {
    uint64_t look(const parquet::FileWriter& writer);

    uint64_t next_look = 1;
    uint64_t known_size = 0;
    uint64_t known_rows = 1;
  };

  void open_file();

  ThreadPool& pool_;
  std::span<const Field> fields_;
  parquet::FileOptions options_;
  FileLimits limits_;
  Output& output_;

  std::string partition_;
  std::unique_ptr<OutputFile> file_;
  std::optional<parquet::FileWriter> writer_;
  SizeGauge gauge_;
  uint64_t rows_ = 0;
};

FileSeries::FileSeries(ThreadPool& pool, std::span<const Field> fields, parquet::FileOptions options, FileLimits limits,
                       Output& output)
    : pool_(pool), fields_(fields), options_(std::move(options)), limits_(limits), output_(output) {
  // A first row group shows how many rows will fill the file.
  options_.row_group_size = std::min(options_.row_group_size, limits_.size - limits_.size / 3);
}

void FileSeries::move_to(std::string partition) {
  close_file();
  partition_ = std::move(partition);
}

void FileSeries::add(const Batch& batch) {
  for (size_t first = 0; first < batch.rows;) {
    if (!writer_) open_file();
    const size_t count = std::min(batch.rows - first, std::min(gauge_.next_look, limits_.rows) - writer_->rows());
    writer_->add(batch, first, count);
    first += count;
    const uint64_t rows = writer_->rows();
    if (rows == limits_.rows || (rows == gauge_.next_look && gauge_.look(*writer_) >= limits_.size)) close_file();
  }
  rows_ += batch.rows;
}

uint64_t FileSeries::SizeGauge::look(const parquet::FileWriter& writer) {
  next_look += std::clamp<uint64_t>(writer.rows() / 16, 16, uint64_t{1} << 16);
  if (writer.bytes_written() != known_size) {
    known_size = writer.bytes_written();
    known_rows = writer.rows();
  }
  return static_cast<uint64_t>(UInt128{known_size} * writer.rows() / known_rows);
}

void FileSeries::open_file() {
  gauge_ = {};
  file_ = output_.create(partition_);
  writer_.emplace(pool_, std::vector(fields_.begin(), fields_.end()), options_,
                  [this](std::string_view bytes) { file_->write(bytes); });
}

void FileSeries::close_file() {
  if (!writer_) return;
  writer_->finish();
  writer_.reset();
  file_->close();
  file_.reset();
}

void FileSeries::write_empty_file() {
  open_file();
  close_file();
}

/// Turns sorted records back into batches, and writes each partition's to its folder.
class RecordWriter {
 public:
  RecordWriter(ThreadPool& pool, const ColumnSplit& split, FileSeries& files);

  void write(std::span<const exec::Record> records);

 private:
  void enter_partition_of(exec::Record record);
  void write_in_partition(std::span<const exec::Record> records);

  ThreadPool& pool_;
  const ColumnSplit& split_;
  FileSeries& files_;
  Buffer partition_key_;  ///< The keys of the current partition start with this. Empty before the first.
};

Batch unpack_records(std::span<const Field> fields, std::span<const exec::Record> records) {
  Batch batch{records.size(), std::vector<Column>(fields.size())};
  for (size_t i = 0; i < fields.size(); ++i) {
    Column& column = batch.columns[i];
    column.reset(fields[i].type);
    column.valid.reserve(batch.rows);
    if (!column.type->is_nested()) column.values.reserve(batch.rows * width_of(column.type->storage()));
  }
  // Few enough records that they stay in the processor's cache from one column to the next.
  std::array<const char*, 128> cursors{};
  while (!records.empty()) {
    const size_t count = std::min(cursors.size(), records.size());
    for (size_t i = 0; i < count; ++i) records[i].prefetch();
    for (size_t i = 0; i < count; ++i) cursors[i] = records[i].values().data();
    for (Column& column : batch.columns) exec::unpack_values({cursors.data(), count}, column);
    records = records.subspan(count);
  }
  for (Column& column : batch.columns) exec::finish_unpacking(column);
  return batch;
}

Column unpack_one(const Field& field, const char*& cursor) {
  Column column;
  column.reset(field.type);
  exec::unpack_values({&cursor, 1}, column);
  return column;
}

RecordWriter::RecordWriter(ThreadPool& pool, const ColumnSplit& split, FileSeries& files)
    : pool_(pool), split_(split), files_(files) {}

void RecordWriter::write(std::span<const exec::Record> records) {
  if (split_.partition_fields.empty()) return write_in_partition(records);
  const auto belongs = [&](exec::Record record) { return record.key().starts_with(view_of(partition_key_)); };
  while (!records.empty()) {
    if (partition_key_.empty() || !belongs(records.front())) enter_partition_of(records.front());
    const auto end = std::ranges::partition_point(records, belongs);
    write_in_partition({records.begin(), end});
    records = {end, records.end()};
  }
}

void RecordWriter::enter_partition_of(exec::Record record) {
  const char* cursor = record.values().data();
  for (const Field& field : split_.stored_fields) unpack_one(field, cursor);
  partition_key_.clear();
  std::string folder;
  for (const Field& field : split_.partition_fields) {
    const Column column = unpack_one(field, cursor);
    exec::append_partition_key(column, 0, partition_key_);
    folder += partition_folder(field, value_at(column, 0));
  }
  files_.move_to(std::move(folder));
}

/// The next batch is unpacked while one is written.
void RecordWriter::write_in_partition(std::span<const exec::Record> records) {
  constexpr size_t kBatchRows = 8192;
  run_ordered(pool_, (records.size() + kBatchRows - 1) / kBatchRows, pool_.width() + 1, [&](size_t job) -> Delivery {
    const auto rest = records.subspan(job * kBatchRows);
    const auto some = rest.first(std::min(rest.size(), kBatchRows));
    return [this, batch = std::make_shared<Batch>(unpack_records(split_.stored_fields, some))] {
      files_.add(*batch);
      return true;
    };
  });
}

/// Partitioning is a sort too, by the partition columns first, so one file is open however many values they have.
bool write_reordered(const IoContext& io, exec::RowSource& source, const Layout& layout, const ColumnSplit& split,
                     const std::string& spill_folder, FileSeries& files) {
  RecordPacker packer(io, layout, split);
  const auto read_into = [&](const exec::TakeBlock& take) {
    return source.read([&](const Batch& batch) { packer.pack(batch, take); });
  };
  // The other half is first the source's, and then the row group's.
  exec::Sorter sorter(io.pool(), io.budget().share(shares::kSort), spill_folder);
  const exec::TakeBlock sort = [&](std::string_view block) { sorter.add(block); };
  if (layout.zorder_by.empty()) {
    if (!read_into(sort)) return false;
  } else {
    ZOrder curve(io.pool(), layout.zorder_by.size(), spill_folder);
    if (!read_into([&](std::string_view block) { curve.add(block); })) return false;
    curve.finish(sort);
  }
  io.runtime().caches().clear();
  RecordWriter writer(io.pool(), split, files);
  sorter.finish([&](std::span<const exec::Record> records) { writer.write(records); });
  return true;
}

}  // namespace

std::optional<uint64_t> write_table(const IoContext& io, exec::RowSource& source, const Layout& layout,
                                    Output& output) {
  // The source's own change when it widens them.
  const std::vector<Field> fields(source.fields().begin(), source.fields().end());
  const ColumnSplit split(fields, layout);
  const FileLimits limits{layout.file_size, layout.file_rows};
  FileSeries files(io.pool(), split.stored_fields, split.file, limits, output);

  const bool is_whole = layout.keeps_order() ? source.read([&](const Batch& batch) { files.add(batch); })
                                             : write_reordered(io, source, layout, split, output.spill_folder(), files);
  if (!is_whole) return std::nullopt;
  files.close_file();
  // With no folder to name them, the partition columns stay in this file.
  if (files.rows() == 0) FileSeries(io.pool(), fields, layout.file, limits, output).write_empty_file();
  return files.rows();
}

}  // namespace parquetfs::write
