#include "core/io/http/ranged_file.h"

#include <algorithm>

namespace parquetfs::io {
namespace {

/// Starts a version that is a size and a time. No tag holds it.
constexpr char kNoTag = '\t';

/// What part of the file a success holds. A server may answer a range with the whole.
std::optional<ContentRange> range_in(const HttpResponse& response) {
  if (response.status == 206) return ContentRange::parse(response.header("content-range"));
  if (response.status != 200 || response.content_length < 0) return std::nullopt;
  const auto size = static_cast<uint64_t>(response.content_length);
  return ContentRange{0, size - 1, size};
}

}  // namespace

std::string remote_version(std::string tag, uint64_t size, int64_t mtime_ns) {
  if (!tag.empty() || mtime_ns <= 0) return tag;
  return fmt::format("{}{}.{}", kNoTag, size, mtime_ns / seconds_as_ns(1));
}

std::string bare_etag(std::string_view etag) {
  if (etag.size() >= 2 && etag.starts_with('"') && etag.ends_with('"')) etag = etag.substr(1, etag.size() - 2);
  return std::ranges::all_of(etag, [](char c) { return c >= ' ' && c <= '~'; }) ? std::string(etag) : "";
}

void RangedFile::read(uint64_t offset, std::span<char> out) {
  if (out.empty()) return;
  check_range(offset, out.size());
  HttpCall call{
      .subject = file_.path,
      .request = {.headers = {{"Range", fmt::format("bytes={}-{}", offset, offset + out.size() - 1)}}, .into = out},
      .find_flaw = [&](const HttpResponse& response) { return find_flaw(response, offset, out.size()); }};
  const HttpResponse response = send(std::move(call), offset, pinned_tag());
  if (!response.succeeded()) explain(response);
}

void RangedFile::check_range(uint64_t offset, size_t size) const {
  if (offset <= file_.size && size <= file_.size - offset) return;
  fail_as(Fault::kCorrupt, fmt::format("the file has no byte at offset {}", std::max(offset, file_.size)));
}

std::string RangedFile::pinned_tag() {
  const Lock lock(mutex_);
  return version_.starts_with(kNoTag) ? "" : version_;
}

std::string RangedFile::find_flaw(const HttpResponse& response, uint64_t offset, size_t size) {
  const std::optional<ContentRange> range = range_in(response);
  if (!range) return "an answer that does not say which bytes it holds";
  check_version(response, range->total);
  if (range->first != offset || range->last != offset + size - 1)
    return "other bytes than the range that was asked for";
  const bool is_exact = response.end == HttpResponse::End::kComplete && response.filled == size;
  return is_exact ? "" : "a body of the wrong length";
}

void RangedFile::check_version(const HttpResponse& response, uint64_t size) {
  const std::string tag = tag_in(response), by_time = remote_version("", size, seconds_as_ns(response.modified_s));
  const Lock lock(mutex_);
  const std::string seen = tag.empty() || version_.starts_with(kNoTag) ? by_time : tag;
  // Some servers give a tag in a listing, and none with a range.
  const std::string wanted = tag.empty() && !version_.empty() && !version_.starts_with(kNoTag)
                                 ? remote_version("", file_.size, file_.is_recorded ? 0 : file_.mtime_ns)
                                 : version_;
  if (seen.empty() || wanted.empty() != version_.empty()) {
    fail_as(Fault::kIo, "the server gives no ETag, so a change to the file could go unseen");
  }
  if (!wanted.empty() && seen != wanted) fail_as_changed();
  if (size != file_.size) fail_as_other_size(std::to_string(size));
  if (version_.empty()) version_ = seen;
}

void RangedFile::fail_as_other_size(std::string_view size) const {
  if (!file_.is_recorded) fail_as_changed();
  fail_as(Fault::kCorrupt, fmt::format("it has {} bytes, but the table says {}", size, file_.size));
}

void RangedFile::explain(const HttpResponse& response) const {
  if (response.status == 416 && file_.is_recorded) {
    fail_as(Fault::kCorrupt, fmt::format("it has fewer bytes than the {} that the table says", file_.size));
  }
  if (response.status == 412 || response.status == 416) fail_as_changed();
  if (!is_missing(response)) throw refusal(response);
  if (file_.is_recorded) fail_as(Fault::kCorrupt, "the table names this file, but it is not there");
  fail_as(Fault::kStale, "the file was removed after it was listed");
}

void RangedFile::fail_as(Fault fault, std::string cause) const {
  throw Error(fault, std::move(cause)).in_file(file_.path);
}

void RangedFile::fail_as_changed() const { fail_as(Fault::kStale, "the file changed after it was listed"); }

}  // namespace parquetfs::io
