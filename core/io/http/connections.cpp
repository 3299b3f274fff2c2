#include "core/io/http/connections.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <new>

#include "core/base/error.h"

namespace parquetfs::io {
namespace {

/// The functions of libcurl. It is loaded on first use, since linking it would slow the start of every local query.
struct CurlLibrary {
  decltype(&curl_easy_init) easy_init;
  decltype(&curl_easy_cleanup) easy_cleanup;
  decltype(&curl_easy_reset) easy_reset;
  CURLcode (*easy_setopt)(CURL*, CURLoption, ...);
  CURLcode (*easy_getinfo)(CURL*, CURLINFO, ...);
  decltype(&curl_easy_perform) easy_perform;
  decltype(&curl_easy_header) easy_header;
  decltype(&curl_easy_strerror) easy_strerror;
  decltype(&curl_slist_append) slist_append;
  decltype(&curl_slist_free_all) slist_free_all;
};

void* loaded(void* found) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (found == nullptr) unsupported("S3 needs libcurl 7.88 or later (the package libcurl4): {}", dlerror());
  return found;
}

CurlLibrary load_curl() {
  void* library = loaded(dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL));
  const auto bind = [library]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(loaded(dlsym(library, name)));
  };
  CurlLibrary functions{};
  bind(functions.easy_init, "curl_easy_init");
  bind(functions.easy_cleanup, "curl_easy_cleanup");
  bind(functions.easy_reset, "curl_easy_reset");
  bind(functions.easy_setopt, "curl_easy_setopt");
  bind(functions.easy_getinfo, "curl_easy_getinfo");
  bind(functions.easy_perform, "curl_easy_perform");
  bind(functions.easy_header, "curl_easy_header");
  bind(functions.easy_strerror, "curl_easy_strerror");
  bind(functions.slist_append, "curl_slist_append");
  bind(functions.slist_free_all, "curl_slist_free_all");
  decltype(&curl_global_init) global_init = nullptr;
  bind(global_init, "curl_global_init");
  if (const CURLcode code = global_init(CURL_GLOBAL_DEFAULT); code != CURLE_OK) {
    fail(Fault::kIo, "cannot start libcurl: {}", functions.easy_strerror(code));
  }
  return functions;
}

/// Throws if the library is not installed.
const CurlLibrary& curl() {
  static const CurlLibrary functions = load_curl();
  return functions;
}

/// A page of 1,000 of the longest keys, every byte escaped, is a fifth of this.
constexpr size_t kLongestBody = size_t{16} << 20;
constexpr long kReceiveBuffer = 128L * 1024;
/// A server that only drips is never silent, and must not hold a reader for ever.
constexpr long kLeastBytesPerSecond = 100;
constexpr long kLongestDripSeconds = 30;

/// One request and its answer, on a handle that is free again afterwards.
class Transfer {
 public:
  Transfer(CURL* handle, const HttpRequest& request, const std::stop_token& stop)
      : handle_(handle), request_(request), stop_(stop) {
    set(CURLOPT_URL, request.url.c_str());
    // Later versions of libcurl will not sign with this option, so only the keys that need it get it.
    if (request.url.find("/./") != std::string::npos || request.url.find("/../") != std::string::npos) {
      set(CURLOPT_PATH_AS_IS, 1L);
    }
    set(CURLOPT_NOBODY, request.is_head ? 1L : 0L);
    set(CURLOPT_USERAGENT, "parquetfs");
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_FILETIME, 1L);
    set(CURLOPT_BUFFERSIZE, kReceiveBuffer);
    set(CURLOPT_LOW_SPEED_LIMIT, kLeastBytesPerSecond);
    set(CURLOPT_LOW_SPEED_TIME, kLongestDripSeconds);
    set(CURLOPT_ERRORBUFFER, message_.data());
    set(CURLOPT_WRITEFUNCTION, &Transfer::on_body);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_XFERINFOFUNCTION, &Transfer::on_progress);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    for (const std::string& header : request.headers) add_header(header);
    trust(request.ca_bundle);
    if (request.signature) sign(*request.signature);
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl().easy_reset(handle_); }

  /// With no bundle, the system's folder of certificates serves alone: parsing its bundle would slow each connection.
  void trust(const std::string& bundle) {
    set(CURLOPT_CAINFO, bundle.empty() ? nullptr : bundle.c_str());
    if (!bundle.empty()) set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }

  void sign(const HttpSignature& signature) {
    set(CURLOPT_AWS_SIGV4, signature.scope.c_str());
    set(CURLOPT_USERNAME, signature.key_id.c_str());
    set(CURLOPT_PASSWORD, signature.secret.c_str());
  }

  HttpResponse run() {
    set(CURLOPT_HTTPHEADER, headers_.get());
    const CURLcode code = curl().easy_perform(handle_);
    response_.end = end_for(code);
    if (response_.end == HttpResponse::End::kStalled) {
      response_.failure = fmt::format("timed out: it sent nothing for {} s", request_.patience.count());
    } else if (!response_.arrived()) {
      response_.failure = message_.front() != '\0' ? message_.data() : curl().easy_strerror(code);
    }
    response_.status = info<long>(CURLINFO_RESPONSE_CODE);
    response_.content_length = info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T);
    response_.modified_s = std::max<curl_off_t>(info<curl_off_t>(CURLINFO_FILETIME_T), 0);
    response_.etag = header("ETag");
    response_.content_range = header("Content-Range");
    response_.bucket_region = header("x-amz-bucket-region");
    return std::move(response_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  template <typename Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl().easy_setopt(handle_, option, value);
    if (code != CURLE_OK) fail(Fault::kIo, "libcurl refused option {}: {}", int{option}, curl().easy_strerror(code));
  }

  template <typename Value>
  Value info(CURLINFO which) const {
    Value value{};
    curl().easy_getinfo(handle_, which, &value);
    return value;
  }

  std::string header(const char* name) const {
    curl_header* found = nullptr;
    return curl().easy_header(handle_, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value : "";
  }

  void add_header(const std::string& line) {
    curl_slist* first = curl().slist_append(headers_.get(), line.c_str());
    if (first == nullptr) throw std::bad_alloc();
    if (!headers_) headers_.reset(first);
  }

  static HttpResponse::End end_for(CURLcode code) {
    switch (code) {
      case CURLE_OK: return HttpResponse::End::kComplete;
      case CURLE_WRITE_ERROR: return HttpResponse::End::kTooLong;
      case CURLE_ABORTED_BY_CALLBACK: return HttpResponse::End::kStalled;
      case CURLE_PEER_FAILED_VERIFICATION:
      case CURLE_SSL_CACERT_BADFILE: return HttpResponse::End::kUntrusted;
      default: return HttpResponse::End::kBroken;
    }
  }

  bool keep(std::string_view bytes) {
    last_heard_ = Clock::now();
    if (request_.into.empty() || info<long>(CURLINFO_RESPONSE_CODE) / 100 != 2) {
      if (response_.body.size() + bytes.size() > kLongestBody) return false;
      response_.body += bytes;
    } else {
      if (response_.filled + bytes.size() > request_.into.size()) return false;
      std::ranges::copy(bytes, request_.into.data() + response_.filled);
      response_.filled += bytes.size();
    }
    return true;
  }

  static size_t on_body(const char* bytes, size_t /*one*/, size_t size, void* self) noexcept {
    try {
      return static_cast<Transfer*>(self)->keep({bytes, size}) ? size : 0;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  /// Called at least once a second. Anything but 0 ends the transfer.
  static int on_progress(void* self, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                         curl_off_t /*sent*/) noexcept {
    const auto& transfer = *static_cast<const Transfer*>(self);
    const bool has_stalled = Clock::now() - transfer.last_heard_ >= transfer.request_.patience;
    return has_stalled || transfer.stop_.stop_requested() ? 1 : 0;
  }

  CURL* handle_;
  const HttpRequest& request_;
  const std::stop_token& stop_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl().slist_free_all};
  std::array<char, CURL_ERROR_SIZE> message_{};
  Clock::time_point last_heard_ = Clock::now();
  HttpResponse response_;
};

}  // namespace

HttpResponse ConnectionPool::exchange(const HttpRequest& request, const std::stop_token& stop) {
  Handle handle = take();
  HttpResponse response = Transfer(handle.get(), request, stop).run();
  check_stop(stop);
  const Lock lock(mutex_);
  if (response.end == HttpResponse::End::kStalled) {
    idle_.clear();  // What silenced one connection, such as a change of network, has likely silenced the rest.
  } else {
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
  Handle handle(curl().easy_init(), curl().easy_cleanup);
  if (!handle) throw std::bad_alloc();
  return handle;
}

}  // namespace parquetfs::io
