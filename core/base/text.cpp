#include "core/base/text.h"

#include <re2/re2.h>

namespace parquetfs::inline base {

AnyCase::AnyCase(std::string_view name) {
  RE2::Options options(RE2::Quiet);
  options.set_literal(true);
  options.set_case_sensitive(false);
  pattern_ = std::make_shared<const RE2>(name, options);
}

bool AnyCase::operator()(std::string_view other) const { return RE2::FullMatch(other, *pattern_); }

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
