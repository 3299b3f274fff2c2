#include "core/io/http/message.h"

#include <pugixml.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>
#include <limits>

#include "core/base/error.h"
#include "core/base/process.h"
#include "core/json/lenient.h"
#include "core/value/parse/time.h"

namespace parquetfs::io {
namespace {

constexpr int64_t kNanosInSecond = 1'000'000'000;

/// Takes `before` and then a number off the front of `text`.
bool take_number(std::string_view& text, std::string_view before, uint64_t& number) {
  if (!text.starts_with(before)) return false;
  const auto [end, error] = std::from_chars(text.data() + before.size(), text.data() + text.size(), number);
  text.remove_prefix(static_cast<size_t>(end - text.data()));
  return error == std::errc();
}

/// S3 and Azure give an `<Error>`, and STS wraps one.
ServerError error_in_xml(std::string_view xml) {
  pugi::xml_document document;
  document.load_buffer(xml.data(), xml.size());
  const pugi::xml_node error =
      document.child("Error").empty() ? document.first_child().child("Error") : document.child("Error");
  return {error.child_value("Code"), error.child_value("Message")};
}

/// Iceberg and Google nest it in `error`. OAuth2 has its code there, Hugging Face its message, and AWS uses neither.
ServerError error_in_json(std::string_view text) {
  json::Json top;
  try {
    top = json::object_or_null(text);
  } catch (const Error&) {
    return {};
  }
  const json::Json error = top["error"].is_object() ? top["error"] : top;
  const auto said = [&](std::string_view name) { return json::string_or_empty(error, name); };
  std::string code = first_given({said("type"), said("status"), said("__type"), said("error"), said("code")});
  code.erase(0, code.find(' ') == std::string::npos ? code.find('#') + 1 : 0);  // AWS may put a namespace first.
  return {code, first_given({said("message"), said("Message"), said("error_description")})};
}

}  // namespace

ServerError ServerError::parse(std::string_view body) {
  const size_t first = body.find_first_of("<{");
  if (first == std::string_view::npos) return {};
  return body[first] == '<' ? error_in_xml(body) : error_in_json(body);
}

std::string HttpResponse::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &NamedValues::value_type::first);
  return found != headers.end() ? found->second : "";
}

std::string HttpResponse::describe() const {
  return fmt::format("HTTP {}{}{}{}{}", status, error.code.empty() ? "" : " ", error.code,
                     error.message.empty() ? "" : ": ", error.message);
}

std::optional<ContentRange> ContentRange::parse(std::string_view header) {
  ContentRange range;
  const bool is_whole = take_number(header, "bytes ", range.first) && take_number(header, "-", range.last) &&
                        take_number(header, "/", range.total) && header.empty();
  return is_whole ? std::optional(range) : std::nullopt;
}

std::optional<int64_t> parse_iso_time(std::string_view text) {
  TextCursor cursor(text);
  const std::optional<CivilDate> date = take_date(cursor, /*most_year_digits=*/4, /*least_digits=*/1);
  std::optional<CivilTime> time = cursor.skip("t") || cursor.skip(" ") ? take_time(cursor) : std::nullopt;
  if (!date || !time) return std::nullopt;
  time->fraction = time->fraction.substr(0, 9);
  const std::optional<Moment> moment = moment_of(*date, time, cursor.rest());
  return moment ? std::optional(seconds_as_ns(moment->seconds) + moment->nanos) : std::nullopt;
}

std::optional<int64_t> parse_http_time(const std::string& text) {
  std::tm parts{};
  if (strptime(text.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &parts) == nullptr) return std::nullopt;
  return seconds_as_ns(timegm(&parts));
}

std::string format_time(std::chrono::system_clock::time_point time, const char* format) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, gmtime_r(&seconds, &parts))};
}

int64_t seconds_as_ns(int64_t seconds) {
  constexpr int64_t kMostSeconds = std::numeric_limits<int64_t>::max() / kNanosInSecond - 1;
  return std::clamp(seconds, -kMostSeconds, kMostSeconds) * kNanosInSecond;
}

}  // namespace parquetfs::io
