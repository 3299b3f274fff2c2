#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include "core/base/mutex.h"

namespace parquetfs::views {

/// The latest failures, oldest first, a line each. Safe from any thread.
class ErrorLog {
 public:
  static constexpr size_t kMaxLines = 200;
  static constexpr size_t kMaxMessageSize = 2000;

  /// A repeat of the latest message only renews its time.
  void add(std::string_view message);
  /// The same for a repeat of any message that is still here, which moves to the end. Returns whether it is new.
  bool add_once(std::string_view message);
  std::string text() const;

 private:
  struct Line {
    std::string time;
    std::string message;
  };

  static Line line_of(std::string_view message);
  void append(Line line) REQUIRES(mutex_);

  mutable Mutex mutex_;
  std::deque<Line> lines_ GUARDED_BY(mutex_);
};

/// The kernel tries a failed read several times over, and once is enough for the log. Safe from any thread.
class RepeatFilter {
 public:
  /// False for a repeat of the latest news within a second.
  bool is_news(const std::string& message) {
    const auto now = std::chrono::steady_clock::now();
    const Lock lock(mutex_);
    if (message == latest_ && now < quiet_until_) return false;
    latest_ = message;
    quiet_until_ = now + std::chrono::seconds(1);
    return true;
  }

 private:
  Mutex mutex_;
  std::string latest_ GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point quiet_until_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::views
