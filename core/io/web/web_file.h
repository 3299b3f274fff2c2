#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/io/http/bearer.h"
#include "core/io/store.h"

namespace parquetfs::io {

/// What the files of one store share.
struct WebAccess {
  explicit WebAccess(const RemoteOptions& options) : client(options.timeout) {}
  virtual ~WebAccess() = default;

  /// Null if requests for that URL carry no token.
  virtual TokenSource tokens_for(const Url& url) const = 0;
  /// What a refusal means, in the user's words.
  virtual std::string meaning_of(const Url& url, const HttpResponse& response) const = 0;

  HttpClient client;
};

/// A file at a URL, and what its server has shown of it: where it redirects to, and whether it serves ranges.
/// If it does not, or cannot say when the file changes, the file is read once into a temporary one. Safe from any
/// thread.
class WebFile : public std::enable_shared_from_this<WebFile> {
 public:
  /// Errors name `path`.
  WebFile(std::shared_ptr<WebAccess> access, std::string path, Url url)
      : access_(std::move(access)), path_(std::move(path)), url_(std::move(url)) {}

  const Url& url() const { return url_; }
  /// Empty if there is no such file.
  std::optional<FileInfo> stat(const IoContext& io);
  /// With no `file.version`, the first answer decides it.
  std::unique_ptr<ByteSource> open(const IoContext& io, const FileInfo& file);

 private:
  class Copy;
  class Reader;

  std::optional<FileInfo> look_up(const IoContext& io, HttpResponse& response);
  HttpResponse send_to(const IoContext& io, const Url& url, HttpCall call);
  HttpResponse send_where_it_led(const IoContext& io, const HttpCall& call);
  std::optional<FileInfo> described_by(const IoContext& io, const HttpResponse& response) const;
  std::optional<FileInfo> fetch(const IoContext& io, NamedValues headers, int64_t promised, HttpResponse& response);
  Error refusal(const HttpResponse& response) const;

  const std::shared_ptr<WebAccess> access_;
  const std::string path_;
  const Url url_;
  Mutex mutex_;
  ConditionVariable probed_;
  bool is_probing_ GUARDED_BY(mutex_) = false;  ///< Until a range has been served, one reader asks at a time.
  bool serves_ranges_ GUARDED_BY(mutex_) = false;
  bool is_redirected_ GUARDED_BY(mutex_) = false;
  std::string redirected_version_ GUARDED_BY(mutex_);  ///< The last that stat() gave. No older copy is kept.
  std::optional<Url> led_to_ GUARDED_BY(mutex_);
  std::shared_ptr<const Copy> copy_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::io
