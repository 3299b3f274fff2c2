// Google Cloud Storage, through its JSON API. An object's version is its generation.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/runtime.h"
#include "core/io/http/bearer.h"
#include "core/io/object/object_service.h"

namespace parquetfs::io {

/// Where Google Cloud Storage is, and who asks.
struct GcsSettings {
  std::string endpoint;  ///< With no last `/`. Empty: Google's.
  TokenSource token;
  bool token_only_on_demand = false;  ///< None is fetched or sent until the server refuses a request without one.
  std::string quota_project;          ///< Goes with the token.
  std::string paying_project;         ///< For buckets whose requester pays.
  std::chrono::milliseconds timeout{};
  std::shared_ptr<HttpClient> client;  ///< To share connections with other stores. May be null.

  /// The user's own, never from the metadata server. `sources` are those that the user typed. Opens no socket.
  static GcsSettings resolve(const ReadOptions& options, std::span<const std::string> sources = {});

  /// Of the object's metadata, or of the bucket's listing if there is no key. `api` comes before `/storage/v1`.
  std::string url_of(const ObjectPath& path, std::string_view api = "") const;
};

/// `gs://bucket/key`. Also takes `gcs://`. Empty for any other scheme, and for a name that no bucket can have.
std::optional<ObjectPath> parse_gcs_path(std::string_view url);

/// One page of a list of objects. Empty unless it is whole and all of it lies below `prefix`.
std::optional<ListingPage> parse_gcs_listing(std::string_view text, std::string_view prefix);

/// The buckets of one server. Connects only when asked for something.
std::shared_ptr<Store> gcs_store(GcsSettings settings);

}  // namespace parquetfs::io
