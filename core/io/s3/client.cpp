#include "core/io/s3/client.h"

#include <pugixml.hpp>

#include <algorithm>
#include <charconv>
#include <limits>
#include <random>

#include "core/base/log.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/value/parse/time.h"

namespace parquetfs::io {
namespace {

constexpr int64_t kNanosInSecond = 1'000'000'000;

/// Takes `before` and then a number off the front of `text`.
bool take_number(std::string_view& text, std::string_view before, uint64_t& number) {
  if (!text.starts_with(before)) return false;
  const auto [end, error] = std::from_chars(text.data() + before.size(), text.data() + text.size(), number);
  text.remove_prefix(static_cast<size_t>(end - text.data()));
  return error == std::errc();
}

/// A listing spells a space as `+`. Empty if a `%` starts no escape.
std::optional<std::string> url_decoded(std::string text) {
  for (size_t at = 0; (at = text.find('%', at)) != std::string::npos;) {
    if (!leading_hex_byte(std::string_view(text).substr(++at))) return std::nullopt;
  }
  std::ranges::replace(text, '+', ' ');
  return percent_decoded(text);
}

/// `2024-01-02T03:04:05.678Z`, which is always in UTC.
std::optional<int64_t> parse_listed_time(std::string_view text) {
  TextCursor cursor(text);
  const std::optional<CivilDate> date = take_date(cursor, /*most_year_digits=*/4, /*least_digits=*/1);
  std::optional<CivilTime> time = cursor.skip("t") ? take_time(cursor) : std::nullopt;
  if (!date || !time) return std::nullopt;
  time->fraction = time->fraction.substr(0, 9);
  const std::optional<Moment> moment = moment_of(*date, time, "");
  return moment ? std::optional(seconds_as_ns(moment->seconds) + moment->nanos) : std::nullopt;
}

}  // namespace

std::optional<ListingPage> ListingPage::parse(std::string_view xml, std::string_view prefix) {
  pugi::xml_document document;
  if (!document.load_buffer(xml.data(), xml.size())) return std::nullopt;
  const pugi::xml_node root = document.child("ListBucketResult");
  const std::string_view truncated = root.child_value("IsTruncated");
  ListingPage page;
  if (truncated == "true") page.next_token = root.child_value("NextContinuationToken");
  if (truncated != "false" && page.next_token.empty()) return std::nullopt;

  const bool is_encoded = std::string_view(root.child_value("EncodingType")) == "url";
  const auto key_in = [&](const char* text) {
    const std::optional<std::string> key = is_encoded ? url_decoded(text) : text;
    return key && !key->empty() && key->starts_with(prefix) ? key : std::nullopt;
  };
  for (const pugi::xml_node& entry : root.children("Contents")) {
    std::optional<std::string> key = key_in(entry.child_value("Key"));
    const std::optional<int64_t> time = parse_listed_time(entry.child_value("LastModified"));
    const std::optional<uint64_t> size = whole_number<uint64_t>(entry.child_value("Size"));
    if (!key || !time || !size) return std::nullopt;
    page.objects.push_back({std::move(*key), bare_etag(entry.child_value("ETag")), *size, *time});
  }
  for (const pugi::xml_node& entry : root.children("CommonPrefixes")) {
    std::optional<std::string> below = key_in(entry.child_value("Prefix"));
    if (!below || !below->ends_with('/')) return std::nullopt;
    page.prefixes.push_back(std::move(*below));
  }
  return page;
}

S3ErrorBody S3ErrorBody::parse(std::string_view xml) {
  pugi::xml_document document;
  document.load_buffer(xml.data(), xml.size());
  const pugi::xml_node root = document.child("Error");
  return {root.child_value("Code"), root.child_value("Message"), root.child_value("Region")};
}

std::optional<ContentRange> ContentRange::parse(std::string_view header) {
  ContentRange range;
  const bool is_whole = take_number(header, "bytes ", range.first) && take_number(header, "-", range.last) &&
                        take_number(header, "/", range.total) && header.empty();
  return is_whole ? std::optional(range) : std::nullopt;
}

std::string bare_etag(std::string_view etag) {
  if (etag.size() >= 2 && etag.starts_with('"') && etag.ends_with('"')) etag = etag.substr(1, etag.size() - 2);
  return std::ranges::all_of(etag, [](char c) { return c >= ' ' && c <= '~'; }) ? std::string(etag) : "";
}

int64_t seconds_as_ns(int64_t seconds) {
  constexpr int64_t kMostSeconds = std::numeric_limits<int64_t>::max() / kNanosInSecond - 1;
  return std::clamp(seconds, -kMostSeconds, kMostSeconds) * kNanosInSecond;
}

namespace {

using std::chrono::milliseconds;

/// If one try in five fails, one request in 240 million fails them all. The pauses add up to 7 s at most.
constexpr int kMostTries = 12;
constexpr milliseconds kFirstPause{10};
constexpr milliseconds kLongestPause{1'000};
/// Each stall makes the next try wait this much longer: a server that answers nobody is given up after 2 + 4 + 6 s.
constexpr std::chrono::seconds kPatienceStep{2};
constexpr int kMostStalls = 3;
/// The requests that follow at once from a failure, such as the kernel's second try, need not wait it out again.
constexpr milliseconds kOutageMemory{500};
constexpr size_t kLongestErrorText = 400;
constexpr const char* kHashOfNoBody =
    "x-amz-content-sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

void pause_after(int tries, const std::stop_token& stop) {
  thread_local std::minstd_rand random(std::random_device{}());
  const milliseconds longest = std::min(kFirstPause * (1 << tries), kLongestPause);
  std::uniform_int_distribution<milliseconds::rep> jitter(longest.count() / 2, longest.count());
  sleep_for(milliseconds(jitter(random)), stop);
}

bool may_pass(const HttpResponse& response) {
  const long status = response.status;
  if (status == 400) return S3ErrorBody::parse(response.body).code == "RequestTimeout";
  return status == 408 || status == 429 || (status >= 500 && status != 501);
}

std::string_view server_of(std::string_view url) { return url.substr(0, url.find('/', url.find("//") + 2)); }

std::string_view meaning_of(const HttpResponse& response, bool is_signed) {
  const std::string code = S3ErrorBody::parse(response.body).code;
  if (code == "NoSuchBucket") return "no such bucket";
  if (code == "InvalidAccessKeyId") return "access denied: the server does not know the access key";
  if (code == "SignatureDoesNotMatch") return "access denied: the secret key is wrong";
  if (code == "ExpiredToken") return "access denied: the credentials have expired";
  if (response.status == 401 || response.status == 403) {
    return is_signed ? "access denied" : "access denied to a request with no credentials";
  }
  return response.status / 100 == 3 ? "the server redirects elsewhere, so check the endpoint and the region"
                                    : "the server refused the request";
}

}  // namespace

HttpResponse S3Client::send(const S3Request& request, const std::stop_token& stop) {
  fail_if_unreachable(request.path);
  const uint64_t answers_before = answers_;
  bool redirected = false;
  for (int tries = 1, stalls = 0;; ++tries) {
    check_stop(stop);
    const std::string region = region_of(request.path.bucket);
    HttpRequest sent = address(request, region);
    sent.patience = kPatienceStep * (stalls + 1);
    HttpResponse response = connections_.exchange(sent, stop);
    if (response.arrived()) ++answers_;
    if (response.arrived() && !redirected && learn_region(request.path.bucket, region, response)) {
      redirected = true;
      continue;
    }
    const std::string trouble = find_trouble(request, sent, response);
    if (trouble.empty()) return response;
    if (response.end == HttpResponse::End::kUntrusted) give_up(request.path, trouble, false);
    if (response.end == HttpResponse::End::kStalled) ++stalls;
    const bool answers_nobody = answers_ == answers_before;
    if (tries >= kMostTries || (stalls >= kMostStalls && answers_nobody)) {
      give_up(request.path, fmt::format("{} (tried {} times)", trouble, tries), answers_nobody && response.status == 0);
    }
    log(LogLevel::kDebug, fmt::format("{}: {}; trying again", request.path.text(), trouble));
    pause_after(tries, stop);
  }
}

Error S3Client::refusal(const S3Path& path, const HttpResponse& response) const {
  const std::string_view meaning = meaning_of(response, !settings_.credentials.empty());
  return Error(Fault::kIo, fmt::format("{} ({})", meaning, describe(response))).in_file(path.text());
}

std::string S3Client::region_of(const std::string& bucket) {
  const Lock lock(mutex_);
  const auto learnt = regions_.find(bucket);
  return learnt == regions_.end() ? settings_.region : learnt->second;
}

HttpRequest S3Client::address(const S3Request& request, const std::string& region) const {
  HttpRequest sent{.is_head = request.is_head, .headers = request.headers, .into = request.into};
  sent.url = request.query.empty() ? settings_.url_of(request.path, region)
                                   : settings_.url_of({request.path.bucket}, region) + '?' + request.query;
  sent.ca_bundle = settings_.ca_bundle;
  if (const S3Credentials& credentials = settings_.credentials; !credentials.empty()) {
    sent.signature = {fmt::format("aws:amz:{}:s3", region), credentials.key_id, credentials.secret};
    sent.headers.emplace_back(kHashOfNoBody);
    if (!credentials.session_token.empty())
      sent.headers.push_back("x-amz-security-token: " + credentials.session_token);
  }
  return sent;
}

bool S3Client::learn_region(const std::string& bucket, const std::string& tried, const HttpResponse& response) {
  if (response.status != 301 && response.status != 307 && response.status != 400) return false;
  std::string region =
      response.bucket_region.empty() ? S3ErrorBody::parse(response.body).region : response.bucket_region;
  if (region == tried || !is_region_name(region)) return false;
  const Lock lock(mutex_);
  regions_[bucket] = std::move(region);
  return true;
}

/// A server may repeat the credentials that it was sent.
std::string S3Client::describe(const HttpResponse& response) const {
  const S3ErrorBody body = S3ErrorBody::parse(response.body);
  std::string words = body.code + (body.message.empty() ? "" : ": ") + body.message;
  const S3Credentials& credentials = settings_.credentials;
  for (const std::string* secret : {&credentials.session_token, &credentials.secret, &credentials.key_id}) {
    if (secret->empty()) continue;
    for (size_t at = 0; (at = words.find(*secret, at)) != std::string::npos; at += secret->size()) {
      std::fill_n(words.data() + at, secret->size(), '*');
    }
  }
  words.resize(std::min(words.size(), kLongestErrorText));
  std::ranges::replace_if(
      words, [](unsigned char c) { return c < ' '; }, ' ');
  return fmt::format("HTTP {}{}{}", response.status, words.empty() ? "" : " ", words);
}

/// Empty if the answer is definite.
std::string S3Client::find_trouble(const S3Request& request, const HttpRequest& sent,
                                   const HttpResponse& response) const {
  const std::string_view server = server_of(sent.url);
  if (response.end == HttpResponse::End::kUntrusted) {
    return fmt::format("cannot verify the certificate of {}: {}; AWS_CA_BUNDLE names the certificates to trust", server,
                       response.failure);
  }
  if (!response.arrived()) {
    return fmt::format("{} {}: {}", response.status == 0 ? "cannot reach" : "lost the connection to", server,
                       response.failure);
  }
  if (may_pass(response)) return fmt::format("{} keeps failing: {}", server, describe(response));
  const std::string flaw = response.succeeded() && request.find_flaw ? request.find_flaw(response) : "";
  return flaw.empty() ? flaw : fmt::format("{} sent {}", server, flaw);
}

void S3Client::fail_if_unreachable(const S3Path& path) {
  const Lock lock(mutex_);
  if (std::chrono::steady_clock::now() < outage_until_) throw Error(Fault::kIo, outage_).in_file(path.text());
}

void S3Client::give_up(const S3Path& path, const std::string& cause, bool is_unreachable) {
  if (is_unreachable) {
    const Lock lock(mutex_);
    outage_ = cause;
    outage_until_ = std::chrono::steady_clock::now() + kOutageMemory;
  }
  throw Error(Fault::kIo, cause).in_file(path.text());
}

}  // namespace parquetfs::io
