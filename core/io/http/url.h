#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace parquetfs::io {

/// In lower case. Empty unless the text starts with a scheme and `://`.
std::string scheme_of(std::string_view url);

/// Whether the text starts with a letter or a digit, and holds only letters, digits and `marks`.
bool is_word(std::string_view text, std::string_view marks);

bool has_control_character(std::string_view text);

/// Changes only ASCII letters.
std::string in_lower_case(std::string_view text);

/// An `http://` or `https://` URL. Nothing in it is decoded.
struct Url {
  std::string scheme;
  std::string host;  ///< With its port, unless that is the scheme's own.
  std::string path;  ///< Empty, or starting with `/`.
  std::string query;

  /// Drops a fragment. Empty for any other scheme, and for a URL with a user or a control character.
  static std::optional<Url> parse(std::string_view text);

  std::string origin() const { return scheme + "://" + host; }
  /// For messages, since a query may be a signature.
  std::string without_query() const { return origin() + path; }
  std::string text() const { return without_query() + (query.empty() ? "" : "?") + query; }
};

/// The base URL of a service, with no `/` at its end; or empty, for empty text. Throws Fault::kUsage, naming `setting`
/// but not the text, which may hold a password.
std::string checked_endpoint(std::string_view text, std::string_view setting);

/// `%XX` for every byte but letters, digits, `-._~` and the bytes in `kept`.
std::string url_encoded(std::string_view text, std::string_view kept = "");

using NamedValues = std::vector<std::pair<std::string, std::string>>;

/// `a=1&b=2`, encoded, for a query or a form. Leaves out the names whose value is empty.
std::string query_of(const NamedValues& parameters);

/// The parameters of a query, still encoded.
NamedValues parameters_in(std::string_view query);

/// A query that may be a signature, and those of its values that are long enough to be secret.
std::vector<std::string> secrets_in(const Url& url);

}  // namespace parquetfs::io
