#include "core/io/http/url.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cctype>

#include "core/base/error.h"
#include "core/base/text.h"

namespace parquetfs::io {

std::string scheme_of(std::string_view url) {
  const std::string_view scheme = url.substr(0, url.find("://"));
  return scheme.size() < url.size() && is_word(scheme, "+-.") ? in_lower_case(scheme) : "";
}

std::string in_lower_case(std::string_view text) { return absl::AsciiStrToLower({text.data(), text.size()}); }

bool is_word(std::string_view text, std::string_view marks) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0; };
  const auto is_allowed = [&](char c) { return is_plain(c) || marks.find(c) != std::string_view::npos; };
  return !text.empty() && is_plain(text.front()) && std::ranges::all_of(text, is_allowed);
}

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c) != 0; });
}

std::optional<Url> Url::parse(std::string_view text) {
  Url url{.scheme = scheme_of(text)};
  if ((url.scheme != "http" && url.scheme != "https") || has_control_character(text)) return std::nullopt;
  text = text.substr(0, text.find('#')).substr(url.origin().size());
  if (const size_t mark = text.find('?'); mark != std::string_view::npos) {
    url.query = text.substr(mark + 1);
    text = text.substr(0, mark);
  }
  url.host = text.substr(0, text.find('/'));
  url.path = text.substr(url.host.size());
  if (url.host.ends_with(url.scheme == "http" ? ":80" : ":443")) url.host.erase(url.host.rfind(':'));
  if (url.host.empty() || url.host.find_first_of("@ \\") != std::string::npos) return std::nullopt;
  return url;
}

std::string checked_endpoint(std::string_view text, std::string_view setting) {
  if (text.empty()) return {};
  const std::optional<Url> url = Url::parse(text.substr(0, text.find_last_not_of('/') + 1));
  if (!url || text.find_first_of("@?# ") != std::string_view::npos) {
    fail(Fault::kUsage, "{} must be http://HOST[:PORT] or https://HOST[:PORT], with no user or query", setting);
  }
  return url->text();
}

std::string url_encoded(std::string_view text, std::string_view kept) {
  return percent_encoded(text, [&](char c, bool /*is_first*/) {
    const bool is_unreserved =
        std::isalnum(static_cast<uint8_t>(c)) != 0 || c == '-' || c == '.' || c == '_' || c == '~';
    return !is_unreserved && kept.find(c) == std::string_view::npos;
  });
}

std::string query_of(const NamedValues& parameters) {
  std::string query;
  for (const auto& [name, value] : parameters) {
    if (!value.empty())
      query += fmt::format("{}{}={}", query.empty() ? "" : "&", url_encoded(name), url_encoded(value));
  }
  return query;
}

NamedValues parameters_in(std::string_view query) {
  NamedValues parameters;
  for (const std::string_view pair : split(query, "&")) {
    const std::string_view name = pair.substr(0, pair.find('='));
    if (!pair.empty()) parameters.emplace_back(name, pair.substr(std::min(name.size() + 1, pair.size())));
  }
  return parameters;
}

std::vector<std::string> secrets_in(const Url& url) {
  constexpr size_t kShortestSecret = 4;
  std::vector<std::string> secrets{url.query};
  for (auto& [name, value] : parameters_in(url.query)) {
    if (value.size() >= kShortestSecret) secrets.push_back(std::move(value));
  }
  return secrets;
}

}  // namespace parquetfs::io
