#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "core/io/aws/sigv4.h"

namespace parquetfs::io {

/// One profile of the AWS CLI, from its `credentials` and `config` files.
class AwsProfile {
 public:
  enum class File { kCredentials, kConfig };

  /// With no name: the one that the environment names, or else `default`, which alone need not exist.
  explicit AwsProfile(std::string name);

  const std::string& name() const { return name_; }
  /// For messages: `the AWS profile 'work'`.
  std::string title() const;

  /// Empty if it is not set. A nested setting is `s3.addressing_style`; one of the profile's `services` section is
  /// `services.s3.endpoint_url`, and one of its `sso-session` section is `sso-session.sso_region`.
  std::string operator[](std::string_view setting) const;
  /// The variable if it is set, or else the setting.
  std::string overridden_by(const char* variable, std::string_view setting) const;
  /// The two files are separate sources of keys, so that one's token never joins the other's keys.
  const AwsCredentials& keys_in(File file) const { return file == File::kCredentials ? shared_keys_ : config_keys_; }

 private:
  std::string name_;
  std::map<std::string, std::string, std::less<>> settings_;
  AwsCredentials shared_keys_, config_keys_;
};

/// The AWS CLI takes `true` in any letter case, and nothing else.
bool is_aws_true(const std::string& value);

}  // namespace parquetfs::io
