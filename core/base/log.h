#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace parquetfs::inline base {

enum class LogLevel { kDebug, kInfo, kWarning, kError, kOff };

struct LogTarget {
  LogLevel level = LogLevel::kWarning;
  std::string file;     ///< Wins over the others when set.
  bool syslog = false;  ///< Otherwise standard error.
};

/// Until this is called, warnings and errors go to standard error. Throws if the file cannot be opened.
void configure_log(const LogTarget& target);

void log(LogLevel level, std::string_view message);

/// Tells the user of a guess, and of the option that settles it.
using TakeNote = std::function<void(const std::string&)>;

/// A pass may be repeated, and its notes should not be. Drops empty ones too.
TakeNote each_once(TakeNote note);

}  // namespace parquetfs::inline base
