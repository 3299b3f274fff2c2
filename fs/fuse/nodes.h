#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/mutex.h"
#include "views/tree/tree.h"

namespace parquetfs::fs {

using NodeId = uint64_t;

/// One inode of the kernel's: a folder, or one version of a file.
struct Node {
  const NodeId id;
  const std::string path;
  const views::Entry entry;  ///< Without its `spec`.

  /// The folder that it was last looked up in. The kernel may keep a node and forget its folder.
  std::atomic<NodeId> parent;
  /// The kernel's inode is known to have the true size, which it then keeps.
  std::atomic<bool> settled = false;
  /// The last thread that was told that its version has gone.
  std::atomic<pid_t> turned_away = 0;

  /// The rest is what the size policy remembers.
  Mutex mutex;
  std::atomic<int> open_handles = 0;
  std::weak_ptr<views::ContentReader> latest_reader GUARDED_BY(mutex);
  std::set<pid_t> openers
      GUARDED_BY(mutex);  ///< Threads that have opened the file, and have closed no descriptor of it since.
  std::set<pid_t> readers GUARDED_BY(mutex);  ///< Threads that have sent a READ since there were no handles.
  /// The one thread that was told a made-up size, or 0 if any thread's requests may have crossed such a reply.
  std::optional<pid_t> misled GUARDED_BY(mutex);
  std::set<pid_t> misled_writers
      GUARDED_BY(mutex);  ///< Threads of programs that write files, until their next LOOKUP or OPEN.
  uint64_t times_outdated GUARDED_BY(mutex) = 0;

  bool is_folder() const { return entry.content == nullptr; }
  std::string_view name() const { return std::string_view(path).substr(path.rfind('/') + 1); }
  std::string path_of(std::string_view child) const { return (path.empty() ? "" : path + "/").append(child); }
};

/// The nodes that the kernel knows. Safe from any thread.
class Nodes {
 public:
  static constexpr NodeId kRoot = 1;

  Nodes();

  /// Throws Fault::kStale for a node that was forgotten.
  std::shared_ptr<Node> at(NodeId id) const;

  /// Counts one lookup. A path keeps its node for as long as its version lasts: to overlayfs, a name that has led to
  /// another node is stale for good.
  std::shared_ptr<Node> look_up(NodeId parent, std::string path, views::Entry entry);
  /// Counts one more lookup of a node. Throws as at() does.
  std::shared_ptr<Node> look_up_again(NodeId id);
  /// Whether look_up() would give a node that exists.
  bool has_shared(std::string_view path, const views::Entry& entry);
  void forget(NodeId id, uint64_t lookups);

  /// The oldest nodes, beyond the newest `kept`, except for the root and open files. Partitions count apart, and more
  /// of them are kept, since a glob goes through them all several times.
  std::vector<std::shared_ptr<Node>> surplus(size_t kept) const;
  /// The same, as if there were no folders.
  std::vector<std::shared_ptr<Node>> surplus_files(size_t kept) const;

 private:
  struct Slot {
    std::shared_ptr<Node> node;
    uint64_t lookups = 1;
  };

  Slot* find_shared(std::string_view path, const views::Entry& entry) REQUIRES(mutex_);

  void add_oldest(const std::set<NodeId>& ids, size_t kept, std::vector<std::shared_ptr<Node>>& nodes) const
      REQUIRES(mutex_);

  mutable Mutex mutex_;
  std::map<NodeId, Slot> slots_ GUARDED_BY(mutex_);
  std::unordered_map<std::string_view, NodeId> shared_ GUARDED_BY(mutex_);  ///< Each key is the path inside its node.
  std::set<NodeId> files_ GUARDED_BY(mutex_);
  std::set<NodeId> partitions_ GUARDED_BY(mutex_), others_ GUARDED_BY(mutex_);  ///< Each node is in one.
  NodeId next_id_ GUARDED_BY(mutex_) = kRoot;
};

}  // namespace parquetfs::fs
