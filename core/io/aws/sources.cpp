#include "core/io/aws/sources.h"

#include "core/base/process.h"
#include "core/base/text.h"
#include "core/json/lenient.h"

namespace parquetfs::io {

std::optional<AwsKeys> whole_keys(AwsCredentials keys, std::string_view expiration) {
  if (keys.key_id.empty() || keys.secret.empty()) return std::nullopt;
  if (has_control_character(keys.key_id + keys.secret + keys.session_token)) return std::nullopt;
  const std::optional<WallClock::time_point> expires = parse_expiration(expiration);
  if (!expires && !expiration.empty()) return std::nullopt;
  return AwsKeys{std::move(keys), expires};
}

std::optional<AwsKeys> keys_in_json(const json::Json& object, std::string_view token_name) {
  const auto said = [&](std::string_view name) { return object[name].is_null() ? "" : std::string(object[name].text); };
  return whole_keys({said("AccessKeyId"), said("SecretAccessKey"), said(token_name)}, said("Expiration"));
}

json::Json secret_json(std::string_view text) {
  try {
    return json::object_or_null(text);
  } catch (const Error&) {
    return {};
  }
}

std::optional<WallClock::time_point> parse_expiration(std::string_view text) {
  const std::optional<int64_t> nanoseconds = parse_iso_time(text);
  if (!nanoseconds) return std::nullopt;
  return WallClock::time_point(std::chrono::nanoseconds(*nanoseconds));
}

std::string read_token_file(std::string_view setting, const std::string& path) {
  const std::optional<std::string> text = read_user_file(path);
  if (!text) fail(Fault::kIo, "{}: {} is missing, or may not be read", setting, user_path(path));
  const std::string_view token = trimmed(*text);
  if (token.empty() || has_control_character(token)) {
    fail(Fault::kIo, "{}: {} must hold a token on one line", setting, user_path(path));
  }
  return std::string(token);
}

}  // namespace parquetfs::io
