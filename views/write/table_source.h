#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "core/exec/row_source.h"
#include "core/scan/scan.h"
#include "views/output/kept_metadata.h"
#include "views/path/selection.h"

namespace parquetfs::views {

/// The rows that `--select` names in anything that mounts, read in parallel.
class TableSource final : public exec::RowSource {
 public:
  /// `select` is a path as in a mount, which may end in columns with no format.
  TableSource(const IoContext& io, const std::vector<std::string>& sources, std::string_view select);
  /// For files that no folder lists, so that `select` has only steps and columns.
  TableSource(const IoContext& io, std::shared_ptr<const table::Snapshot> snapshot, std::string_view select);

  std::span<const Field> fields() const override { return fields_; }
  bool read(const exec::TakeBatch& take) override;
  std::optional<double> progress() const override;

  const IoContext& io() const { return io_; }
  const Selection& selection() const { return selection_; }
  const KeptMetadata& metadata() const { return metadata_; }
  /// The readable columns of the selected files, whether they are selected or not.
  std::vector<Field> table_columns() const;
  uint64_t count() const { return scan_->count(io_); }

 private:
  void bind(const IoContext& io, std::span<const std::string> columns);

  const IoContext io_;
  Selection selection_;
  std::vector<Field> fields_;
  std::optional<scan::Scan> scan_;
  KeptMetadata metadata_;
  std::atomic<size_t> segments_done_ = 0;
};

}  // namespace parquetfs::views
