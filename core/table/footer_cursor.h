#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "core/base/runtime.h"
#include "core/parquet/meta/footer.h"
#include "core/table/data_file.h"

namespace parquetfs::table {

/// Gives one thread the footers of a list of files in order. It loads them in parallel, and holds only a few at a time.
class FooterCursor {
 public:
  /// Null for a place whose footer will not be asked for. Neighbours may name the same file.
  using FileAt = std::function<const DataFile*(size_t place)>;

  FooterCursor(IoContext io, io::Store& store, size_t count, FileAt file_at)
      : io_(std::move(io)), store_(store), count_(count), file_at_(std::move(file_at)) {}

  /// Places must not descend. Throws as parquet::load_footer() does, after which later places can still be asked for.
  /// Valid until the next call.
  const parquet::Footer& at(size_t place);

 private:
  struct Loaded {
    const DataFile* file = nullptr;
    size_t end = 0;  ///< Past the last place that it is for.
    std::shared_ptr<const parquet::Footer> footer;
    std::exception_ptr failure;
  };

  void load_from(size_t place);

  const IoContext io_;
  io::Store& store_;
  const size_t count_;
  const FileAt file_at_;
  std::vector<Loaded> loaded_;
  size_t next_ = 0;  ///< Among `loaded_`.
};

}  // namespace parquetfs::table
