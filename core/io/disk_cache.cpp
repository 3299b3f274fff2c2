#include "core/io/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <random>

#include "core/base/log.h"
#include "core/base/temp_file.h"
#include "core/base/text.h"
#include "core/io/crypto.h"
#include "core/io/local/file_version.h"

namespace parquetfs::io {
namespace {

constexpr int kFormatVersion = 1;
constexpr uint64_t kChecksumBlock = uint64_t{64} << 10;
constexpr int kStripeBits = 28;
constexpr char kLedger[] = "ledger";
/// A FIFO in an entry's place must not hold a reader.
constexpr int kOpenFlags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

uint64_t blocks_in(uint64_t bytes) { return (bytes + kChecksumBlock - 1) / kChecksumBlock; }

/// What a file counts for: whole pages of the disk, and one more for its folder.
uint64_t charge_for(uint64_t file_size) {
  constexpr uint64_t kDiskPage = 4096;
  return (file_size + kDiskPage - 1) / kDiskPage * kDiskPage + kDiskPage;
}

FileDescriptor open_folder(int parent, const std::string& name) {
  return FileDescriptor(openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | kOpenFlags));
}

std::vector<std::string> names_in(const FileDescriptor& folder) {
  std::vector<std::string> names;
  FileDescriptor own = open_folder(folder.number(), ".");
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(own.number()), closedir);
  if (!listing) return names;
  own.release();
  while (const dirent* entry = readdir(listing.get())) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

/// Removes the least recently used entries until at most `room` bytes are left, and returns how many are.
uint64_t evict_down_to(const FileDescriptor& root, uint64_t room) {
  struct Stored {
    uint64_t used_ns, charge;
    std::string path;
  };
  std::vector<Stored> entries;
  uint64_t total = 0;
  for (const std::string& stripe : names_in(root)) {
    for (const std::string& name : names_in(open_folder(root.number(), stripe))) {
      std::string path = fmt::format("{}/{}", stripe, name);
      struct stat status {};
      if (fstatat(root.number(), path.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
      entries.push_back(
          {nanoseconds_of(status.st_mtim), charge_for(static_cast<uint64_t>(status.st_size)), std::move(path)});
      total += entries.back().charge;
    }
  }
  std::ranges::sort(entries, {}, &Stored::used_ns);
  for (const Stored& entry : entries) {
    if (total <= room) break;
    if (unlinkat(root.number(), entry.path.c_str(), 0) == 0) total -= entry.charge;
    unlinkat(root.number(), entry.path.substr(0, entry.path.find('/')).c_str(), AT_REMOVEDIR);  // If it is empty.
  }
  return total;
}

/// The count of the bytes in a cache. While one is open, no other thread or process has it.
class Ledger {
 public:
  explicit Ledger(const FileDescriptor& root)
      : root_(root), file_(openat(root.number(), kLedger, O_RDWR | O_CREAT | kOpenFlags, S_IRUSR | S_IWUSR)) {
    if (!file_.is_open()) system_failure(kLedger);
  }

  /// False if it stays taken, as it would by a process that was stopped.
  bool lock(const std::stop_token& stop) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    while (flock(file_.number(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) system_failure(kLedger);
      if (stop.stop_requested() || std::chrono::steady_clock::now() > deadline) return false;
      sleep_for(std::chrono::milliseconds(1), stop);
    }
    return true;
  }

  /// The count may be too high, after a crash, and is made again whenever it reaches the limit. A tenth is then freed,
  /// since counting takes a pass over all entries.
  void add(uint64_t charge, uint64_t limit) {
    std::array<uint64_t, 2> record{};  // The count, and its complement.
    const std::span bytes(reinterpret_cast<char*>(record.data()), sizeof record);
    const bool has_room = read_at(file_, 0, bytes) && record[0] == ~record[1] && record[0] <= limit - charge;
    const uint64_t total = charge + (has_room ? record[0] : evict_down_to(root_, (limit - charge) / 10 * 9));
    record = {total, ~total};
    if (!write_at(file_, 0, {bytes.data(), bytes.size()})) system_failure(kLedger);
  }

 private:
  const FileDescriptor& root_;
  FileDescriptor file_;
};

/// A range of a file.
struct Extent {
  uint64_t offset = 0, size = 0;

  static std::optional<Extent> named(std::string_view name) {
    const size_t dash = std::min(name.find('-'), name.size());
    const auto offset = whole_number<int64_t>(name.substr(0, dash));
    const auto size = whole_number<uint32_t>(name.substr(std::min(dash + 1, name.size())));
    return offset && size ? std::optional(Extent{static_cast<uint64_t>(*offset), *size}) : std::nullopt;
  }

  std::string name() const { return fmt::format("{}-{}", offset, size); }
  uint64_t end() const { return offset + size; }
};

/// What the files of one run have found of the cache.
struct CacheHealth {
  std::atomic<bool> has_warned = false;
  /// After the ledger could not be had, nothing is stored until then.
  std::atomic<std::chrono::steady_clock::time_point> busy_until{};
};

class CachedFile final : public ByteSource {
 public:
  CachedFile(const IoContext& io, std::unique_ptr<ByteSource> remote, std::string hash)
      : io_(io), remote_(std::move(remote)), hash_(std::move(hash)), health_(io.runtime().shared<CacheHealth>()) {}

  void read(uint64_t offset, std::span<char> out) override {
    const FileDescriptor root = open_root();
    while (!out.empty()) {
      io_.check_stop();
      const size_t count = root.is_open() ? load(root, offset, out) : 0;
      if (count == 0) break;
      offset += count;
      out = out.subspan(count);
    }
    if (out.empty()) return;
    remote_->read(offset, out);
    try {
      if (root.is_open()) store(root, offset, {out.data(), out.size()});
    } catch (const Error& error) {
      warn(error.what());
    }
  }

  void check_unchanged() override { remote_->check_unchanged(); }

 private:
  /// Opened for each read, since it may be removed at any time.
  FileDescriptor open_root() const {
    const std::string& parent = io_.options().remote.cache_dir;
    const std::string path = fmt::format("{}/parquetfs-{}-{}", parent, kFormatVersion, geteuid());
    FileDescriptor root = open_folder(AT_FDCWD, path);
    if (!root.is_open() && errno == ENOENT) {
      std::error_code seen_below;
      std::filesystem::create_directories(parent, seen_below);
      if (mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) root = open_folder(AT_FDCWD, path);
    }
    struct stat status {};
    if (!root.is_open() || fstat(root.number(), &status) != 0) {
      warn(std::generic_category().message(errno));
    } else if (status.st_uid != geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
      warn(path + " is not private to this user");
    } else {
      return root;
    }
    return FileDescriptor(-1);
  }

  std::string stripe_of(uint64_t offset) const { return fmt::format("{}-{}", hash_, offset >> kStripeBits); }

  uint64_t checksum(uint64_t offset, std::string_view block) const {
    return XXH3_64bits_withSeed(block.data(), block.size(), XXH3_64bits_withSeed(hash_.data(), hash_.size(), offset));
  }

  /// Fills as much of the start of `out` as one entry holds, and returns how much that is.
  size_t load(const FileDescriptor& root, uint64_t offset, std::span<char> out) const {
    const FileDescriptor stripe = open_folder(root.number(), stripe_of(offset));
    Extent best;
    for (const std::string& name : names_in(stripe)) {
      const std::optional<Extent> extent = Extent::named(name);
      if (extent && extent->offset <= offset && extent->end() > best.end()) best = *extent;
    }
    if (best.end() <= offset) return 0;
    out = out.first(std::min(out.size(), best.end() - offset));
    const FileDescriptor entry(openat(stripe.number(), best.name().c_str(), O_RDONLY | kOpenFlags));
    if (!read_checked(entry, best, offset, out)) {
      unlinkat(stripe.number(), best.name().c_str(), 0);
      return 0;
    }
    futimens(entry.number(), nullptr);
    return out.size();
  }

  bool read_checked(const FileDescriptor& entry, Extent extent, uint64_t offset, std::span<char> out) const {
    const uint64_t begin = offset - extent.offset, end = begin + out.size(), first = begin / kChecksumBlock;
    std::vector<uint64_t> sums(blocks_in(end) - first);
    const std::span sum_bytes(reinterpret_cast<char*>(sums.data()), sums.size() * sizeof(uint64_t));
    if (!read_at(entry, extent.size + first * sizeof(uint64_t), sum_bytes)) return false;
    std::string block;
    for (size_t i = 0; i < sums.size(); ++i) {
      const uint64_t at = (first + i) * kChecksumBlock, from = std::max(at, begin);
      block.resize(std::min(kChecksumBlock, extent.size - at));
      if (!read_at(entry, at, block) || checksum(extent.offset + at, block) != sums[i]) return false;
      block.copy(out.data() + (from - begin), end - from, from - at);
    }
    return true;
  }

  void store(const FileDescriptor& root, uint64_t offset, std::string_view bytes) const {
    const uint64_t size = bytes.size() + blocks_in(bytes.size()) * sizeof(uint64_t);
    if (bytes.size() > UINT32_MAX || charge_for(size) > io_.options().remote.cache_size) return;
    const std::string stripe = stripe_of(offset), path = stripe + '/' + Extent{offset, bytes.size()}.name();
    const std::string draft = fmt::format("{}.{:x}", path, std::random_device()());
    const FileDescriptor entry = reserve(root, stripe, draft, size);
    if (!entry.is_open()) return;
    std::vector<uint64_t> sums;
    for (uint64_t at = 0; at < bytes.size(); at += kChecksumBlock)
      sums.push_back(checksum(offset + at, bytes.substr(at, kChecksumBlock)));
    const bool is_written =
        write_at(entry, 0, bytes) &&
        write_at(entry, bytes.size(), {reinterpret_cast<const char*>(sums.data()), size - bytes.size()});
    const int error = errno;
    if (is_written && renameat(root.number(), draft.c_str(), root.number(), path.c_str()) == 0) return;
    unlinkat(root.number(), draft.c_str(), 0);
    if (!is_written) system_failure("cannot write an entry", error);
  }

  /// The draft has its full size before the ledger is let go, so that whoever counts next counts it.
  FileDescriptor reserve(const FileDescriptor& root, const std::string& stripe, const std::string& draft,
                         uint64_t size) const {
    if (std::chrono::steady_clock::now() < health_.busy_until.load()) return FileDescriptor(-1);
    Ledger ledger(root);
    if (!ledger.lock(io_.stop())) {
      if (!io_.stop().stop_requested())
        health_.busy_until = std::chrono::steady_clock::now() + std::chrono::seconds(10);
      return FileDescriptor(-1);
    }
    ledger.add(charge_for(size), io_.options().remote.cache_size);
    mkdirat(root.number(), stripe.c_str(), S_IRWXU);
    FileDescriptor entry(
        openat(root.number(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | kOpenFlags, S_IRUSR | S_IWUSR));
    if (!entry.is_open() || ftruncate(entry.number(), static_cast<off_t>(size)) != 0)
      system_failure("cannot make an entry");
    return entry;
  }

  void warn(std::string_view cause) const {
    if (health_.has_warned.exchange(true)) return;
    log(LogLevel::kWarning,
        fmt::format("--cache-dir {}: {}; reading from the server", io_.options().remote.cache_dir, cause));
  }

  const IoContext io_;
  const std::unique_ptr<ByteSource> remote_;
  const std::string hash_;
  CacheHealth& health_;
};

struct ServerVersion {
  std::string text;
};

}  // namespace

FileInfo version_to_read(const IoContext& io, FileInfo file, const std::function<std::optional<FileInfo>()>& look_up) {
  if (!file.is_recorded) return file;
  const std::string identity = file.identity();
  file.version.clear();
  if (io.options().remote.cache_dir.empty()) return file;
  // The same bytes may get a new version, as when they are uploaded again, so an answer serves for a short time.
  const auto period = std::chrono::steady_clock::now().time_since_epoch() / std::chrono::seconds(30);
  const auto load = [&] {
    const std::optional<FileInfo> found = look_up();
    const auto version =
        std::make_shared<const ServerVersion>(ServerVersion{found && found->size == file.size ? found->version : ""});
    return Cached<ServerVersion>{version, version->text.size(), /*fades=*/true};
  };
  file.version = io.cached<ServerVersion>(fmt::format("{} {}", period, identity), load)->text;
  return file;
}

std::unique_ptr<ByteSource> with_disk_cache(const IoContext& io, std::unique_ptr<ByteSource> remote,
                                            std::string_view address, const FileInfo& file) {
  if (io.options().remote.cache_dir.empty() || file.version.empty()) return remote;
  constexpr size_t kHashBytes = 16;
  const std::string hash = sha256(fmt::format("{}\n{}\n{}", address, file.size, file.version)).substr(0, kHashBytes);
  return std::make_unique<CachedFile>(io, std::move(remote), hex_of(hash));
}

}  // namespace parquetfs::io
