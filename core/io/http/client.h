// The one way to a server. Stores, catalogs and sources of credentials all ask through an HttpClient.
//
// A call is tried until it gets a definite answer: a success with no flaw, or a refusal such as 403 or 404. Each try is
// signed anew. A connection that died in silence looks like a slow server, so the first tries of a GET wait only
// briefly, and the last waits for `--timeout`. A server that takes no connection is given up much sooner.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>

#include "core/base/error.h"
#include "core/base/mutex.h"
#include "core/io/http/connections.h"

namespace parquetfs::io {

struct HttpCall {
  std::string subject;  ///< The path or service that errors name. It holds no secret.
  HttpRequest request;
  /// Finishes a copy of the request before each try: it signs it, and may set its URL.
  std::function<void(HttpRequest&)> authorize;
  /// Looks at a success, and says what is wrong with it if it should be asked for again: "a body of the wrong length".
  std::function<std::string(const HttpResponse&)> find_flaw;
  /// Never from https to http.
  bool follows_redirects = false;
  /// The caller has another way to ask, so a server's error counts as a refusal, unless it says that it is busy.
  bool is_optional = false;
};

/// Safe from any thread. Loads libcurl and connects only when it is first asked, so it may be made before a fork.
class HttpClient {
 public:
  explicit HttpClient(std::chrono::milliseconds timeout) : timeout_(timeout) {}

  /// Throws Fault::kIo when the tries run out. HttpRequest::mend is heeded once for each status and error code.
  HttpResponse send(const HttpCall& call, const std::stop_token& stop);

 private:
  using Clock = std::chrono::steady_clock;
  class Tries;

  /// What earlier calls have shown of one origin.
  struct Server {
    uint64_t answers = 0;
    Clock::duration slowest_answer{0};
    std::string outage;
    Clock::time_point outage_until;
  };

  const std::chrono::milliseconds timeout_;
  ConnectionPool connections_;
  Mutex mutex_;
  std::map<std::string, Server> servers_ GUARDED_BY(mutex_);
};

/// What to tell the user about a refusal: "subject: meaning (HTTP 403 Code: message)".
/// The meaning starts with "access denied" exactly if the credentials are at fault.
Error refusal_of(std::string_view subject, std::string_view meaning, const HttpResponse& response);

/// Whether it is a refusal_of() the credentials.
bool is_denial(const Error& error);

}  // namespace parquetfs::io
