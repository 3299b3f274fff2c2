#include "core/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/sinks/syslog_sink.h>

#include <array>
#include <atomic>
#include <memory>
#include <set>

#include "core/base/error.h"
#include "core/base/mutex.h"
#include "core/base/status_line.h"

namespace parquetfs::inline base {
namespace {

std::unique_ptr<spdlog::logger> make_logger(spdlog::sink_ptr sink, const char* pattern) {
  auto logger = std::make_unique<spdlog::logger>("parquetfs", std::move(sink));
  logger->set_pattern(pattern);
  logger->set_level(spdlog::level::debug);
  logger->flush_on(spdlog::level::debug);
  return logger;
}

std::unique_ptr<spdlog::logger> file_logger(const std::string& file) {
  try {
    return make_logger(std::make_shared<spdlog::sinks::basic_file_sink_st>(file), "%Y-%m-%dT%H:%M:%S.%e%z %l: %v");
  } catch (const spdlog::spdlog_ex& error) {
    fail(Fault::kIo, "cannot open the log: {}", error.what());
  }
}

std::unique_ptr<spdlog::logger> stream_logger(bool to_syslog) {
  if (!to_syslog) return make_logger(std::make_shared<spdlog::sinks::stderr_sink_st>(), "%n: %l: %v");
  return make_logger(std::make_shared<spdlog::sinks::syslog_sink_st>("parquetfs", LOG_PID, LOG_DAEMON, false), "%v");
}

struct Log {
  std::atomic<LogLevel> level{LogLevel::kWarning};
  Mutex mutex;
  bool to_syslog GUARDED_BY(mutex) = false;
  std::unique_ptr<spdlog::logger> logger
      GUARDED_BY(mutex);  ///< Made for the first message, since most commands have none.
};

constinit Log the_log;

}  // namespace

void configure_log(const LogTarget& target) {
  auto logger = target.file.empty() ? nullptr : file_logger(target.file);
  const Lock lock(the_log.mutex);
  the_log.level = target.level;
  the_log.to_syslog = target.syslog;
  the_log.logger = std::move(logger);
}

void log(LogLevel level, std::string_view message) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  if (level == LogLevel::kOff || level < the_log.level) return;
  const Lock lock(the_log.mutex);
  if (!the_log.logger) the_log.logger = stream_logger(the_log.to_syslog);
  const StatusLinePause pause;
  the_log.logger->log(kLevels.at(static_cast<size_t>(level)), spdlog::string_view_t(message.data(), message.size()));
}

TakeNote each_once(TakeNote note) {
  return [note = std::move(note), said = std::set<std::string>()](const std::string& text) mutable {
    if (!text.empty() && said.insert(text).second) note(text);
  };
}

}  // namespace parquetfs::inline base
