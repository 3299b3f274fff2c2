#include "views/tree/error_log.h"

#include <fmt/core.h>

#include "core/value/print/print.h"
#include "views/meta/report/plain_text.h"

namespace parquetfs::views {

ErrorLog::Line ErrorLog::line_of(std::string_view message) {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch());
  return {value_text(Type::timestamp(3, true), Int128{now.count()}), one_line(message, kMaxMessageSize)};
}

void ErrorLog::append(Line line) {
  if (lines_.size() == kMaxLines) lines_.pop_front();
  lines_.push_back(std::move(line));
}

void ErrorLog::add(std::string_view message) {
  Line line = line_of(message);
  const Lock lock(mutex_);
  if (!lines_.empty() && lines_.back().message == line.message) lines_.pop_back();
  append(std::move(line));
}

bool ErrorLog::add_once(std::string_view message) {
  Line line = line_of(message);
  const Lock lock(mutex_);
  const bool is_new = std::erase_if(lines_, [&](const Line& old) { return old.message == line.message; }) == 0;
  append(std::move(line));
  return is_new;
}

std::string ErrorLog::text() const {
  const Lock lock(mutex_);
  std::string text;
  for (const Line& line : lines_) text += fmt::format("{} {}\n", line.time, line.message);
  return text;
}

}  // namespace parquetfs::views
