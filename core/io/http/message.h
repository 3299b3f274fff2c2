// A request, its answer, and what the text in an answer means.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/http/url.h"

namespace parquetfs::io {

struct HttpResponse;

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  NamedValues headers;
  std::string body;

  /// Headers that prove who asks. They do not follow a redirect to another server.
  NamedValues credentials;
  /// Further text that is struck from whatever a server says, as the credentials are.
  std::vector<std::string> secrets;
  /// Whoever signs may set this. It sees a refusal, and returns true if it has changed what the next try will send,
  /// such as a token or a region. It is heeded once for each cause: see HttpClient.
  std::function<bool(const HttpResponse&)> mend;

  std::string ca_bundle;     ///< An absolute path. Empty: the system's certificates.
  bool skips_proxy = false;  ///< For an address that only this machine has.
  std::span<char> into;      ///< Takes the body of a success. If it is empty, HttpResponse::body does.
  /// Takes the body of a 200 instead, a piece at a time. It starts again at offset 0 with each try, and may throw.
  std::function<void(uint64_t offset, std::string_view bytes)> take_whole;
  /// For HttpResponse::body. A page of 1,000 of S3's longest keys, every byte escaped, is a fifth of this.
  size_t longest_body = size_t{16} << 20;
};

/// What a server says of a failure, in the XML or JSON of any of the services. What it leaves out is empty.
struct ServerError {
  std::string code, message;

  static ServerError parse(std::string_view body);
};

struct HttpResponse {
  enum class End {
    kComplete,
    kTooLong,      ///< The status and the headers are good, but the body did not fit.
    kUnreachable,  ///< No connection was made.
    kBroken,       ///< The connection was lost.
    kStalled,      ///< The server went silent.
    kUntrusted,    ///< The certificate could not be verified, which another try will not mend.
  };

  End end = End::kComplete;
  std::string failure;  ///< Why there is no response.
  long status = 0;
  NamedValues headers;      ///< Their names are in lower case.
  std::string url;          ///< That gave this answer, after any redirects.
  std::string redirect_to;  ///< An absolute URL.
  int64_t content_length = -1;
  int64_t modified_s = 0;
  std::string body;
  uint64_t filled = 0;  ///< The bytes that HttpRequest::into or take_whole got.
  ServerError error;    ///< Fit to show: it holds no secret of the request, and no control character.

  bool arrived() const { return end == End::kComplete || end == End::kTooLong; }
  bool succeeded() const { return status / 100 == 2; }
  /// Empty if it is missing.
  std::string header(std::string_view name) const;
  /// `HTTP 403 Code: message`.
  std::string describe() const;
};

/// `bytes FIRST-LAST/TOTAL`.
struct ContentRange {
  uint64_t first = 0, last = 0, total = 0;

  static std::optional<ContentRange> parse(std::string_view header);
};

/// Nanoseconds since 1970 of `2024-01-02T03:04:05.678Z`, or of the same with another zone or none.
std::optional<int64_t> parse_iso_time(std::string_view text);
/// The same of `Tue, 02 Jan 2024 03:04:05 GMT`.
std::optional<int64_t> parse_http_time(const std::string& text);
/// By the codes of strftime(), in UTC and in English.
std::string format_time(std::chrono::system_clock::time_point time, const char* format);

/// Saturates.
int64_t seconds_as_ns(int64_t seconds);

}  // namespace parquetfs::io
