#pragma once

#include <deque>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "core/base/error.h"
#include "core/base/runtime.h"
#include "core/parquet/meta/footer.h"
#include "core/table/footer_cursor.h"
#include "views/path/selection.h"

namespace parquetfs::views {

/// It points into its SelectedGroups.
struct SelectedFile {
  const table::DataFile* file = nullptr;
  std::span<const uint32_t> row_groups;
  const parquet::FileSchema* schema = nullptr;  ///< Null if there is a failure.
  const Error* failure = nullptr;               ///< Why its footer cannot be read, in which case it has no row groups.
};

/// The files and row groups that skipping leaves of a path: what most of `.meta/` describes. It holds no footer.
struct SelectedGroups {
  explicit SelectedGroups(MemoryBudget& budget) : held(budget) {}

  std::shared_ptr<const table::Snapshot> snapshot;
  std::vector<SelectedFile> files;

  // What the files point to.
  std::vector<uint32_t> numbers;
  std::set<std::shared_ptr<const parquet::FileSchema>> schemas;
  std::deque<Error> failures;
  Reservation held;

  /// For a file without a failure.
  std::shared_ptr<const parquet::Footer> footer(const IoContext& io, const SelectedFile& file) const;
  /// For a pass over the files that have no failure, by their places.
  table::FooterCursor footers(const IoContext& io) const;
  /// Whether their stored rows may include some that the table has deleted.
  bool has_deletes() const;
};

/// Reads footers and, under filters, dictionaries and indexes. An unreadable footer fails it only if rows are filtered.
std::shared_ptr<const SelectedGroups> select_groups(const IoContext& io, const Selection& selection);

}  // namespace parquetfs::views
