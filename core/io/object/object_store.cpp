#include <algorithm>
#include <map>
#include <tuple>

#include "core/io/disk_cache.h"
#include "core/io/http/ranged_file.h"
#include "core/io/object/key_listing.h"
#include "core/io/object/object_service.h"

namespace parquetfs::io {
namespace {

class Object final : public RangedFile {
 public:
  Object(const IoContext& io, FileInfo file, std::shared_ptr<ObjectService> service, ObjectPath path)
      : RangedFile(io, std::move(file)), service_(std::move(service)), path_(std::move(path)) {}

 private:
  HttpResponse send(HttpCall call, uint64_t /*offset*/, const std::string& tag) override {
    return service_->send(io_, path_, std::move(call), tag);
  }
  std::string tag_in(const HttpResponse& response) const override { return service_->tag_in(response); }
  bool is_missing(const HttpResponse& response) const override { return service_->is_missing(response); }
  Error refusal(const HttpResponse& response) const override { return service_->refusal(path_, response); }

  const std::shared_ptr<ObjectService> service_;
  const ObjectPath path_;
};

constexpr size_t kLongestKey = 1024;
/// For the keys of one list_all().
constexpr Share kFlatListing{8};

FileInfo prefix_folder(const std::string& path) {
  return {.path = path, .is_folder = true, .version = path.ends_with('/') ? path : path + '/'};
}

FileInfo object_file(const std::string& root, ListedObject object) {
  return {.path = ObjectPath{root, std::move(object.key)}.text(),
          .size = object.size,
          .mtime_ns = object.mtime_ns,
          .version = remote_version(std::move(object.tag), object.size, object.mtime_ns)};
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
std::vector<ListedFolder> folders_of(const std::string& root, std::vector<ListedObject> objects, size_t shortest) {
  std::map<std::string, std::vector<FileInfo>> folders;
  for (ListedObject& object : objects) {
    FileInfo file = object_file(root, std::move(object));
    std::vector<FileInfo>* parent = nullptr;
    for (size_t end = shortest; (end = file.path.find('/', end)) != std::string::npos; ++end) {
      const auto [folder, is_new] = folders.try_emplace(file.path.substr(0, end));
      if (is_new && parent != nullptr) parent->push_back(prefix_folder(folder->first));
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

class ObjectStore final : public Store {
 public:
  explicit ObjectStore(std::shared_ptr<ObjectService> service) : service_(std::move(service)) {}

  /// Asks first for what the name looks like. Either question may be refused where the other is allowed.
  std::optional<FileInfo> stat(const IoContext& io, const std::string& text) override {
    const std::optional<ObjectPath> path = service_->parse(text);
    if (!path || path->key.size() > kLongestKey) return std::nullopt;
    const std::string_view name = std::string_view(path->key).substr(path->key.rfind('/') + 1);
    const bool looks_like_file = name.find('.') != std::string_view::npos;
    Probe object;
    if (looks_like_file) object = find_object(io, *path);
    if (object.found && object.found->size > 0) return object.found;
    const Probe below = find_folder(io, *path);
    if (below.found) return prefix_folder(text);
    if (!looks_like_file && !name.empty()) object = find_object(io, *path);
    // An empty object may only mark a folder.
    if (object.found && (object.found->size > 0 || !below.refusal)) return object.found;
    // The listing's refusal says more, since the answer to a HEAD has no body.
    if (below.refusal) throw Error(*below.refusal);
    if (object.refusal) throw Error(*object.refusal);
    return std::nullopt;
  }

  std::vector<FileInfo> list(const IoContext& io, const std::string& folder) override {
    KeyListing listing(io, *service_, parsed(folder));
    std::vector<FileInfo> entries;
    list_entries(io, listing, "", [&](FileInfo entry) {
      listing.count_bytes(sizeof entry + entry.path.size() + entry.version.size());
      entries.push_back(std::move(entry));
    });
    return entries;
  }

  void list_each(const IoContext& io, const std::string& folder, const ListQuery& query,
                 const std::function<void(FileInfo)>& take) override {
    KeyListing listing(io, *service_, parsed(folder));
    list_entries(io, listing, query.after, take);
  }

  /// Gives no folder if the keys are too many to hold. Each folder then has enough of them to fill pages of its own.
  std::vector<ListedFolder> list_all(const IoContext& io, const std::string& prefix) override {
    const ObjectPath path = parsed(prefix);
    KeyListing listing(io, *service_, path);
    std::vector<ListedObject> objects;
    size_t held = 0;
    const auto has_room = [&] { return held <= io.budget().share(kFlatListing); };
    const std::optional<Error> refusal = listing.read({.prefix = path.key}, [&](ListingPage& page) {
      for (ListedObject& object : page.objects) {
        held += sizeof object + object.key.size() + object.tag.size();
        objects.push_back(std::move(object));
      }
      return has_room();
    });
    if (refusal) throw Error(*refusal);
    return has_room() ? folders_of(path.root, std::move(objects), prefix.size() - 1) : std::vector<ListedFolder>();
  }

  std::unique_ptr<ByteSource> open(const IoContext& io, const FileInfo& file) override {
    const ObjectPath path = parsed(file.path);
    const FileInfo pinned = version_to_read(io, file, [&] { return find_object(io, path).found; });
    return with_disk_cache(io, std::make_unique<Object>(io, pinned, service_, path), service_->address_of(path),
                           pinned);
  }

  Costs costs() const override { return kRemoteCosts; }

  std::optional<std::string> locate(std::string_view location) const override {
    const std::optional<ObjectPath> path = service_->parse(location);
    return path ? std::optional(path->text()) : std::nullopt;
  }

 private:
  struct Probe {
    std::optional<FileInfo> found;
    std::optional<Error> refusal;
  };

  ObjectPath parsed(const std::string& text) const {
    std::optional<ObjectPath> path = service_->parse(text);
    if (!path) unsupported("{}: not a path in this store", text);
    return std::move(*path);
  }

  Probe find_object(const IoContext& io, const ObjectPath& path) {
    const auto find_flaw = [](const HttpResponse& response) { return response.content_length < 0 ? "no size" : ""; };
    const HttpResponse response =
        service_->send(io, path, {.subject = path.text(), .request = {.method = "HEAD"}, .find_flaw = find_flaw}, "");
    if (response.status == 404) return {};
    if (!response.succeeded()) return {.refusal = service_->refusal(path, response)};
    return {
        object_file(path.root, {path.key, service_->tag_in(response), static_cast<uint64_t>(response.content_length),
                                seconds_as_ns(response.modified_s)})};
  }

  /// A folder is there if any key is, if only its marker. The top of a bucket always is.
  Probe find_folder(const IoContext& io, const ObjectPath& path) {
    KeyListing listing(io, *service_, path);
    const auto wants_more = [&](ListingPage& /*page*/) { return listing.empty(); };
    std::optional<Error> refusal = listing.read({.prefix = path.prefix(), .one_key = true}, wants_more);
    if (refusal || (listing.empty() && !path.key.empty())) return {.refusal = std::move(refusal)};
    return {prefix_folder(path.text())};
  }

  /// What follows a doubled `/` counts as in the folder, unless the server passes over the `/` on its way to `after`.
  void list_entries(const IoContext& io, KeyListing& listing, const std::string& after,
                    const std::function<void(FileInfo)>& take) {
    const ObjectPath& folder = listing.path();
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
          FileInfo file = object_file(folder.root, std::move(object));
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
            offer(prefix_folder(ObjectPath{folder.root, prefix.substr(0, prefix.size() - 1)}.text()));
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

  const std::shared_ptr<ObjectService> service_;
};

}  // namespace

std::optional<ObjectPath> ObjectPath::split(std::string_view url, std::string_view marks) {
  const std::string start = scheme_of(url) + "://";
  if (start.size() == 3) return std::nullopt;
  url.remove_prefix(start.size());
  const std::string_view bucket = url.substr(0, url.find('/'));
  if (!is_word(bucket, marks)) return std::nullopt;
  return ObjectPath{start + std::string(bucket), std::string(url.substr(std::min(bucket.size() + 1, url.size())))};
}

std::string ObjectService::tag_in(const HttpResponse& response) const { return bare_etag(response.header("etag")); }

std::shared_ptr<Store> object_store(std::shared_ptr<ObjectService> service) {
  return std::make_shared<ObjectStore>(std::move(service));
}

}  // namespace parquetfs::io
