// Reads of one version of a remote file.
//
// A version is the server's own tag, such as an ETag. A file that has none goes by its size and the second at which it
// was last modified. Every answer is held against the version, since some servers ignore If-Match.
#pragma once

#include <memory>
#include <string>

#include "core/io/http/client.h"
#include "core/io/store.h"

namespace parquetfs::io {

/// For FileInfo::version. Empty if the server gives neither a tag nor a time.
std::string remote_version(std::string tag, uint64_t size, int64_t mtime_ns);

/// Servers differ on whether a listing puts quotes around an ETag. Empty if it is not fit for a header.
std::string bare_etag(std::string_view etag);

/// Asks for nothing until it is read. Each read is one ranged GET.
class RangedFile : public ByteSource {
 public:
  /// With no `file.version`, the first answer decides it.
  RangedFile(const IoContext& io, FileInfo file) : io_(io), file_(std::move(file)), version_(file_.version) {}

  void read(uint64_t offset, std::span<char> out) override;
  /// Every answer was checked as it came.
  void check_unchanged() override {}

 protected:
  /// Gives the call its URL and its credentials, and sends it. It asks for the bytes from `offset`.
  /// `tag` is the version to ask for, and may be empty.
  virtual HttpResponse send(HttpCall call, uint64_t offset, const std::string& tag) = 0;
  virtual std::string tag_in(const HttpResponse& response) const = 0;
  /// Whether a refusal says that the file is not there.
  virtual bool is_missing(const HttpResponse& response) const = 0;
  virtual Error refusal(const HttpResponse& response) const = 0;

  /// Throws unless the answer is of the version that was opened. `size` is that of the whole file.
  void check_version(const HttpResponse& response, uint64_t size);
  void check_range(uint64_t offset, size_t size) const;
  [[noreturn]] void fail_as_changed() const;
  [[noreturn]] void fail_as_other_size(std::string_view size) const;

  const IoContext io_;
  const FileInfo file_;

 private:
  std::string pinned_tag();
  std::string find_flaw(const HttpResponse& response, uint64_t offset, size_t size);
  [[noreturn]] void explain(const HttpResponse& response) const;
  [[noreturn]] void fail_as(Fault fault, std::string cause) const;

  Mutex mutex_;
  std::string version_ GUARDED_BY(mutex_);
};

/// How long a listing is trusted, unless `--refresh` says.
inline constexpr std::chrono::milliseconds kRemoteRefresh{30'000};

inline constexpr Store::Costs kRemoteCosts{
    .footer_guess = uint64_t{64} * 1024, .bridged_gap = uint64_t{256} * 1024, .remote = true};

}  // namespace parquetfs::io
