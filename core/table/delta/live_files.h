// The files of one version are handles, in order of name, to records in a few pieces. A piece is packed from the
// actions of some commits or of a checkpoint, and later versions share it. As in a log-structured merge tree, small
// pieces are packed again into larger ones, and so is a piece that has lost many of its files.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/mutex.h"
#include "core/table/delta/actions.h"
#include "core/table/delta/table_schema.h"
#include "core/table/snapshot.h"

namespace parquetfs::table::delta {

/// Which action a record was made from.
struct Origin {
  const Section* section = nullptr;  ///< It lives as long as the record.
  uint64_t position = 0;
  bool is_remove = false;
  bool may_have_stats = false;
  std::string_view vector;  ///< As in FileAction.
};

Origin origin_of(const DataFile& file);

struct Piece;
class PieceBuilder;

/// The adds and removes of whole commits, or of a checkpoint, taken in any order. Safe from any thread.
class Changes {
 public:
  /// The locator must outlive this.
  Changes(MemoryBudget& budget, const Locator& locator);
  ~Changes();

  void add(const Section& section, std::span<const FileAction> actions);
  size_t size() const;

 private:
  friend class LiveFiles;

  const Locator& locator_;
  mutable Mutex mutex_;
  std::unique_ptr<PieceBuilder> builder_ GUARDED_BY(mutex_);
  std::vector<DataFile> actions_ GUARDED_BY(mutex_);
};

class LiveFiles {
 public:
  /// These files after later commits. An add replaces any file of its path. A remove concerns only earlier commits, and
  /// only a file with its deletion vector. Uses the changes up.
  LiveFiles after(MemoryBudget& budget, Changes& changes) const;
  /// These files less those of later versions. That is what the version had, unless it is before last_removal().
  LiveFiles up_to(int64_t version) const;

  /// Gives the new files their partition values and deletes, which no file that was removed meanwhile can spoil. Comes
  /// last, before the files are shared. `stamp` is that of FileGroup.
  void describe(MemoryBudget& budget, const TableSchema& schema, const std::string& stamp, const Locator& locator);

  const std::vector<DataFile>& files() const { return files_; }
  /// What a Snapshot of the files must hold.
  std::vector<std::shared_ptr<const void>> storage() const;
  /// The last version that removed or replaced a file, or 0.
  int64_t last_removal() const { return last_removal_; }
  /// About how many commits must be opened to read the statistics of all the files.
  size_t commits_behind() const;

 private:
  struct Use {
    std::shared_ptr<Piece> piece;
    size_t live = 0;
  };

  void forget(const DataFile& file);
  void compact(MemoryBudget& budget);
  void repack(MemoryBudget& budget, size_t first_piece);

  std::vector<DataFile> files_;
  std::vector<Use> pieces_;
  std::string layout_;  ///< All that describe() took from the table's metadata.
  int64_t last_removal_ = 0;
};

}  // namespace parquetfs::table::delta
