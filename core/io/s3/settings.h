#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/runtime.h"

namespace parquetfs::io {

/// `s3://bucket/key`. The key is literal: nothing in it is decoded, and `//` and `..` are characters like any other.
struct S3Path {
  std::string bucket, key;

  /// Also takes `s3a://` and `s3n://`. Empty for any other scheme, and for a name that no bucket can have.
  static std::optional<S3Path> parse(std::string_view url);

  std::string text() const;
  /// What the keys below this folder start with.
  std::string prefix() const { return key.empty() || key.ends_with('/') ? key : key + '/'; }
};

/// In lower case. Empty unless the text starts with a scheme and `://`.
std::string scheme_of(std::string_view url);
bool is_s3_scheme(std::string_view scheme);

struct S3Credentials {
  std::string key_id, secret, session_token;

  bool empty() const { return key_id.empty(); }
};

/// Where S3 is, and who asks.
struct S3Settings {
  enum class Addressing { kAuto, kPath, kHost };

  S3Credentials credentials;  ///< Empty: requests are not signed.
  std::string region;
  std::string endpoint;   ///< With no `/` at its end. Empty: AWS.
  std::string ca_bundle;  ///< An absolute path. Empty: the system's certificates.
  Addressing addressing = Addressing::kAuto;

  /// The options, then the environment, then the profile, as the AWS CLI takes them. Opens no socket.
  static S3Settings resolve(const S3Options& options);

  /// In the canonical form that a signature needs.
  std::string url_of(const S3Path& path, std::string_view bucket_region) const;
};

/// Whether the text is safe in a host's name and in a signature.
bool is_region_name(std::string_view text);

/// `%XX` for every byte but letters, digits, `-._~` and the bytes in `kept`.
std::string url_encoded(std::string_view text, std::string_view kept = "");

}  // namespace parquetfs::io
