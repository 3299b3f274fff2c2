#pragma once

#include <functional>
#include <thread>
#include <vector>

#include "core/base/mutex.h"
#include "core/base/system.h"
#include "core/write/commit/journal.h"

// A work folder lies beside a destination, under a name that every writer of it works out alike. Whoever makes it may
// write, in a folder inside it that has a random name, so that no two writers ever share a path.
//
// Whoever finds it there must tell whether its writer lives. flock() tells at once, but only of a writer on the same
// mount of the same machine. Any other is watched: it touches its folder twice a second, and has a lease from then.
// Neither answer is proof, and neither needs to be: journal.h makes it safe to clear the folder of a live writer.

namespace parquetfs::write {

/// One write's lock on a destination, and the place for all that it makes.
class WorkFolder {
 public:
  /// `destination` is resolved.
  WorkFolder(Path destination, TakeNote note);
  ~WorkFolder();

  /// Makes the destination's missing parents, and clears what a killed writer left. Throws if a writer is at work.
  void acquire();
  /// Throws if a live writer has a table that the destination is a partition or a file of. That writer could not tell
  /// a part that is replaced just before its swap from one that is added, and would keep the old rows too. It looks for
  /// work folders inside the table, so of two writers that have both acquired, at least one sees the other.
  void exclude_table_writers() const;
  /// The other half of that: throws if a live writer has `part` of the destination, or a folder that leads to it.
  void exclude_part_writers(std::string_view part) const;

  const Path& destination() const { return destination_; }
  /// This writer's own folder.
  const Path& path() const { return path_; }
  Path staged() const { return staged_in(path_); }
  const TakeNote& note() const { return note_; }

  /// To be held while adding names here, and while committing.
  Mutex& mutex() { return mutex_; }
  /// Makes a commit give up, and so let go of the mutex, unless it has begun its swap, and makes remove() brief.
  /// Safe from any thread.
  void request_stop() { stop_.request_stop(); }
  std::stop_token stop() const { return stop_.get_token(); }

  /// Records the journal, and calls `swap`, which gives staged() the name of its target. If this throws, the
  /// destination has not changed. What it replaced is left for remove().
  void publish(Journal journal, const std::function<void()>& swap);
  /// The caller holds mutex().
  bool is_published() const { return !changed_folder_.empty(); }
  /// Throws if another writer has taken this writer for dead, which is then the cause of any failure.
  void refuse_if_taken_over() const;

  /// Finishes or undoes the write, and removes the parents that it made if they are still empty. What fails
  /// becomes a note, and is left to the next write. Only the first call counts. The caller holds mutex().
  void remove() noexcept;

 private:
  void make_parents();
  bool try_to_own();

  Path destination_, shared_, path_;
  TakeNote note_;
  std::vector<Path> made_parents_;  ///< The outermost first.
  FileDescriptor lock_{-1};         ///< Of `shared_`.
  Path changed_folder_;             ///< The one in which publish() put a name.
  bool is_removed_ = false;
  std::stop_source stop_;
  Mutex mutex_;
  std::jthread heartbeat_;
};

/// The work folder of a destination.
Path work_path(const Path& destination);
bool is_work_name(std::string_view name);

/// Finishes or undoes the write that made a work folder, and removes it. Throws if that write is still running.
void clear_work_folder(const Path& folder, const Path& destination, const TakeNote& note, const std::stop_token& stop);

}  // namespace parquetfs::write
