#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/base/mutex.h"
#include "core/io/http/connections.h"
#include "core/io/s3/settings.h"

namespace parquetfs::io {

// What the text in S3's answers means.

struct ListedObject {
  std::string key, etag;
  uint64_t size = 0;
  int64_t mtime_ns = 0;
};

/// One page of ListObjectsV2, with its keys decoded.
struct ListingPage {
  std::vector<ListedObject> objects;
  std::vector<std::string> prefixes;  ///< Each ends in `/`.
  std::string next_token;             ///< Empty on the last page.

  /// Empty unless the page is whole and all of it lies below `prefix`.
  static std::optional<ListingPage> parse(std::string_view xml, std::string_view prefix);
};

/// An `<Error>`. What the body lacks is empty.
struct S3ErrorBody {
  std::string code, message, region;

  static S3ErrorBody parse(std::string_view xml);
};

/// `bytes FIRST-LAST/TOTAL`.
struct ContentRange {
  uint64_t first = 0, last = 0, total = 0;

  static std::optional<ContentRange> parse(std::string_view header);
};

/// Servers differ on whether a listing puts quotes around an ETag. Empty if it is not fit for a header.
std::string bare_etag(std::string_view etag);

/// Saturates.
int64_t seconds_as_ns(int64_t seconds);

struct S3Request {
  S3Path path;        ///< What is asked about, and what errors name.
  std::string query;  ///< Encoded and sorted. A request with a query goes to the bucket, not to the key.
  bool is_head = false;
  std::vector<std::string> headers;
  std::span<char> into;
  /// Looks at a success, and says what is wrong with it if it should be asked for again.
  std::function<std::string(const HttpResponse&)> find_flaw;
};

/// Asks S3 until it gives a definite answer, in whichever region the bucket is. Safe from any thread.
class S3Client {
 public:
  explicit S3Client(S3Settings settings) : settings_(std::move(settings)) {}

  /// A success with no flaw, or a refusal such as 403 or 404. Throws when the tries run out.
  HttpResponse send(const S3Request& request, const std::stop_token& stop);
  /// What to tell the user about a refusal.
  Error refusal(const S3Path& path, const HttpResponse& response) const;

 private:
  std::string region_of(const std::string& bucket);
  HttpRequest address(const S3Request& request, const std::string& region) const;
  bool learn_region(const std::string& bucket, const std::string& tried, const HttpResponse& response);
  std::string describe(const HttpResponse& response) const;
  std::string find_trouble(const S3Request& request, const HttpRequest& sent, const HttpResponse& response) const;
  void fail_if_unreachable(const S3Path& path);
  [[noreturn]] void give_up(const S3Path& path, const std::string& cause, bool is_unreachable);

  const S3Settings settings_;
  ConnectionPool connections_;
  std::atomic<uint64_t> answers_ = 0;

  Mutex mutex_;
  /// By bucket, for the buckets that are not in the settings' region.
  std::map<std::string, std::string> regions_ GUARDED_BY(mutex_);
  std::string outage_ GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point outage_until_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::io
