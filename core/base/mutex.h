#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

// Locks that tell clang what they guard. The linter fails on a guarded member that is touched without its lock.
// docs/architecture.md has the order in which locks are taken.

#ifdef __clang__
#define THREAD_SAFETY(attribute) __attribute__((attribute))
#else
#define THREAD_SAFETY(attribute)
#endif
#define GUARDED_BY(mutex) THREAD_SAFETY(guarded_by(mutex))
#define REQUIRES(mutex) THREAD_SAFETY(requires_capability(mutex))

namespace parquetfs::inline base {

class THREAD_SAFETY(capability("mutex")) Mutex {
 public:
  void lock() THREAD_SAFETY(acquire_capability()) { mutex_.lock(); }
  void unlock() THREAD_SAFETY(release_capability()) { mutex_.unlock(); }
  bool try_lock() THREAD_SAFETY(try_acquire_capability(true)) { return mutex_.try_lock(); }

 private:
  std::mutex mutex_;
};

/// Holds a mutex for a scope, and may let go of it in between.
class THREAD_SAFETY(scoped_lockable) Lock {
 public:
  explicit Lock(Mutex& mutex) THREAD_SAFETY(acquire_capability(mutex)) : lock_(mutex) {}
  Lock(Mutex& mutex, std::adopt_lock_t adopt) REQUIRES(mutex) : lock_(mutex, adopt) {}
  ~Lock() THREAD_SAFETY(release_capability()) {}

  void lock() THREAD_SAFETY(acquire_capability()) { lock_.lock(); }
  void unlock() THREAD_SAFETY(release_capability()) { lock_.unlock(); }

 private:
  std::unique_lock<Mutex> lock_;
};

/// Waits on a Mutex. A wait that takes a stop token also ends when a stop is requested.
using ConditionVariable = std::condition_variable_any;

}  // namespace parquetfs::inline base
