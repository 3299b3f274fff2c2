#pragma once

#include <endian.h>

#include <deque>
#include <map>

#include "core/parquet/encoding/codec.h"
#include "core/scan/scan.h"
#include "core/table/snapshot.h"
#include "tests/core/table/scratch_tables.h"

namespace parquetfs::scan {

using RowSet = std::set<uint64_t>;
using Rows = std::vector<uint64_t>;

template <typename T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

/// A deletion vector, written from Roaring's format specification: arrays, and bit sets for more than 4096 values.
inline std::string vector_of(const RowSet& rows) {
  std::map<uint16_t, std::vector<uint16_t>> containers;
  for (const uint64_t row : rows) containers[static_cast<uint16_t>(row >> 16)].push_back(static_cast<uint16_t>(row));
  std::string headers;
  std::string offsets;
  std::string bodies;
  for (const auto& [key, values] : containers) {
    headers += bytes_of(key) + bytes_of(static_cast<uint16_t>(values.size() - 1));
    offsets += bytes_of(static_cast<uint32_t>(8 + 8 * containers.size() + bodies.size()));
    std::string array;
    std::array<uint8_t, 8192> bits{};
    for (const uint16_t value : values) {
      array += bytes_of(value);
      bits[value / 8] |= 1 << value % 8;
    }
    bodies += values.size() > 4096 ? bytes_of(bits) : array;
  }
  return "\xD1\xD3\x39\x64" + bytes_of(uint64_t{1}) + bytes_of(0) + bytes_of(12346) +
         bytes_of(static_cast<uint32_t>(containers.size())) + headers + offsets + bodies;
}

/// Snapshots of the file that tests/data/make_deletes.py writes, with deletes and defaults of a test's choosing.
class DeletingTable : public table::ScratchTables {
 protected:
  static constexpr uint64_t kRows = 10'000;

  static Field nested(std::string name, Kind kind, int32_t id, std::vector<Field> children) {
    return {std::move(name), {.kind = kind, .children = std::move(children)}, id};
  }
  static ColumnRef ref(Field root, std::vector<ColumnRef::Access> path = {}) {
    return {.root = std::move(root), .path = std::move(path)};
  }
  static ColumnRef row_number() {
    return {.origin = ColumnRef::Origin::kRowNumber, .root = {"@row", Type::integer(64)}};
  }
  static Filter where(const ColumnRef& column, Operator op, const table::Strings& operands = {}) {
    return {{{column, Predicate(column.type(), op, operands)}}};
  }
  static Rows rows_where(const std::function<bool(uint64_t)>& wanted, uint64_t count = kRows) {
    Rows rows;
    for (uint64_t row = 0; row < count; ++row) {
      if (wanted(row)) rows.push_back(row);
    }
    return rows;
  }

  std::shared_ptr<table::Snapshot> table(const std::vector<table::Deletes>& deletes_by_file) {
    auto snapshot = std::make_shared<table::Snapshot>(
        table::Snapshot{.store = store_, .version = next_name(), .matching = matching_, .lifetime = store_});
    for (const table::Deletes& deletes : deletes_by_file) {
      snapshot->add_file(io_.budget(), *store_->stat(io_, data_), "", {}, std::make_shared<table::Deletes>(deletes));
    }
    return snapshot;
  }

  table::DeletionVector stored_vector(const std::string& bytes) {
    const std::string name = next_name();
    const auto size = static_cast<uint32_t>(bytes.size());
    write(name, "\1" + bytes_of(htobe32(size)) + bytes + bytes_of(htobe32(parquet::page_checksum(bytes))));
    return {.path = path(name), .offset = 1, .size = size};
  }

  /// The files of a new series, from `first` on.
  table::DeleteFiles series_of(const table::Strings& paths, std::vector<Field> equal_on, size_t first = 0) {
    table::DeleteSeries& series = series_.emplace_back(table::DeleteSeries{.equal_on = std::move(equal_on)});
    series.name = series.version = series_.size();
    for (const std::string& file : paths) {
      delete_files_.add_file(io_.budget(), *store_->stat(io_, file));
      series.files.push_back(delete_files_.files.back());
      series.lifetimes.emplace_back(store_);
    }
    return {&series, first};
  }

  std::string written(const std::vector<table::TinyColumn>& columns) {
    const std::string name = next_name();
    put(name, columns);
    return path(name);
  }

  table::DeleteFiles delete_file(const std::vector<table::TinyColumn>& columns, std::vector<Field> equal_on) {
    return series_of({written(columns)}, std::move(equal_on));
  }

  /// Calls `take` with each row's batch and slot.
  static void scan_rows(const IoContext& io, const Scan& scan, const std::function<void(const Batch&, size_t)>& take) {
    for (size_t segment = 0; segment < scan.segment_count(); ++segment) {
      const std::unique_ptr<exec::BatchReader> reader = scan.open(segment, io);
      while (const Batch* batch = reader->next()) {
        for (size_t i = 0; i < batch->rows; ++i) take(*batch, i);
      }
    }
  }

  /// The `@row` of each row of the answer, which `id`, the count, and a scan without skipping must agree with.
  Rows answer(const std::shared_ptr<table::Snapshot>& snapshot, const std::vector<Filter>& filters = {},
              Limit limit = {}) {
    const Query query{{row_number(), ref(id_)}, filters, limit};
    const Scan scan(io_, snapshot, query);
    Rows rows;
    Rows ids;
    Rows unskipped;
    scan_rows(io_, scan, [&](const Batch& batch, size_t i) {
      rows.push_back(batch.columns[0].at<uint64_t>(i));
      ids.push_back(batch.columns[1].at<uint64_t>(i));
    });
    scan_rows(IoContext(unskipping_), Scan(IoContext(unskipping_), snapshot, query),
              [&](const Batch& batch, size_t i) { unskipped.push_back(batch.columns[1].at<uint64_t>(i)); });
    EXPECT_EQ(ids, rows);
    EXPECT_EQ(unskipped, rows);
    EXPECT_EQ(scan.count(io_), rows.size());
    return rows;
  }

  const Field id_{"id", Type::integer(64), 1};  ///< Wider than it is stored.
  const Field word_{"word", Type::of(Kind::kString), 2};
  const Field zip_{"zip", Type::integer(32), 5};
  const Field added_{"added", Type::integer(32), 20};  ///< In no data file.
  std::string data_ = TEST_DATA "/deletes/data.parquet";
  /// With names for the files that tests write, which have no ids.
  parquet::Matching matching_{.by = parquet::Matching::By::kId,
                              .stored_names = {{1, {"id"}}, {2, {"word"}}, {20, {"added"}}}};
  Runtime runtime_{{.threads = 2}};
  IoContext io_{runtime_};
  Runtime unskipping_{{.threads = 2, .skipping = false}};

 private:
  std::string next_name() { return "made-" + std::to_string(names_++); }

  int names_ = 0;
  table::Snapshot delete_files_;
  std::deque<table::DeleteSeries> series_;
};

}  // namespace parquetfs::scan
