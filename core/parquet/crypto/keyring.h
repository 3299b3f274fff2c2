#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/base/mutex.h"
#include "core/base/process.h"
#include "core/base/runtime.h"

namespace parquetfs::parquet {

/// Whether the options give any key, and so whether anything can be decrypted.
inline bool gives_keys(const DecryptionOptions& options) {
  return !options.keys_file.empty() || !options.key_command.empty();
}

/// Whether a file's key metadata may be shown. Writers also keep wrapped keys there.
bool is_key_name(std::string_view metadata);

/// Whether key metadata is only a reference into the `_KEY_MATERIAL_FOR_` file beside its Parquet file.
bool refers_to_key_material(std::string_view metadata);

/// What a file tells of one of its keys.
struct KeyRequest {
  std::string_view metadata;
  std::vector<std::string> names;     ///< Further names for it in `--keys`: `footer`, or paths of its column.
  std::string_view key_material;      ///< The text of the file's `_KEY_MATERIAL_FOR_` file. Empty if there is none.
  std::chrono::milliseconds timeout;  ///< For `--key-command`.
};

/// For a key that was not given: "needs the key 'k' in --keys".
std::string how_to_give(const KeyRequest& request);

/// The keys of `--keys`, and those that `--key-command` has unwrapped. Safe from any thread.
class Keyring {
 public:
  /// A FIFO can be read only once, and a key is to be unwrapped only once. So every Runtime of the process that has the
  /// same options shares one. The first call reads the file, and throws if that or the command is malformed.
  static Keyring& of(const DecryptionOptions& options);

  explicit Keyring(const DecryptionOptions& options);

  /// The first key that the request names and that `fits`, or else the key that the command unwraps. Empty if none was
  /// given. Throws Fault::kRefused if those given do not fit `what`, and Fault::kIo if the command fails.
  std::optional<std::string> find(const KeyRequest& request, std::string_view what,
                                  const std::function<bool(std::string_view key)>& fits);

 private:
  struct Unwrapped {
    Mutex mutex;  ///< Held while the command runs.
    std::string key GUARDED_BY(mutex);
    std::optional<Error> failure GUARDED_BY(mutex);
    std::chrono::steady_clock::time_point failed_at GUARDED_BY(mutex);
  };

  void read_keys(const std::string& path);
  std::string unwrap(const std::string& master_key, const std::string& wrapped, std::chrono::milliseconds timeout);

  std::map<std::string, std::string, std::less<>> named_;
  std::optional<UserCommand> command_;
  Mutex mutex_;
  std::map<std::string, Unwrapped> unwrapped_ GUARDED_BY(mutex_);  ///< By a digest of the command's input.
};

}  // namespace parquetfs::parquet
