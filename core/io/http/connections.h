#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <vector>

#include "core/base/mutex.h"
#include "core/io/http/message.h"

namespace parquetfs::io {

struct Patience {
  std::chrono::milliseconds to_connect;
  std::chrono::milliseconds with_silence;  ///< Once connected.
};

/// Sends requests, once each, over connections that it keeps: one for each request under way.
/// It follows no redirect. Safe from any thread, and starts none of its own but to look up a host.
class ConnectionPool {
 public:
  /// Throws Fault::kCancelled within a second of a stop.
  HttpResponse exchange(const HttpRequest& request, Patience patience, const std::stop_token& stop);

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle take();

  Mutex mutex_;
  std::vector<Handle> idle_ GUARDED_BY(mutex_);  ///< The last is the likeliest to be still open.
};

}  // namespace parquetfs::io
