#include "core/io/aws/profile.h"

#include <strings.h>

#include "core/base/error.h"
#include "core/base/process.h"
#include "core/base/text.h"
#include "core/io/http/url.h"

namespace parquetfs::io {
namespace {

using IniSection = std::map<std::string, std::string, std::less<>>;
using IniFile = std::map<std::string, IniSection>;

constexpr std::string_view kBlanks = " \t\r";

/// `[ profile  "a b" ]` is `profile a b`.
std::string section_name(std::string_view line) {
  const std::string_view name = trimmed(line.substr(1, line.rfind(']') - 1));
  const std::string_view kind = name.substr(0, name.find_first_of(kBlanks));
  if (kind == name || (kind != "profile" && kind != "services" && kind != "sso-session")) return std::string(name);
  return fmt::format("{} {}", kind, trimmed(name.substr(kind.size()), " \t\"'"));
}

/// A mistake is reported by its line's number alone, since the line may hold a secret.
IniFile parse_ini(std::string_view text, const std::string& path) {
  IniFile file;
  IniSection* section = nullptr;
  std::string parent;
  size_t parent_indent = std::string_view::npos;
  for (size_t start = 0, number = 1; start < text.size(); ++number) {
    const std::string_view whole = text.substr(start, text.find('\n', start) - start);
    start += whole.size() + 1;
    const std::string_view line = trimmed(whole);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    if (line.starts_with('[') && line.find(']') != std::string_view::npos) {
      section = &file[section_name(line)];
      parent_indent = std::string_view::npos;
      continue;
    }
    const size_t indent = whole.find_first_not_of(kBlanks);
    const bool is_nested = indent > parent_indent;
    if (is_nested && parent == "credential_process") {
      (*section)[parent].append("\n").append(line);
      continue;
    }
    const size_t mark = line.find_first_of("=:");
    if (mark == std::string_view::npos && is_nested) continue;  // The rest of a long value.
    if (mark == std::string_view::npos || section == nullptr) {
      refused("{}: line {} is neither a [section] nor a setting in one", path, number);
    }
    const std::string name = in_lower_case(trimmed(line.substr(0, mark)));
    (*section)[is_nested ? fmt::format("{}.{}", parent, name) : name] = trimmed(line.substr(mark + 1));
    if (is_nested) continue;
    parent = name;
    parent_indent = indent;
  }
  if (const auto defaults = file.extract("DEFAULT")) {
    for (auto& [name, settings] : file) settings.insert(defaults.mapped().begin(), defaults.mapped().end());
  }
  return file;
}

IniFile read_aws_file(const char* variable, std::string_view name) {
  const std::string path = user_path(first_given({environment_variable(variable), fmt::format("~/.aws/{}", name)}));
  return parse_ini(read_user_file(path).value_or(""), path);
}

AwsCredentials keys_in_section(IniSection section) {
  return {section["aws_access_key_id"], section["aws_secret_access_key"],
          first_given({section["aws_security_token"], section["aws_session_token"]})};
}

}  // namespace

AwsProfile::AwsProfile(std::string name) : name_(std::move(name)) {
  if (name_.empty()) name_ = environment_variable("AWS_PROFILE");
  if (name_.empty()) name_ = environment_variable("AWS_DEFAULT_PROFILE");
  if (name_.empty()) name_ = "default";
  IniFile credentials = read_aws_file("AWS_SHARED_CREDENTIALS_FILE", "credentials");
  IniFile config = read_aws_file("AWS_CONFIG_FILE", "config");
  if (name_ != "default" && !credentials.contains(name_) && !config.contains("profile " + name_)) {
    refused("the AWS profile '{}' is in neither the credentials file nor the config file", name_);
  }
  IniSection& configured = config["profile " + name_];
  if (name_ == "default") configured.merge(config[name_]);
  shared_keys_ = keys_in_section(credentials[name_]);
  config_keys_ = keys_in_section(configured);
  settings_ = std::move(credentials[name_]);
  settings_.merge(configured);
  for (const auto& [kind, setting] : {std::pair("services", "services"), std::pair("sso-session", "sso_session")}) {
    for (const auto& [inner, value] : config[fmt::format("{} {}", kind, (*this)[setting])]) {
      settings_[fmt::format("{}.{}", kind, inner)] = value;
    }
  }
}

std::string AwsProfile::title() const { return fmt::format("the AWS profile '{}'", name_); }

std::string AwsProfile::operator[](std::string_view setting) const {
  const auto found = settings_.find(setting);
  return found != settings_.end() ? found->second : "";
}

std::string AwsProfile::overridden_by(const char* variable, std::string_view setting) const {
  return first_given({environment_variable(variable), (*this)[setting]});
}

bool is_aws_true(const std::string& value) { return strcasecmp(value.c_str(), "true") == 0; }

}  // namespace parquetfs::io
