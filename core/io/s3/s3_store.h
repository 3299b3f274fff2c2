#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/runtime.h"
#include "core/io/aws/credentials.h"
#include "core/io/aws/settings.h"
#include "core/io/object/object_service.h"

namespace parquetfs::io {

/// Where S3 is, and who asks.
struct S3Settings {
  enum class Addressing { kAuto, kPath, kHost };

  AwsSettings aws;
  AwsCredentialSource credentials;
  Addressing addressing = Addressing::kAuto;
  bool requester_pays = false;
  std::chrono::milliseconds timeout{};
  std::shared_ptr<HttpClient> client;  ///< To share connections with other stores. May be null.

  /// The user's own. Opens no socket.
  static S3Settings resolve(const ReadOptions& options);

  /// In the canonical form that a signature needs.
  std::string url_of(const ObjectPath& path, std::string_view bucket_region) const;
};

/// `s3://bucket/key`. Also takes `s3a://` and `s3n://`. Empty for any other scheme, and for a name that no bucket can
/// have.
std::optional<ObjectPath> parse_s3_path(std::string_view url);

/// One page of ListObjectsV2. Empty unless it is whole and all of it lies below `prefix`.
std::optional<ListingPage> parse_s3_listing(std::string_view xml, std::string_view prefix);

/// The buckets of one S3 server, in whichever region each is. Connects only when asked for something.
std::shared_ptr<Store> s3_store(S3Settings settings);

}  // namespace parquetfs::io
