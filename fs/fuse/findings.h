#pragma once

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <exception>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/base/mutex.h"
#include "views/tree/tree.h"

// The kernel passes on only an errno, so `parquetfs why` asks the mount's process for the reason, with an ioctl on the
// mount's root. That reaches any mount that the user can see, and the kernel says who is asking.

namespace parquetfs::fs {

/// What a mount has to say of a path.
struct Finding {
  std::string path;
  std::string reason;  ///< Empty if the path can be read.
  std::vector<std::string> notes;
  int64_t time_ns = 0;  ///< When a user met it.

  bool is_empty() const { return reason.empty() && notes.empty(); }
};

/// About the most that an ioctl can carry.
using FindingBytes = std::array<char, 16'000>;

/// Cuts what does not fit. The reason and the notes become one line each.
FindingBytes encode_finding(const Finding& finding);
Finding decode_finding(std::string_view bytes);

/// A folder that is opened with these flags is not listed, so it opens at once even while the source is down.
inline constexpr int kOpenToAsk = O_APPEND | O_SYNC;
/// Takes a finding that has only a path, and gives diagnose() of that.
inline constexpr unsigned kAskOfPath = _IOWR('Q', 0xE1, FindingBytes);
/// Gives the asker's latest finding, which may be empty.
inline constexpr unsigned kAskForLatest = _IOR('Q', 0xE2, FindingBytes);

struct User {
  uid_t id = 0;
  std::vector<gid_t> groups;
};

/// Does all that reading the path would, to the last byte of a file, and reports no failure. Throws only when stopped.
Finding diagnose(views::Tree& tree, const std::string& path, const User& user, const std::stop_token& stop);

/// The finding, less what it may give away of tables that the user cannot read.
Finding as_told_to(const User& user, views::Tree& tree, Finding finding, const std::stop_token& stop);

/// Whether programs look for this name on their own, in any folder, so that its absence is nobody's mistake.
bool is_probe(std::string_view name);

Error as_error(const std::exception_ptr& failure);

/// The last failure or note that each user has met. Safe from any thread.
class LatestFindings {
 public:
  void set(uid_t user, Finding finding);
  Finding of(uid_t user) const;

 private:
  mutable Mutex mutex_;
  std::map<uid_t, Finding> findings_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::fs
