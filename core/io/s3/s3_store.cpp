#include "core/io/s3/s3_store.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/base/mutex.h"
#include "core/io/s3/client.h"
#include "core/io/s3/key_listing.h"
#include "core/io/store.h"

namespace parquetfs::io {
namespace {

/// What part of the object a success holds. A server may answer a range with the whole.
std::optional<ContentRange> range_in(const HttpResponse& response) {
  if (response.status == 206) return ContentRange::parse(response.content_range);
  if (response.status != 200 || response.content_length < 0) return std::nullopt;
  const auto size = static_cast<uint64_t>(response.content_length);
  return ContentRange{0, size - 1, size};
}

/// Asks for nothing until it is read. Each read is one ranged GET, which only one version of the object can answer:
/// the ETag in `file.version`, or for a recorded file that of the first answer.
class S3Object final : public ByteSource {
 public:
  S3Object(const IoContext& io, std::shared_ptr<S3Client> client, S3Path path, const FileInfo& file)
      : io_(io),
        client_(std::move(client)),
        path_(std::move(path)),
        size_(file.size),
        is_recorded_(file.is_recorded),
        etag_(file.is_recorded ? "" : file.version) {}

  void read(uint64_t offset, std::span<char> out) override {
    if (out.empty()) return;
    if (offset > size_ || out.size() > size_ - offset) {
      fail_as(Fault::kCorrupt, fmt::format("the file has no byte at offset {}", std::max(offset, size_)));
    }
    const uint64_t last = offset + out.size() - 1;
    S3Request request{.path = path_, .headers = {fmt::format("Range: bytes={}-{}", offset, last)}, .into = out};
    if (const Lock lock(mutex_); !etag_.empty()) {
      request.headers.push_back(fmt::format("If-Match: \"{}\"", etag_));
    }
    request.find_flaw = [&](const HttpResponse& response) -> std::string {
      const std::optional<ContentRange> range = range_in(response);
      if (!range) return "an answer that does not say which bytes it holds";
      check_version(bare_etag(response.etag), range->total);
      if (range->first != offset || range->last != last) return "other bytes than the range that was asked for";
      const bool is_exact = response.end == HttpResponse::End::kComplete && response.filled == out.size();
      return is_exact ? "" : "a body of the wrong length";
    };
    const HttpResponse response = client_->send(request, io_.stop());
    if (!response.succeeded()) explain(response);
  }

  /// Every answer was checked as it came.
  void check_unchanged() override {}

 private:
  [[noreturn]] void fail_as(Fault fault, std::string cause) const {
    throw Error(fault, std::move(cause)).in_file(path_.text());
  }

  [[noreturn]] void fail_as_changed() const { fail_as(Fault::kStale, "the file changed after it was listed"); }

  /// Some servers ignore If-Match.
  void check_version(const std::string& etag, uint64_t size) {
    if (etag.empty()) fail_as(Fault::kIo, "the server gives no ETag, so a change to the file could go unseen");
    const Lock lock(mutex_);
    if (!etag_.empty() && etag != etag_) fail_as_changed();
    if (size != size_ && !is_recorded_) fail_as_changed();
    if (size != size_) fail_as(Fault::kCorrupt, fmt::format("it has {} bytes, but the table says {}", size, size_));
    etag_ = etag;
  }

  [[noreturn]] void explain(const HttpResponse& response) const {
    if (response.status == 416 && is_recorded_) {
      fail_as(Fault::kCorrupt, fmt::format("it has fewer bytes than the {} that the table says", size_));
    }
    if (response.status == 412 || response.status == 416) fail_as_changed();
    if (response.status == 404 && S3ErrorBody::parse(response.body).code != "NoSuchBucket") {
      if (is_recorded_) fail_as(Fault::kCorrupt, "the table names this file, but it is not there");
      fail_as(Fault::kStale, "the file was removed after it was listed");
    }
    throw client_->refusal(path_, response);
  }

  const IoContext io_;
  const std::shared_ptr<S3Client> client_;
  const S3Path path_;
  const uint64_t size_;
  const bool is_recorded_;
  Mutex mutex_;
  std::string etag_ GUARDED_BY(mutex_);
};

constexpr size_t kLongestKey = 1024;
/// For the keys of one list_all().
constexpr Share kFlatListing{8};

FileInfo s3_folder(const std::string& path) {
  return {.path = path, .is_folder = true, .version = path.ends_with('/') ? path : path + '/'};
}

FileInfo s3_file(const std::string& bucket, ListedObject object) {
  return {.path = S3Path{bucket, std::move(object.key)}.text(),
          .size = object.size,
          .mtime_ns = object.mtime_ns,
          .version = std::move(object.etag)};
}

/// Drops the empty objects with which some writers mark a folder of the same name.
void drop_markers(std::vector<FileInfo>& entries) {
  const auto order = [](const FileInfo& entry) {
    return std::tuple(entry.name(), !entry.is_folder, std::string_view(entry.path));
  };
  std::ranges::sort(entries, std::less<>(), order);
  const auto is_covered = [](const FileInfo& kept, const FileInfo& next) {
    return kept.is_folder && next.size == 0 && kept.name() == next.name();
  };
  entries.erase(std::unique(entries.begin(), entries.end(), is_covered), entries.end());
}

/// The folders on the way to some keys, less any whose path is shorter than `shortest`.
std::vector<ListedFolder> folders_of(const std::string& bucket, std::vector<ListedObject> objects, size_t shortest) {
  std::map<std::string, std::vector<FileInfo>> folders;
  for (ListedObject& object : objects) {
    FileInfo file = s3_file(bucket, std::move(object));
    std::vector<FileInfo>* parent = nullptr;
    for (size_t end = shortest; (end = file.path.find('/', end)) != std::string::npos; ++end) {
      const auto [folder, is_new] = folders.try_emplace(file.path.substr(0, end));
      if (is_new && parent != nullptr) parent->push_back(s3_folder(folder->first));
      parent = &folder->second;
    }
    if (parent != nullptr && !file.path.ends_with('/')) parent->push_back(std::move(file));
  }
  std::vector<ListedFolder> listed;
  for (auto& [path, entries] : folders) {
    // What follows a doubled `/` is left to Store::list().
    if (folders.contains(path + '/') || path.ends_with('/')) continue;
    drop_markers(entries);
    listed.push_back({path, std::move(entries)});
  }
  return listed;
}

class S3Store final : public Store {
 public:
  explicit S3Store(const S3Options& options) : client_(std::make_shared<S3Client>(S3Settings::resolve(options))) {}

  /// Asks first for what the name looks like. Either question may be refused where the other is allowed.
  std::optional<FileInfo> stat(const IoContext& io, const std::string& text) override {
    const std::optional<S3Path> path = S3Path::parse(text);
    if (!path || path->key.size() > kLongestKey) return std::nullopt;
    const std::string_view name = std::string_view(path->key).substr(path->key.rfind('/') + 1);
    const bool looks_like_file = name.find('.') != std::string_view::npos;
    Probe object;
    if (looks_like_file) object = find_object(io, *path);
    if (object.found && object.found->size > 0) return object.found;
    const Probe below = find_folder(io, *path);
    if (below.found) return s3_folder(text);
    if (!looks_like_file && !name.empty()) object = find_object(io, *path);
    // An empty object may only mark a folder.
    if (object.found && (object.found->size > 0 || !below.refusal)) return object.found;
    // The listing's refusal says more, since the answer to a HEAD has no body.
    if (below.refusal) throw Error(*below.refusal);
    if (object.refusal) throw Error(*object.refusal);
    return std::nullopt;
  }

  std::vector<FileInfo> list(const IoContext& io, const std::string& folder) override {
    KeyListing listing(io, *client_, parsed(folder));
    std::vector<FileInfo> entries;
    list_entries(io, listing, "", [&](FileInfo entry) {
      listing.count_bytes(sizeof entry + entry.path.size() + entry.version.size());
      entries.push_back(std::move(entry));
    });
    return entries;
  }

  void list_each(const IoContext& io, const std::string& folder, const ListQuery& query,
                 const std::function<void(FileInfo)>& take) override {
    KeyListing listing(io, *client_, parsed(folder));
    list_entries(io, listing, query.after, take);
  }

  /// Gives no folder if the keys are too many to hold. Each folder then has enough of them to fill pages of its own.
  std::vector<ListedFolder> list_all(const IoContext& io, const std::string& prefix) override {
    const S3Path path = parsed(prefix);
    KeyListing listing(io, *client_, path);
    std::vector<ListedObject> objects;
    size_t held = 0;
    const auto has_room = [&] { return held <= io.budget().share(kFlatListing); };
    const std::optional<Error> refusal = listing.read({.prefix = path.key}, [&](ListingPage& page) {
      for (ListedObject& object : page.objects) {
        held += sizeof object + object.key.size() + object.etag.size();
        objects.push_back(std::move(object));
      }
      return has_room();
    });
    if (refusal) throw Error(*refusal);
    return has_room() ? folders_of(path.bucket, std::move(objects), prefix.size() - 1) : std::vector<ListedFolder>();
  }

  std::unique_ptr<ByteSource> open(const IoContext& io, const FileInfo& file) override {
    return std::make_unique<S3Object>(io, client_, parsed(file.path), file);
  }

  Costs costs() const override {
    return {.footer_guess = uint64_t{64} * 1024, .bridged_gap = uint64_t{256} * 1024, .remote = true};
  }

  std::optional<std::string> locate(std::string_view location) const override {
    const std::optional<S3Path> path = S3Path::parse(location);
    return path ? std::optional(path->text()) : std::nullopt;
  }

 private:
  struct Probe {
    std::optional<FileInfo> found;
    std::optional<Error> refusal;
  };

  static S3Path parsed(const std::string& text) {
    std::optional<S3Path> path = S3Path::parse(text);
    if (!path) unsupported("{}: not a path on S3", text);
    return std::move(*path);
  }

  Probe find_object(const IoContext& io, const S3Path& path) {
    const auto find_flaw = [](const HttpResponse& response) { return response.content_length < 0 ? "no size" : ""; };
    const HttpResponse response = client_->send({.path = path, .is_head = true, .find_flaw = find_flaw}, io.stop());
    if (response.status == 404) return {};
    if (!response.succeeded()) return {.refusal = client_->refusal(path, response)};
    return {s3_file(path.bucket, {path.key, bare_etag(response.etag), static_cast<uint64_t>(response.content_length),
                                  seconds_as_ns(response.modified_s)})};
  }

  /// A folder is there if any key is, if only its marker. The top of a bucket always is.
  Probe find_folder(const IoContext& io, const S3Path& path) {
    KeyListing listing(io, *client_, path);
    const auto wants_more = [&](ListingPage& /*page*/) { return listing.empty(); };
    std::optional<Error> refusal = listing.read({.prefix = path.prefix(), .one_key = true}, wants_more);
    if (refusal || (listing.empty() && !path.key.empty())) return {.refusal = std::move(refusal)};
    return {s3_folder(path.text())};
  }

  /// What follows a doubled `/` counts as in the folder, unless the server passes over the `/` on its way to `after`.
  void list_entries(const IoContext& io, KeyListing& listing, const std::string& after,
                    const std::function<void(FileInfo)>& take) {
    const S3Path& folder = listing.path();
    const auto offer = [&](FileInfo entry) {
      if (entry.name() > after) take(std::move(entry));
    };
    // An empty object may only mark a folder of its name, which comes later.
    std::vector<FileInfo> empty_files;
    KeyQuery query{.prefix = folder.prefix(), .one_level = true, .after = after};
    for (bool is_doubled = true; std::exchange(is_doubled, false); query.prefix += '/') {
      const std::optional<Error> refusal = listing.read(query, [&](ListingPage& page) {
        for (ListedObject& object : page.objects) {
          if (object.key.ends_with('/')) continue;
          FileInfo file = s3_file(folder.bucket, std::move(object));
          if (file.size > 0) {
            offer(std::move(file));
          } else if (file.name() > after) {
            listing.count_bytes(sizeof file + file.path.size() + file.version.size());
            empty_files.push_back(std::move(file));
          }
        }
        for (const std::string& prefix : page.prefixes) {
          if (prefix == query.prefix + '/' && prefix.size() <= kLongestKey) {
            is_doubled = true;
          } else if (prefix != query.prefix) {
            offer(s3_folder(S3Path{folder.bucket, prefix.substr(0, prefix.size() - 1)}.text()));
          }
        }
        return true;
      });
      if (refusal) throw Error(*refusal);
    }
    for (FileInfo& file : empty_files) {
      if (!listing.has_given(std::string(file.name()) + '/')) take(std::move(file));
    }
    if (!listing.empty() || folder.key.empty()) return;
    const Probe probe = after.empty() ? Probe() : find_folder(io, folder);
    if (probe.refusal) throw Error(*probe.refusal);
    if (!probe.found) throw Error(Fault::kStale, "the folder is gone").in_file(folder.text());
  }

  std::shared_ptr<S3Client> client_;
};

}  // namespace

std::shared_ptr<Store> s3_store(const S3Options& options) { return std::make_shared<S3Store>(options); }

}  // namespace parquetfs::io
