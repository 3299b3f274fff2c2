#include "core/io/http/connections.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <exception>
#include <filesystem>
#include <new>

#include "core/base/error.h"
#include "core/base/process.h"
#include "core/base/shared_library.h"
#include "core/base/text.h"

#define LIBCURL(function) LIBRARY_FUNCTION(libcurl(), function)

namespace parquetfs::io {
namespace {

const SharedLibrary& libcurl() {
  static const SharedLibrary library("libcurl.so.4",
                                     "remote sources need libcurl 7.88 or later (the package libcurl4)");
  return library;
}

CURL* new_handle() {
  static const CURLcode started = LIBCURL(curl_global_init)(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) fail(Fault::kIo, "cannot start libcurl: {}", LIBCURL(curl_easy_strerror)(started));
  CURL* handle = LIBCURL(curl_easy_init)();
  if (handle == nullptr) throw std::bad_alloc();
  return handle;
}

/// The first file or folder of certificates that the environment names, and that exists. May be empty.
std::string added_certificates() {
  for (const char* variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR"}) {
    const std::string path = environment_variable(variable);
    if (std::error_code missing; !path.empty() && std::filesystem::exists(user_path(path), missing))
      return user_path(path);
  }
  return {};
}

constexpr long kReceiveBuffer = 128L * 1024;
/// A server that only drips is never silent, and must not hold a reader for ever.
constexpr long kLeastBytesPerSecond = 100;
constexpr std::chrono::seconds kLongestDrip{30};
constexpr size_t kMostHeaders = 1'000;

/// One request and its answer, on a handle that is free again afterwards.
class Transfer {
 public:
  Transfer(CURL* handle, const HttpRequest& request, Patience patience, const std::stop_token& stop)
      : handle_(handle), request_(request), patience_(patience), stop_(stop) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { LIBCURL(curl_easy_reset)(handle_); }

  HttpResponse run() {
    set_request();
    set_limits();
    trust(request_.ca_bundle);
    set(CURLOPT_ERRORBUFFER, message_.data());
    set_callback(CURLOPT_PREREQFUNCTION, CURLOPT_PREREQDATA, &Transfer::on_connected);
    set_callback(CURLOPT_HEADERFUNCTION, CURLOPT_HEADERDATA, &Transfer::on_bytes<&Transfer::keep_header>);
    set_callback(CURLOPT_WRITEFUNCTION, CURLOPT_WRITEDATA, &Transfer::on_bytes<&Transfer::keep_body>);
    set_callback(CURLOPT_XFERINFOFUNCTION, CURLOPT_XFERINFODATA, &Transfer::on_progress);
    set(CURLOPT_NOPROGRESS, 0L);

    CURLcode code = LIBCURL(curl_easy_perform)(handle_);
    // Some versions take a connection that closes among the headers for an answer with no body.
    if (code == CURLE_OK && !has_all_headers_) code = CURLE_PARTIAL_FILE;
    if (thrown_) std::rethrow_exception(thrown_);
    response_.end = end_for(code);
    if (response_.end == HttpResponse::End::kStalled) {
      response_.failure = fmt::format("timed out: it sent nothing for {:g} s",
                                      std::chrono::duration<double>(patience_.with_silence).count());
    } else if (!response_.arrived()) {
      response_.failure = message_.front() != '\0' ? message_.data() : LIBCURL(curl_easy_strerror)(code);
    }
    response_.url = request_.url;
    response_.status = info<long>(CURLINFO_RESPONSE_CODE);
    response_.content_length = info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T);
    response_.modified_s = std::max<curl_off_t>(info<curl_off_t>(CURLINFO_FILETIME_T), 0);
    if (const auto* elsewhere = info<char*>(CURLINFO_REDIRECT_URL)) response_.redirect_to = elsewhere;
    return std::move(response_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void set_request() {
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PATH_AS_IS, 1L);  // In an object's key, `..` is a name like any other.
    set(CURLOPT_NOBODY, request_.method == "HEAD" ? 1L : 0L);
    if (request_.method != "GET" && request_.method != "HEAD") {
      set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_POSTFIELDS, request_.body.c_str());
      add_header("Expect", "");
    }
    if (request_.skips_proxy) set(CURLOPT_PROXY, "");
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_USERAGENT, "parquetfs");
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_FILETIME, 1L);
    for (const auto& [name, value] : request_.headers) add_header(name, value);
    for (const auto& [name, value] : request_.credentials) add_header(name, value);
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void set_limits() {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_BUFFERSIZE, kReceiveBuffer);
    set(CURLOPT_CONNECTTIMEOUT_MS, long{patience_.to_connect.count()});
    set(CURLOPT_LOW_SPEED_LIMIT, kLeastBytesPerSecond);
    // The wait for the first byte counts as a drip too.
    set(CURLOPT_LOW_SPEED_TIME,
        long{(kLongestDrip + std::chrono::ceil<std::chrono::seconds>(patience_.with_silence)).count()});
  }

  void trust(const std::string& bundle) {
    const std::string added = added_certificates();
    if (!bundle.empty()) {
      set(CURLOPT_CAINFO, bundle.c_str());
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    } else if (!added.empty()) {
      std::error_code unknown;
      set(std::filesystem::is_directory(added, unknown) ? CURLOPT_CAPATH : CURLOPT_CAINFO, added.c_str());
    } else if (info<char*>(CURLINFO_CAPATH) != nullptr) {
      // The system's folder holds what its bundle does, and parsing the bundle would slow each connection.
      set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
    }
  }

  template <typename Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = LIBCURL(curl_easy_setopt)(handle_, option, value);
    if (code == CURLE_OK) return;
    fail(Fault::kIo, "libcurl refused option {}: {}", int{option}, LIBCURL(curl_easy_strerror)(code));
  }

  template <typename Function>
  void set_callback(CURLoption function_option, CURLoption data_option, Function* function) {
    set(function_option, function);
    set(data_option, this);
  }

  template <typename Value>
  Value info(CURLINFO which) const {
    Value value{};
    LIBCURL(curl_easy_getinfo)(handle_, which, &value);
    return value;
  }

  /// With no value, it takes away a header of libcurl's own.
  void add_header(const std::string& name, const std::string& value) {
    if (has_control_character(value))
      refused("the header {} would hold a line break or another control character", name);
    curl_slist* first = LIBCURL(curl_slist_append)(headers_.get(), fmt::format("{}: {}", name, value).c_str());
    if (first == nullptr) throw std::bad_alloc();
    if (!headers_) headers_.reset(first);
  }

  HttpResponse::End end_for(CURLcode code) const {
    switch (code) {
      case CURLE_OK: return HttpResponse::End::kComplete;
      case CURLE_WRITE_ERROR: return HttpResponse::End::kTooLong;
      case CURLE_ABORTED_BY_CALLBACK: return HttpResponse::End::kStalled;
      case CURLE_PEER_FAILED_VERIFICATION:
      case CURLE_SSL_CACERT_BADFILE: return HttpResponse::End::kUntrusted;
      default: return last_heard_ ? HttpResponse::End::kBroken : HttpResponse::End::kUnreachable;
    }
  }

  bool keep_header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      response_.headers.clear();
      has_all_headers_ = false;
    }
    has_all_headers_ = has_all_headers_ || line == "\r\n" || line == "\n";
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos || response_.headers.size() == kMostHeaders) return true;
    response_.headers.emplace_back(in_lower_case(line.substr(0, colon)), trimmed(line.substr(colon + 1)));
    return true;
  }

  bool keep_body(std::string_view bytes) {
    const auto status = info<long>(CURLINFO_RESPONSE_CODE);
    if (status == 200 && request_.take_whole) {
      request_.take_whole(response_.filled, bytes);
    } else if (status / 100 == 2 && !request_.into.empty()) {
      if (response_.filled + bytes.size() > request_.into.size()) return false;
      std::ranges::copy(bytes, request_.into.data() + response_.filled);
    } else {
      if (response_.body.size() + bytes.size() > request_.longest_body) return false;
      response_.body += bytes;
      return true;
    }
    response_.filled += bytes.size();
    return true;
  }

  static int on_connected(void* self, char* /*server*/, char* /*own*/, int /*server_port*/, int /*own_port*/) noexcept {
    static_cast<Transfer*>(self)->last_heard_ = Clock::now();
    return CURL_PREREQFUNC_OK;
  }

  /// Any other result than `size` ends the transfer.
  template <bool (Transfer::*Keep)(std::string_view)>
  static size_t on_bytes(const char* bytes, size_t /*one*/, size_t size, void* self) noexcept {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      const bool is_kept = (transfer.*Keep)({bytes, size});
      transfer.last_heard_ = Clock::now();
      return is_kept ? size : 0;
    } catch (...) {
      transfer.thrown_ = std::current_exception();
      return 0;
    }
  }

  /// Called at least once a second. Anything but 0 ends the transfer.
  static int on_progress(void* self, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                         curl_off_t /*sent*/) noexcept {
    const auto& transfer = *static_cast<const Transfer*>(self);
    const bool has_stalled =
        transfer.last_heard_ && Clock::now() - *transfer.last_heard_ >= transfer.patience_.with_silence;
    return has_stalled || transfer.stop_.stop_requested() ? 1 : 0;
  }

  CURL* handle_;
  const HttpRequest& request_;
  const Patience patience_;
  const std::stop_token& stop_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, LIBCURL(curl_slist_free_all)};
  std::array<char, CURL_ERROR_SIZE> message_{};
  std::optional<Clock::time_point> last_heard_;  ///< Empty until there is a connection.
  bool has_all_headers_ = false;
  std::exception_ptr thrown_;
  HttpResponse response_;
};

}  // namespace

HttpResponse ConnectionPool::exchange(const HttpRequest& request, Patience patience, const std::stop_token& stop) {
  Handle handle = take();
  HttpResponse response = Transfer(handle.get(), request, patience, stop).run();
  check_stop(stop);
  const Lock lock(mutex_);
  if (response.end == HttpResponse::End::kStalled) {
    idle_.clear();  // What silenced one connection, such as a change of network, has likely silenced the rest.
  } else if (response.end != HttpResponse::End::kUnreachable) {
    // One that never connected has nothing to keep, and libcurl 7.88 may refuse to set it up again.
    idle_.push_back(std::move(handle));
  }
  return response;
}

ConnectionPool::Handle ConnectionPool::take() {
  if (const Lock lock(mutex_); !idle_.empty()) {
    Handle handle = std::move(idle_.back());
    idle_.pop_back();
    return handle;
  }
  return {new_handle(), LIBCURL(curl_easy_cleanup)};
}

}  // namespace parquetfs::io
