#include "core/table/plain/folder.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/parallel.h"
#include "core/table/plain/hive_names.h"

namespace parquetfs::table {
namespace {

constexpr size_t kMagicSize = 4;

/// Whether one version of a file is data. It is worked out once, however often the folder is listed.
struct Recognised {
  bool is_data = false;
};

template <typename Find>
bool remembered(const IoContext& io, const io::FileInfo& file, Find find) {
  const auto load = [&] { return Cached<Recognised>{std::make_shared<const Recognised>(Recognised{find()})}; };
  return io.cached<Recognised>(file.identity(), load)->is_data;
}

bool is_named_parquet(const io::FileInfo& file) { return file.path.ends_with(".parquet"); }

bool starts_with_magic(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  std::array<char, kMagicSize> start{};
  store.open(io, file)->read(0, start);
  const std::string_view magic(start.data(), start.size());
  return magic == "PAR1" || magic == "PARE";
}

/// All but one of the `/`s before an entry's name.
std::string_view further_slashes(const io::FileInfo& entry) {
  const std::string_view before = std::string_view(entry.path).substr(0, entry.path.rfind('/'));
  return before.substr(before.find_last_not_of('/') + 1);
}

size_t entry_count(const Folder& folder) {
  return folder.files.size() + folder.others.size() + (folder.partitions ? folder.partitions->names().size() : 0);
}

size_t size_beside_records(const Folder& folder) {
  constexpr size_t kBytesPerName = 64;
  return sizeof folder + folder.files.size() * sizeof(PackedRecord) +
         (entry_count(folder) - folder.files.size()) * kBytesPerName;
}

/// Tells apart the entries of one folder.
class FolderBuilder {
 public:
  explicit FolderBuilder(const IoContext& io) : io_(io), folder_(std::make_shared<Folder>(io.budget())) {}

  /// Returns true once no further entry can matter.
  bool add(io::Store& store, io::FileInfo entry) {
    const std::string_view name = entry.name();
    if (entry.is_folder) {
      const std::string_view slashes = further_slashes(entry);
      if (is_partition_name(name) && slashes.empty()) {
        partitions_.emplace_back(name);
      } else if (is_partition_name(name) || !is_hidden_name(name)) {
        folder_->others.push_back(std::string(slashes).append(name));
      }
      if (const std::optional<LogFormat> format = log_format_marked_by(io_, store, entry)) folder_->log_format = format;
    } else if (name == "_SUCCESS") {
      add_success(entry);
    } else if (!is_hidden_name(name)) {
      if (!is_named_parquet(entry) && store.costs().remote) {
        unopened_.push_back(std::move(entry));
      } else if (is_data_file(io_, store, entry)) {
        add_data_file(entry);
      }
    }
    return folder_->log_format == LogFormat::kDelta;
  }

  void add_success(const io::FileInfo& file) { folder_->success = std::make_unique<const io::FileInfo>(file); }

  void add_data_file(const io::FileInfo& file) {
    folder_->files.push_back(folder_->packed.add(
        {file.name(), file.size, file.mtime_ns, file.version, std::nullopt, further_slashes(file)}));
    folder_->newest_file_ns = std::max(folder_->newest_file_ns, file.mtime_ns);
    // A sum, since entries come in any order.
    folder_->files_hash += VersionHash().add(file.path + '\0' + file.version).value();
  }

  /// Opens, in parallel, the remote files whose names do not say what they are.
  void recognise_rest(io::Store& store) {
    if (folder_->log_format) return;
    std::vector<char> is_data(unopened_.size());
    parallel_for(io_, unopened_.size(), [&](size_t i) { is_data[i] = is_data_file(io_, store, unopened_[i]) ? 1 : 0; });
    for (size_t i = 0; i < unopened_.size(); ++i) {
      if (is_data[i] != 0) add_data_file(unopened_[i]);
    }
  }

  std::shared_ptr<const Folder> finish() {
    std::ranges::stable_sort(folder_->files, {}, &PackedRecord::tail);
    folder_->files.shrink_to_fit();
    std::ranges::sort(folder_->others);
    if (!partitions_.empty()) folder_->partitions = std::make_shared<const PartitionNames>(std::move(partitions_));
    folder_->held.grow(size_beside_records(*folder_));
    return std::move(folder_);
  }

 private:
  const IoContext& io_;
  std::shared_ptr<Folder> folder_;
  std::vector<std::string> partitions_;
  std::vector<io::FileInfo> unopened_;
};

std::shared_ptr<const Folder> list_one(const IoContext& io, io::Store& store, const io::FileInfo& folder) {
  FolderBuilder builder(io);
  find_entry(io, store, folder, io::ListQuery::Details::kOfFiles,
             [&](io::FileInfo entry) { return builder.add(store, std::move(entry)); });
  builder.recognise_rest(store);
  return builder.finish();
}

template <typename Pointer>
bool point_to_equals(const Pointer& a, const Pointer& b) {
  return a && b ? *a == *b : a == b;
}

bool hold_the_same(const Folder& a, const Folder& b) {
  return a.files_hash == b.files_hash && a.files.size() == b.files.size() && a.others == b.others &&
         a.log_format == b.log_format && point_to_equals(a.partitions, b.partitions) &&
         point_to_equals(a.success, b.success);
}

/// A change within one tick of the kernel's clock leaves a folder's time as it is.
bool may_change_unseen(const io::FileInfo& folder) {
  constexpr std::chrono::milliseconds kLongestTick{20};
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const std::chrono::nanoseconds changed(folder.mtime_ns);
  return now - kLongestTick < changed && changed < now + kLongestTick;
}

/// Whether a walk would go into every folder on this path.
bool is_in_sight(std::string_view path) {
  return std::ranges::none_of(folder_names(path),
                              [](std::string_view name) { return is_hidden_name(name) && !is_partition_name(name); });
}

}  // namespace

std::shared_ptr<const Folder> folder_of_files(const IoContext& io, std::span<const io::FileInfo> files,
                                              const io::FileInfo* success) {
  FolderBuilder builder(io);
  if (success != nullptr) builder.add_success(*success);
  for (const io::FileInfo& file : files) builder.add_data_file(file);
  return builder.finish();
}

std::string path_in(const io::FileInfo& folder, std::string_view name) {
  return fmt::format("{}{}{}", folder.path, folder.path.ends_with('/') ? "" : "/", name);
}

io::FileInfo as_it_is_now(const IoContext& io, io::Store& store, const io::FileInfo& folder) {
  return store.costs().remote ? folder : store.stat(io, folder.path).value_or(folder);
}

bool find_entry(const IoContext& io, io::Store& store, const io::FileInfo& folder, io::ListQuery::Details details,
                const std::function<bool(io::FileInfo)>& is_sought) {
  struct Found : std::exception {};
  try {
    store.list_each(io, folder.path, {.details = details}, [&](io::FileInfo entry) {
      if (is_sought(std::move(entry))) throw Found();
    });
  } catch (const Found&) {
    return true;
  } catch (const Error&) {
    if (store.stat(io, folder.path)) throw;
  }
  return false;
}

bool is_data_file(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  const bool named_parquet = is_named_parquet(file);
  if (file.size == 0 && (named_parquet || is_engine_part(file.name()))) {
    return remembered(io, file, [&] {
      log(LogLevel::kWarning, fmt::format("{}: left out, because it has no bytes", file.path));
      return false;
    });
  }
  if (named_parquet) return true;
  if (file.size < kMagicSize) return false;
  try {
    return remembered(io, file, [&] { return starts_with_magic(io, store, file); });
  } catch (const Error& error) {
    if (!error.is_lasting() && error.fault() != Fault::kStale) throw;
    return true;  // It may hold rows, so the reads that need it must fail.
  }
}

uint64_t bytes_to_recognise(const io::FileInfo& file) {
  return file.is_recorded || is_named_parquet(file) ? 0 : kMagicSize;
}

struct FolderReader::Reading {
  std::shared_ptr<const Folder> holds;
  Clock::time_point began;
  std::string version;
  std::optional<int64_t> mtime_ns;  ///< Empty if it proves nothing.
};

bool FolderReader::is_trusted(const Reading* reading, const io::FileInfo& folder) const {
  return reading != nullptr && trusted_since_ && reading->began >= *trusted_since_ &&
         reading->version == folder.version && reading->mtime_ns == folder.mtime_ns;
}

std::shared_ptr<const Folder> FolderReader::read(const io::FileInfo& folder) {
  // A local folder with fewer entries is read as quickly as it is found in a cache.
  constexpr size_t kEntriesWorthKeeping = 16;
  auto& cache = io_.runtime().cache<Reading>();
  const std::string key = store_.revision() + folder.path;
  std::shared_ptr<const Reading> reading = trusted_since_ ? cache.find(key) : nullptr;
  std::shared_ptr<const Folder> holds = take_read_ahead(folder);
  if (holds || !is_trusted(reading.get(), folder)) {
    const auto mtime_ns = may_change_unseen(folder) ? std::nullopt : std::optional(folder.mtime_ns);
    if (!holds) holds = list_one(io_, store_, folder);
    note(began_);
    if (!trusted_since_ || (!store_.costs().remote && entry_count(*holds) < kEntriesWorthKeeping)) return holds;
    if (reading && hold_the_same(*reading->holds, *holds)) holds = reading->holds;
    reading = std::make_shared<const Reading>(Reading{holds, began_, folder.version, mtime_ns});
    cache.insert(key, {reading, size_beside_records(*holds) + holds->packed.memory_size(),
                       /*fades=*/!store_.costs().remote});
  }
  note(reading->began);
  // Whoever holds the folder holds the reading, which the cache then finds even if it is too large to keep.
  return {reading, reading->holds.get()};
}

bool FolderReader::knows(const io::FileInfo& folder) {
  if (is_trusted(io_.runtime().cache<Reading>().find(store_.revision() + folder.path).get(), folder)) return true;
  const Lock lock(mutex_);
  return ahead_.contains(folder.path);
}

void FolderReader::read_ahead(std::span<const std::string> prefixes) {
  parallel_for(io_, prefixes.size(), [&](size_t i) {
    std::vector<io::ListedFolder> listed = store_.list_all(io_, prefixes[i]);
    const size_t top = prefixes[i].rfind('/') + 1;
    parallel_for(io_, listed.size(), [&](size_t j) {
      io::ListedFolder folder = std::move(listed[j]);
      if (!is_in_sight((folder.path + '/').substr(top))) return;
      FolderBuilder builder(io_);
      for (io::FileInfo& entry : folder.entries) {
        if (builder.add(store_, std::move(entry))) break;
      }
      builder.recognise_rest(store_);
      std::shared_ptr<const Folder> holds = builder.finish();
      const Lock lock(mutex_);
      ahead_[std::move(folder.path)] = std::move(holds);
    });
  });
}

std::shared_ptr<const Folder> FolderReader::take_read_ahead(const io::FileInfo& folder) {
  const Lock lock(mutex_);
  auto found = ahead_.extract(folder.path);
  return found ? std::move(found.mapped()) : nullptr;
}

void FolderReader::note(Clock::time_point began) {
  const Lock lock(mutex_);
  earliest_ = std::min(earliest_, began);
  latest_ = std::max(latest_, began);
}

std::pair<FolderReader::Clock::time_point, FolderReader::Clock::time_point> FolderReader::times() const {
  const Lock lock(mutex_);
  return {std::min(earliest_, began_), std::max(latest_, std::min(earliest_, began_))};
}

}  // namespace parquetfs::table
