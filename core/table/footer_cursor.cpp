#include "core/table/footer_cursor.h"

#include "core/base/error.h"
#include "core/parquet/fetch/footer_loader.h"

namespace parquetfs::table {

const parquet::Footer& FooterCursor::at(size_t place) {
  io_.check_stop();
  while (next_ < loaded_.size() && loaded_[next_].end <= place) ++next_;
  if (next_ == loaded_.size()) load_from(place);
  const Loaded& loaded = loaded_[next_];
  if (loaded.failure) std::rethrow_exception(loaded.failure);
  return *loaded.footer;
}

void FooterCursor::load_from(size_t place) {
  constexpr uint64_t kBytesBesideFooter = 1024;
  // A footer is no larger than its file.
  const uint64_t most_bytes = io_.budget().share(shares::kCachesAtLeast);
  loaded_.clear();
  next_ = 0;
  for (uint64_t bytes = 0; place < count_; ++place) {
    const DataFile* file = file_at_(place);
    if (file == nullptr) continue;
    if (loaded_.empty() || loaded_.back().file != file) {
      bytes += std::min(file->size(), most_bytes) + kBytesBesideFooter;
      if (bytes > most_bytes && loaded_.size() >= io_.pool().width()) break;
      loaded_.push_back({file});
    }
    loaded_.back().end = place + 1;
  }
  parallel_for(io_, loaded_.size(), [&](size_t i) {
    try {
      loaded_[i].footer = parquet::load_footer(io_, store_, loaded_[i].file->info(), count_);
    } catch (const Error& error) {
      if (!error.is_lasting()) throw;
      loaded_[i].failure = std::current_exception();
    }
  });
}

}  // namespace parquetfs::table
