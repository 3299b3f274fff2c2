#include "core/io/web/web_file.h"

#include "core/base/temp_file.h"
#include "core/base/text.h"
#include "core/io/crypto.h"
#include "core/io/http/ranged_file.h"

namespace parquetfs::io {
namespace {

using SteadyClock = std::chrono::steady_clock;

/// Starts a version that is a digest of a copy. No ETag holds it.
constexpr char kDigestMark = '\n';

/// Ends the server's own version, where the path that a redirect led to follows. Two files that were published together
/// may share an ETag, and a redirect may move from one to the other.
constexpr char kRedirectMark = '\r';

bool says_gone(const HttpResponse& response) { return response.status == 404 || response.status == 410; }

/// As the server spells it, which is how it wants it back.
std::string etag_in(const HttpResponse& response) {
  std::string etag = response.header("etag");
  return bare_etag(etag).empty() ? "" : etag;
}

/// Whether the file was modified in the second of this answer, and so could change again with no change of its time.
bool is_just_modified(const HttpResponse& response) {
  return response.modified_s > 0 && parse_http_time(response.header("date")) == seconds_as_ns(response.modified_s);
}

/// Empty if the answer gives nothing that would show a change.
std::string version_in(const HttpResponse& response, uint64_t size) {
  return remote_version(etag_in(response), size, is_just_modified(response) ? 0 : seconds_as_ns(response.modified_s));
}

}  // namespace

/// The whole of a file, from one answer.
class WebFile::Copy {
 public:
  Copy(const IoContext& io, std::string path) : folder_(temp_folder(io.options())), path_(std::move(path)) {}

  /// For HttpRequest::take_whole.
  void write(uint64_t offset, std::string_view bytes) {
    if (!file_.is_open()) file_ = open_unnamed_file(folder_);
    if (!file_.is_open() || !write_at(file_, offset, bytes)) fail_to("write");
  }

  void read(uint64_t offset, std::span<char> out) const {
    if (!read_at(file_, offset, out)) fail_to("read");
  }

  /// A version for a file that its server gives none.
  std::string digest(uint64_t size) const {
    std::string hash, block;
    for (uint64_t at = 0; at < size; at += block.size()) {
      block.resize(std::min(size - at, uint64_t{1} << 20));
      read(at, block);
      hash = sha256(hash.append(sha256(block)));
    }
    return kDigestMark + hex_of(hash);
  }

  FileInfo info;
  /// Set if only another download could show a change: until then it counts as the current version.
  std::optional<SteadyClock::time_point> trusted_until;

 private:
  [[noreturn]] void fail_to(std::string_view action) const {
    const std::string cause = std::generic_category().message(errno);
    throw Error(Fault::kIo, fmt::format("cannot {} its temporary copy in {}: {}; --temp-dir names that folder", action,
                                        folder_, cause))
        .in_file(path_);
  }

  const std::string folder_, path_;
  FileDescriptor file_{-1};
};

class WebFile::Reader final : public RangedFile {
 public:
  Reader(const IoContext& io, const FileInfo& file, std::shared_ptr<WebFile> web)
      : RangedFile(io, file), web_(std::move(web)) {}

  void read(uint64_t offset, std::span<char> out) override {
    if (out.empty()) return;
    check_range(offset, out.size());
    WebFile& web = *web_;
    Lock lock(web.mutex_);
    if (!web.probed_.wait(web.mutex_, io_.stop(), [&]() REQUIRES(web.mutex_) { return !web.is_probing_; }))
      io_.check_stop();
    const std::shared_ptr<const Copy> copy = web.copy_;
    const bool is_copied = copy && copy->info.version == file_.version && copy->info.size == file_.size;
    if (!is_copied && file_.version.starts_with(kDigestMark)) fail_as_changed();
    const bool probes = !is_copied && !web.serves_ranges_;
    web.is_probing_ = probes;
    lock.unlock();
    if (is_copied) return copy->read(offset, out);
    const ScopeExit give_way([&] {
      const Lock again(web.mutex_);
      if (probes) web.is_probing_ = false;
      web.probed_.notify_all();
    });
    RangedFile::read(offset, out);
  }

 private:
  HttpResponse send(HttpCall call, uint64_t first, const std::string& tag) override {
    WebFile& web = *web_;
    // The server that redirects may have an ETag of its own. A weak one never matches.
    if (const Lock lock(web.mutex_); tag.starts_with('"') && !web.is_redirected_)
      call.request.headers.emplace_back("If-Match", tag);
    const auto copy = std::make_shared<Copy>(io_, file_.path);
    call.request.take_whole = [&](uint64_t offset, std::string_view bytes) {
      if (offset + bytes.size() > file_.size) fail_as_other_size("more");
      copy->write(offset, bytes);
    };
    call.find_flaw = [this, in_range = std::move(call.find_flaw)](const HttpResponse& response) -> std::string {
      if (response.status != 200) return in_range(response);
      check_version(response, response.filled);
      return {};
    };
    HttpResponse response = web.send_where_it_led(io_, call);
    if (response.status == 200) copy->read(first, call.request.into);
    copy->info = file_;
    const Lock lock(web.mutex_);
    if (response.status == 200) web.copy_ = copy;
    if (response.succeeded()) web.serves_ranges_ = response.status != 200;
    return response;
  }

  std::string tag_in(const HttpResponse& response) const override { return etag_in(response); }
  bool is_missing(const HttpResponse& response) const override { return says_gone(response); }
  Error refusal(const HttpResponse& response) const override { return web_->refusal(response); }

  const std::shared_ptr<WebFile> web_;
};

std::unique_ptr<ByteSource> WebFile::open(const IoContext& io, const FileInfo& file) {
  FileInfo pinned = file;
  pinned.version.erase(std::min(pinned.version.find(kRedirectMark), pinned.version.size()));
  return std::make_unique<Reader>(io, pinned, shared_from_this());
}

std::optional<FileInfo> WebFile::stat(const IoContext& io) {
  HttpResponse response;
  std::optional<FileInfo> file = look_up(io, response);
  const std::optional<Url> answered = Url::parse(response.url);
  if (!file || !answered || answered->path == url_.path || file->version.starts_with(kDigestMark)) return file;
  // A path may hold a ticket.
  file->version += kRedirectMark + hex_of(sha256(answered->path));
  const Lock lock(mutex_);
  if (std::exchange(redirected_version_, file->version) != file->version && response.filled == 0) copy_ = nullptr;
  return file;
}

/// Leaves the last answer in `response`, if it asks.
std::optional<FileInfo> WebFile::look_up(const IoContext& io, HttpResponse& response) {
  Lock lock(mutex_);
  const std::shared_ptr<const Copy> copy = copy_;
  const bool is_redirected = is_redirected_;
  led_to_.reset();
  lock.unlock();
  if (copy && copy->trusted_until > SteadyClock::now()) return copy->info;

  response = send_to(io, url_, {.request = {.method = "HEAD"}, .is_optional = true});
  if (std::optional<FileInfo> file = described_by(io, response)) return file;
  const int64_t promised = response.succeeded() ? response.content_length : -1;
  // A URL that is signed for GET refuses HEAD.
  NamedValues headers{{"Range", "bytes=0-0"}};
  if (copy && copy->info.version.ends_with('"') && !is_redirected)
    headers.emplace_back("If-None-Match", copy->info.version);
  std::optional<FileInfo> file = fetch(io, std::move(headers), promised, response);
  if (response.status == 304 && copy) return copy->info;
  if (!file && (response.succeeded() || response.status == 416)) file = fetch(io, {}, promised, response);
  if (!file && !says_gone(response)) throw refusal(response);
  return file;
}

/// Empty unless the answer is a success that gives a size and a version.
std::optional<FileInfo> WebFile::described_by(const IoContext& io, const HttpResponse& response) const {
  const std::optional<ContentRange> range = ContentRange::parse(response.header("content-range"));
  // Some servers answer HEAD with the length of its own empty body.
  if (response.status == 206 ? !range : response.status != 200 || response.content_length <= 0) return std::nullopt;
  const uint64_t size = response.status == 206 ? range->total : static_cast<uint64_t>(response.content_length);
  std::string version = version_in(response, size);
  if (version.empty()) return std::nullopt;
  // Many servers make the ETag of that time and the size. What is kept for good must be the last that has it.
  if (is_just_modified(response) && !io.options().remote.cache_dir.empty())
    sleep_for(std::chrono::seconds(1), io.stop());
  return FileInfo{
      .path = path_, .size = size, .mtime_ns = seconds_as_ns(response.modified_s), .version = std::move(version)};
}

/// Sends a GET, and keeps a copy if the whole file comes. `promised` is the size that a HEAD gave, or -1.
std::optional<FileInfo> WebFile::fetch(const IoContext& io, NamedValues headers, int64_t promised,
                                       HttpResponse& response) {
  const auto copy = std::make_shared<Copy>(io, path_);
  const auto take_whole = [&](uint64_t offset, std::string_view bytes) { copy->write(offset, bytes); };
  const auto find_flaw = [&](const HttpResponse& answer) {
    const bool ends_by_closing = answer.content_length < 0 && answer.header("transfer-encoding").empty();
    return answer.status == 200 && ends_by_closing && std::cmp_less(answer.filled, promised)
               ? "a body that is cut short"
               : "";
  };
  response =
      send_to(io, url_, {.request = {.headers = std::move(headers), .take_whole = take_whole}, .find_flaw = find_flaw});
  if (response.status != 200) return described_by(io, response);
  copy->info = {.path = path_,
                .size = response.filled,
                .mtime_ns = seconds_as_ns(response.modified_s),
                .version = is_just_modified(response) ? "" : version_in(response, response.filled)};
  if (copy->info.version.empty()) {
    copy->info.version = copy->digest(response.filled);
    copy->trusted_until = SteadyClock::now() + io.options().refresh.value_or(kRemoteRefresh);
  }
  const Lock lock(mutex_);
  copy_ = copy;
  return copy->info;
}

HttpResponse WebFile::send_to(const IoContext& io, const Url& url, HttpCall call) {
  call.subject = path_;
  call.request.url = url.text();
  call.follows_redirects = true;
  for (const Url* signed_url : {&url_, &url})
    std::ranges::move(secrets_in(*signed_url), std::back_inserter(call.request.secrets));
  const TokenSource tokens = url.origin() == url_.origin() ? access_->tokens_for(url_) : nullptr;
  call.authorize = [&](HttpRequest& request) { add_bearer_token(request, tokens, io.stop()); };
  HttpResponse response = access_->client.send(call, io.stop());
  if (response.url == call.request.url) return response;
  const Lock lock(mutex_);
  is_redirected_ = true;
  if (response.status == 206) led_to_ = Url::parse(response.url);
  return response;
}

/// Spares each read its redirects, for as long as the place that they led to answers.
HttpResponse WebFile::send_where_it_led(const IoContext& io, const HttpCall& call) {
  Lock lock(mutex_);
  const std::optional<Url> led_to = led_to_;
  lock.unlock();
  if (!led_to) return send_to(io, url_, call);
  try {
    HttpResponse response = send_to(io, *led_to, call);
    if (response.succeeded()) return response;
  } catch (const Error& error) {
    if (error.fault() != Fault::kIo) throw;
  }
  lock.lock();
  if (led_to_ && led_to_->text() == led_to->text()) led_to_.reset();
  lock.unlock();
  return send_to(io, url_, call);
}

Error WebFile::refusal(const HttpResponse& response) const {
  return refusal_of(path_, access_->meaning_of(url_, response), response);
}

}  // namespace parquetfs::io
