#include "views/tree/error_log.h"

#include <fmt/core.h>

#include "core/value/print/print.h"
#include "views/meta/report/plain_text.h"

namespace parquetfs::views {

void ErrorLog::add(std::string_view message) {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch());
  Line line{value_text(Type::timestamp(3, true), Int128{now.count()}), one_line(message, kMaxMessageSize)};
  const Lock lock(mutex_);
  if (!lines_.empty() && lines_.back().message == line.message) lines_.pop_back();
  if (lines_.size() == kMaxLines) lines_.pop_front();
  lines_.push_back(std::move(line));
}

std::string ErrorLog::text() const {
  const Lock lock(mutex_);
  std::string text;
  for (const Line& line : lines_) text += fmt::format("{} {}\n", line.time, line.message);
  return text;
}

}  // namespace parquetfs::views
