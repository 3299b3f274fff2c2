#include "core/base/text.h"

#include <re2/re2.h>

namespace parquetfs::inline base {

std::string hex_unescaped(std::string_view text, std::string_view mark) {
  std::string plain;
  plain.reserve(text.size());
  for (size_t at = 0; (at = text.find(mark)) != std::string_view::npos;) {
    const std::optional<char> escaped = leading_hex_byte(text.substr(at + mark.size()));
    plain.append(text, 0, at).push_back(escaped.value_or(text[at]));
    text.remove_prefix(at + (escaped ? mark.size() + 2 : 1));
  }
  plain += text;
  return plain;
}

AnyCase::AnyCase(std::string_view name) {
  RE2::Options options(RE2::Quiet);
  options.set_literal(true);
  options.set_case_sensitive(false);
  pattern_ = std::make_shared<const RE2>(std::string(name), options);
}

bool AnyCase::operator()(std::string_view other) const {
  return RE2::FullMatch({other.data(), other.size()}, *pattern_);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.push_back(text);
  return parts;
}

}  // namespace parquetfs::inline base
