#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>
#include "core/base/mutex.h"

namespace parquetfs::io {

/// AWS Signature Version 4.
struct HttpSignature {
  std::string scope;  ///< As libcurl takes it: `aws:amz:REGION:SERVICE`.
  std::string key_id, secret;
};

struct HttpRequest {
  std::string url;
  std::optional<HttpSignature> signature;
  std::string ca_bundle;  ///< Empty: the system's certificates.
  bool is_head = false;
  std::vector<std::string> headers;
  std::span<char> into;             ///< Takes the body of a success. If it is empty, HttpResponse::body does.
  std::chrono::seconds patience{};  ///< How long the server may send nothing.
};

struct HttpResponse {
  enum class End {
    kComplete,
    kTooLong,    ///< The status and the headers are good, but the body did not fit.
    kBroken,     ///< No connection, or one that was lost.
    kStalled,    ///< The patience ran out.
    kUntrusted,  ///< The certificate could not be verified, which another try will not mend.
  };

  End end = End::kComplete;
  std::string failure;  ///< Why there is no response.
  long status = 0;
  std::string etag, content_range, bucket_region;
  int64_t content_length = -1;
  int64_t modified_s = 0;
  std::string body;
  size_t filled = 0;  ///< The bytes in HttpRequest::into.

  bool arrived() const { return end == End::kComplete || end == End::kTooLong; }
  bool succeeded() const { return status / 100 == 2; }
};

/// Signs and sends requests, once each, over connections that it keeps: one for each request under way.
/// It follows no redirect. Safe from any thread, and starts none of its own but to look up a host.
class ConnectionPool {
 public:
  /// Throws Fault::kCancelled within a second of a stop.
  HttpResponse exchange(const HttpRequest& request, const std::stop_token& stop);

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle take();

  Mutex mutex_;
  std::vector<Handle> idle_ GUARDED_BY(mutex_);  ///< The last is the likeliest to be still open.
};

}  // namespace parquetfs::io
