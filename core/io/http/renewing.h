#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/mutex.h"
#include "core/base/scope_exit.h"

namespace parquetfs::io {

using WallClock = std::chrono::system_clock;

template <typename T>
struct Expiring {
  T value;
  std::optional<WallClock::time_point> expires;  ///< Empty: it lasts until it is refused.
};

/// Credentials that are fetched on first use, and again before they expire. One caller renews them, and the others go
/// on with the old ones meanwhile. Safe from any thread.
template <typename T>
class Renewing {
 public:
  using Fetch = std::function<Expiring<T>(const std::stop_token&)>;
  using Held = std::shared_ptr<const T>;

  explicit Renewing(Fetch fetch) : fetch_(std::move(fetch)) {}
  /// For credentials that nothing can renew.
  explicit Renewing(T fixed) : held_(std::make_shared<const T>(std::move(fixed))) {}

  /// A failure to renew is only logged while the old credentials last. After that, all who waited for it share it.
  Held get(const std::stop_token& stop) {
    Lock lock(mutex_);
    const uint64_t failures_before = failures_;
    if (!fetched_.wait(mutex_, stop, [this]() REQUIRES(mutex_) { return !is_fetching_ || is_usable(); }))
      check_stop(stop);
    if (is_usable() && (is_fetching_ || WallClock::now() < renew_at_)) return held_;
    if (failures_ != failures_before && !is_usable()) throw Error(*last_failure_);
    is_fetching_ = true;
    lock.unlock();
    const ScopeExit give_way([this] {
      const Lock again(mutex_);
      is_fetching_ = false;
      fetched_.notify_all();
    });
    try {
      return keep(fetch_(stop));
    } catch (const Error& error) {
      Held old = error.fault() == Fault::kCancelled ? nullptr : put_off(error);
      if (!old) throw;
      log(LogLevel::kWarning, fmt::format("cannot renew credentials that will soon expire: {}", error.what()));
      return old;
    }
  }

  /// For credentials that a server has refused. Returns whether the next get() may give others.
  bool discard(const Held& refused) {
    const Lock lock(mutex_);
    if (fetch_ && held_ == refused) held_ = nullptr;
    return can_renew();
  }

  bool can_renew() const { return fetch_ != nullptr; }

 private:
  static constexpr WallClock::duration kLongestLead = std::chrono::minutes(5);
  /// Credentials that come expired may only show that the clocks differ, so they are used for this long.
  static constexpr WallClock::duration kShortestUse = std::chrono::milliseconds(250);

  bool is_usable() const REQUIRES(mutex_) { return held_ && WallClock::now() < expires_; }

  Held keep(Expiring<T> fresh) {
    const Lock lock(mutex_);
    const WallClock::time_point now = WallClock::now();
    held_ = std::make_shared<const T>(std::move(fresh.value));
    expires_ = std::max(fresh.expires.value_or(WallClock::time_point::max()), now + kShortestUse);
    renew_at_ = std::max(expires_ - std::min((expires_ - now) / 2, kLongestLead), now + kShortestUse);
    return held_;
  }

  /// The old credentials, for a quarter of the time that they have left. Null if they have none.
  Held put_off(const Error& failure) {
    const Lock lock(mutex_);
    ++failures_;
    last_failure_ = failure;
    renew_at_ = WallClock::now() + (expires_ - WallClock::now()) / 4;
    return is_usable() ? held_ : nullptr;
  }

  const Fetch fetch_;
  mutable Mutex mutex_;
  ConditionVariable fetched_;
  Held held_ GUARDED_BY(mutex_);
  WallClock::time_point renew_at_ GUARDED_BY(mutex_) = WallClock::time_point::max();
  WallClock::time_point expires_ GUARDED_BY(mutex_) = WallClock::time_point::max();
  bool is_fetching_ GUARDED_BY(mutex_) = false;
  uint64_t failures_ GUARDED_BY(mutex_) = 0;
  std::optional<Error> last_failure_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::io
