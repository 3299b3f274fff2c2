#include "core/io/http/client.h"

#include <algorithm>
#include <array>
#include <random>
#include <set>

#include "core/base/log.h"
#include "core/base/parallel.h"
#include "core/base/process.h"
#include "core/base/text.h"

namespace parquetfs::io {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using End = HttpResponse::End;

/// If one try in five fails, one request in 240 million fails them all. The pauses add up to 7 s at most.
constexpr int kMostTries = 12;
constexpr milliseconds kFirstPause = 10ms, kLongestPause = 1s;
/// Each try that makes no connection gives the next this much longer, up to a limit for them all.
constexpr milliseconds kConnectStep = 2s, kLongestWithNoConnection = 12s;
/// The silence that the first tries bear, where it is much less than `--timeout` and the server has not been that slow.
constexpr std::array<milliseconds, 2> kShortSilences{2s, 10s};
/// While others are being answered, a call may wait out `--timeout` this often.
constexpr int kMostTimeouts = 3;
/// The requests that follow at once from a failure, such as the kernel's second try, need not wait it out again.
constexpr milliseconds kOutageMemory = 500ms;
constexpr int kMostRedirects = 10;
constexpr size_t kLongestErrorText = 400;

bool may_pass(const HttpResponse& response) {
  const long status = response.status;
  const std::string& code = response.error.code;
  // AWS throttles with a 400.
  if (status == 400)
    return code == "RequestTimeout" || code == "IDPCommunicationError" || code.starts_with("Throttling");
  return status == 408 || status == 429 || (status >= 500 && status != 501);
}

bool is_redirect(const HttpResponse& response) {
  return response.status / 100 == 3 && response.status != 304 && !response.redirect_to.empty();
}

std::string origin_of(const std::string& url) { return Url::parse(url).value_or(Url()).origin(); }

/// libcurl repeats a proxy's URL if it cannot parse it.
std::vector<std::string> proxy_logins() {
  std::vector<std::string> logins;
  for (const char* variable : {"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}) {
    const std::string proxy = environment_variable(variable);
    if (const size_t at = proxy.rfind('@'); at != std::string::npos) logins.push_back(proxy.substr(0, at));
  }
  return logins;
}

/// A server may repeat what it was sent, encoded or not.
std::string fit_to_show(std::string words, const HttpRequest& request) {
  if (words.empty()) return words;
  std::vector<std::string> secrets = proxy_logins();
  secrets.insert(secrets.end(), request.secrets.begin(), request.secrets.end());
  for (const auto& [name, value] : request.credentials) secrets.push_back(value.substr(value.rfind(' ') + 1));
  std::ranges::sort(secrets, std::greater<>(), &std::string::size);
  for (const std::string& secret : secrets) {
    if (secret.empty()) continue;
    for (const std::string& form : {secret, url_encoded(secret), percent_decoded(secret)}) {
      for (size_t at = 0; (at = words.find(form, at)) != std::string::npos; ++at)
        words.replace(at, form.size(), 1, '*');
    }
  }
  words.resize(std::min(words.size(), kLongestErrorText));
  std::ranges::replace_if(
      words, [](unsigned char c) { return c < ' '; }, ' ');
  return words;
}

}  // namespace

/// The state of one call.
class HttpClient::Tries {
 public:
  Tries(HttpClient& client, const HttpCall& call, const std::stop_token& stop)
      : client_(client), call_(call), stop_(stop) {}

  HttpResponse run() {
    while (true) {
      check_stop(stop_);
      const HttpRequest request = next_request();
      HttpResponse response = exchange(request);
      if (response.arrived() && (follow(response) || mend(request, response))) continue;
      const std::string trouble = find_trouble(request, response);
      if (trouble.empty()) return response;
      count_failure(response, trouble);
      log(LogLevel::kDebug, fmt::format("{}: {}; trying again", call_.subject, trouble));
      pause_after(response);
    }
  }

 private:
  HttpRequest next_request() const {
    HttpRequest request = call_.request;
    if (call_.authorize) call_.authorize(request);
    if (!redirect_) return request;
    if (redirect_->origin() != origin_of(request.url)) {
      request.credentials.clear();
      request.mend = nullptr;
    }
    request.url = redirect_->text();
    std::ranges::move(secrets_in(*redirect_), std::back_inserter(request.secrets));
    return request;
  }

  HttpResponse exchange(const HttpRequest& request) {
    const std::string origin = origin_of(request.url);
    Lock lock(client_.mutex_);
    const Server before = client_.servers_[origin];
    lock.unlock();
    const Clock::time_point began = Clock::now();
    if (std::exchange(origin_, origin) != origin) {
      if (began < before.outage_until) give_up(before.outage);
      answers_before_ = before.answers;
    }
    if (unconnected_tries_ == 0) unconnected_since_ = began;
    const auto left = std::chrono::ceil<milliseconds>(unconnected_since_ + kLongestWithNoConnection - began);
    silence_ = silence_to_bear(request, before.slowest_answer);
    const Patience patience{std::min(kConnectStep * (unconnected_tries_ + 1), std::max(left, kConnectStep)), silence_};

    HttpResponse response = client_.connections_.exchange(request, patience, stop_);
    response.failure = fit_to_show(response.failure, request);
    unconnected_tries_ = response.end == End::kUnreachable ? unconnected_tries_ + 1 : 0;
    if (!response.arrived()) return response;
    if (!response.succeeded()) {
      const ServerError said = ServerError::parse(response.body);
      response.error = {fit_to_show(said.code, request), fit_to_show(said.message, request)};
    }
    lock.lock();
    Server& server = client_.servers_[origin];
    ++server.answers;
    // It fades, so that one slow answer does not leave a mount slow to notice dead connections.
    server.slowest_answer = std::max(server.slowest_answer * 7 / 8, Clock::now() - began);
    return response;
  }

  milliseconds silence_to_bear(const HttpRequest& request, Clock::duration slowest_answer) const {
    if (request.method == "POST") return client_.timeout_;
    for (const milliseconds brief : kShortSilences) {
      if (brief > longest_stall_ && brief > slowest_answer && 2 * brief <= client_.timeout_) return brief;
    }
    return client_.timeout_;
  }

  bool follow(const HttpResponse& response) {
    if (!call_.follows_redirects || !is_redirect(response)) return false;
    if (++redirects_ > kMostRedirects) give_up(fmt::format("it is redirected more than {} times", kMostRedirects));
    redirect_ = Url::parse(response.redirect_to);
    if (!redirect_) give_up(fmt::format("{} redirects to a URL that is not http or https, or names a user", origin_));
    if (origin_.starts_with("https:") && redirect_->scheme != "https") {
      give_up(fmt::format("{} redirects to {}, which is not encrypted", origin_, redirect_->origin()));
    }
    return true;
  }

  bool mend(const HttpRequest& request, const HttpResponse& response) {
    if (response.succeeded() || !request.mend || may_pass(response) || mended_.size() == kMostTries) return false;
    const std::pair cause(response.status, response.error.code);
    if (mended_.contains(cause) || !request.mend(response)) return false;
    mended_.insert(cause);
    return true;
  }

  /// Empty if the answer is definite.
  std::string find_trouble(const HttpRequest& request, const HttpResponse& response) const {
    if (response.end == End::kUntrusted) {
      give_up(fmt::format("cannot verify the certificate of {}: {}; {} names the certificates to trust", origin_,
                          response.failure, request.ca_bundle.empty() ? "SSL_CERT_FILE" : "AWS_CA_BUNDLE"));
    }
    if (!response.arrived()) {
      return fmt::format("{} {}: {}", response.status == 0 ? "cannot reach" : "lost the connection to", origin_,
                         response.failure);
    }
    if (call_.is_optional && response.status / 100 == 5 && response.status != 503) return {};
    if (may_pass(response)) return fmt::format("{} keeps failing: {}", origin_, response.describe());
    if (!response.succeeded()) return {};
    if (response.end == End::kTooLong && request.into.empty()) {
      past_limit("{}: the answer of {} is past the limit of {} MiB", call_.subject, origin_,
                 request.longest_body >> 20);
    }
    const std::string flaw = call_.find_flaw ? call_.find_flaw(response) : "";
    return flaw.empty() ? flaw : fmt::format("{} sent {}", origin_, flaw);
  }

  /// Throws if no try is left.
  void count_failure(const HttpResponse& response, const std::string& trouble) {
    ++failures_;
    if (response.end == End::kStalled) {
      longest_stall_ = silence_;
      timeouts_ += silence_ == client_.timeout_ ? 1 : 0;
    }
    const Lock lock(client_.mutex_);
    Server& server = client_.servers_[origin_];
    const bool answers_nobody = server.answers == answers_before_;
    const bool is_down =
        unconnected_tries_ > 0 && Clock::now() >= unconnected_since_ + kLongestWithNoConnection - 500ms;
    const bool is_silent = timeouts_ > 0 && failures_ > 1;
    if (failures_ < kMostTries && timeouts_ < kMostTimeouts && !(answers_nobody && (is_down || is_silent))) return;
    const std::string cause = fmt::format("{} (tried {} times)", trouble, failures_);
    if (answers_nobody && response.status == 0) {
      server.outage = cause;
      server.outage_until = Clock::now() + kOutageMemory;
    }
    give_up(cause);
  }

  /// A server that asks for a longer pause gets it, as far as all the pauses stay within `--timeout`.
  void pause_after(const HttpResponse& response) const {
    thread_local std::minstd_rand random(std::random_device{}());
    const milliseconds longest = std::min(kFirstPause * (1 << failures_), kLongestPause);
    std::uniform_int_distribution<milliseconds::rep> jitter(longest.count() / 2, longest.count());
    const std::chrono::seconds asked(whole_number<uint16_t>(response.header("retry-after")).value_or(0));
    sleep_for(std::max(milliseconds(jitter(random)), std::min<milliseconds>(asked, client_.timeout_ / kMostTries)),
              stop_);
  }

  [[noreturn]] void give_up(const std::string& cause) const { throw Error(Fault::kIo, cause).in_file(call_.subject); }

  HttpClient& client_;
  const HttpCall& call_;
  const std::stop_token& stop_;
  std::string origin_;  ///< Of the last try.
  uint64_t answers_before_ = 0;
  std::optional<Url> redirect_;
  std::set<std::pair<long, std::string>> mended_;
  int failures_ = 0, timeouts_ = 0, redirects_ = 0, unconnected_tries_ = 0;
  Clock::time_point unconnected_since_;
  milliseconds silence_{0}, longest_stall_{0};
};

HttpResponse HttpClient::send(const HttpCall& call, const std::stop_token& stop) {
  return Tries(*this, call, stop).run();
}

Error refusal_of(std::string_view subject, std::string_view meaning, const HttpResponse& response) {
  return Error(Fault::kIo, fmt::format("{} ({})", meaning, response.describe())).in_file(subject);
}

bool is_denial(const Error& error) { return error.fault() == Fault::kIo && error.cause().starts_with("access denied"); }

}  // namespace parquetfs::io
