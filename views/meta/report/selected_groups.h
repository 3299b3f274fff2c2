#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/base/error.h"
#include "core/base/runtime.h"
#include "core/parquet/meta/footer.h"
#include "views/path/selection.h"

namespace parquetfs::views {

struct SelectedFile {
  const table::DataFile* file = nullptr;
  std::vector<size_t> row_groups;
  std::optional<Error> failure;  ///< Why its footer cannot be read, in which case it has no row groups.
};

/// The files and row groups that skipping leaves of a path: what most of `.meta/` describes.
struct SelectedGroups {
  std::shared_ptr<const table::Snapshot> snapshot;
  std::vector<SelectedFile> files;

  /// From the cache, mostly. For a file without a failure.
  std::shared_ptr<const parquet::Footer> footer(const IoContext& io, const SelectedFile& file) const;
  /// Whether their stored rows may include some that the table has deleted.
  bool has_deletes() const;
};

/// Reads footers and, under filters, dictionaries and indexes. An unreadable footer fails it only if rows are filtered.
std::shared_ptr<const SelectedGroups> select_groups(const IoContext& io, const Selection& selection);

}  // namespace parquetfs::views
