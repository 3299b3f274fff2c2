#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace parquetfs::io {

/// One profile of the AWS CLI, from its `credentials` and `config` files.
class AwsProfile {
 public:
  /// With no name: the one that the environment names, or else `default`, which alone need not exist.
  explicit AwsProfile(std::string name);

  const std::string& name() const { return name_; }
  /// Empty if it is not set. A nested setting is `s3.addressing_style`; one of the profile's `services` section is
  /// `services.s3.endpoint_url`.
  std::string operator[](std::string_view setting) const;

 private:
  std::string name_;
  std::map<std::string, std::string, std::less<>> settings_;
};

}  // namespace parquetfs::io
