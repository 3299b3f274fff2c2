// S3, Azure and Google Cloud Storage all keep objects by key, and list the keys with a prefix. An ObjectService speaks
// to one of them, and object_store() makes files and folders of what it says.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/io/http/client.h"
#include "core/io/store.h"

namespace parquetfs::io {

/// The key is literal: nothing in it is decoded, and `//` and `..` are characters like any other.
struct ObjectPath {
  std::string root;  ///< Such as `s3://bucket`.
  std::string key;

  /// Splits a URL after its first name. Empty unless that is_word() with `marks`.
  static std::optional<ObjectPath> split(std::string_view url, std::string_view marks);

  /// The root, less its scheme.
  std::string bucket() const { return root.substr(root.find("://") + 3); }
  std::string text() const { return root + (key.empty() ? "" : "/") + key; }
  /// What the keys below this folder start with.
  std::string prefix() const { return key.empty() || key.ends_with('/') ? key : key + '/'; }
};

struct KeyQuery {
  std::string prefix;
  bool one_level = false;  ///< Folders come as prefixes, in place of their keys.
  bool one_key = false;    ///< To a page.
  std::string after;       ///< A name below the prefix. A service may ignore it.
};

struct ListedObject {
  std::string key;
  std::string tag;  ///< As ObjectService::tag_in() gives it.
  uint64_t size = 0;
  int64_t mtime_ns = 0;
};

/// Its keys are decoded, and all start with the prefix that was asked for.
struct ListingPage {
  std::vector<ListedObject> objects;
  std::vector<std::string> prefixes;  ///< Each ends in `/`.
  std::string next_token;             ///< Empty on the last page.
};

/// Safe from any thread.
class ObjectService {
 public:
  virtual ~ObjectService() = default;

  /// Empty for a URL of another service, or one that these credentials must not be sent to.
  virtual std::optional<ObjectPath> parse(std::string_view url) const = 0;
  /// Tells the object from all others on any server, and holds no secret. For the disk cache.
  virtual std::string address_of(const ObjectPath& object) const = 0;

  /// One page, or the server's refusal. Errors name `folder`.
  virtual std::variant<ListingPage, Error> list(const IoContext& io, const ObjectPath& folder, const KeyQuery& query,
                                                const std::string& token) = 0;
  /// Gives a GET or HEAD its URL and its credentials, and sends it. `tag`, unless empty, is the version to ask for.
  virtual HttpResponse send(const IoContext& io, const ObjectPath& object, HttpCall call, const std::string& tag) = 0;

  /// What tells the versions of an object apart: by default its bare_etag(). Empty if the answer does not say.
  virtual std::string tag_in(const HttpResponse& response) const;
  /// Whether a refusal says that the object is not there, rather than its bucket.
  virtual bool is_missing(const HttpResponse& response) const = 0;
  /// What to tell the user about a refusal.
  virtual Error refusal(const ObjectPath& path, const HttpResponse& response) const = 0;
};

/// A folder is a prefix with a key below it.
std::shared_ptr<Store> object_store(std::shared_ptr<ObjectService> service);

}  // namespace parquetfs::io
