#include "fs/fuse/size_policy.h"

#include <cerrno>
#include <csignal>
#include <utility>

namespace parquetfs::fs {
namespace {

/// Renders what the kernel's first READ will wait for in any case. A view that ends there then has a true size, which
/// spares the kernel from clearing megabytes of pages beyond its end.
void start_streaming(Node& node, const std::stop_token& stop) {
  constexpr size_t kLeastFirstRead = size_t{16} << 10;
  Lock lock(node.mutex);
  const std::shared_ptr<views::ContentReader> reader = node.latest_reader.lock();
  lock.unlock();
  if (!reader) return;
  reader->expect_streaming();
  try {
    reader->read(0, kLeastFirstRead, stop);
  } catch (const Error& error) {
    // The program gets the rows before the damage, and then the error.
    if (error.fault() == Fault::kCancelled) throw;
  }
}

/// A node may last for months, so now and then it forgets the threads that have ended.
void note_thread(std::set<pid_t>& threads, pid_t thread) {
  constexpr size_t kThreadsBetweenSweeps = 256;
  if (!threads.insert(thread).second || threads.size() % kThreadsBetweenSweeps != 0) return;
  std::erase_if(threads,
                [&](pid_t other) { return other != thread && other != 0 && kill(other, 0) != 0 && errno == ESRCH; });
}

/// Filling the page cache would take as long as making such a view, so that waits until somebody comes back to it.
bool is_first_pass_of_quick_view(const Node& node) {
  const views::HeldSpec spec = node.entry.content->held_spec();
  return spec && spec->is_quick && !node.entry.content->known_size();
}

bool streams(SizeUse use) { return use == SizeUse::kStreams || use == SizeUse::kStreamsAndWrites; }

/// Whether a program can do without the true size, given what it has done with the file so far.
bool can_spare(Node& node, pid_t caller, SizeUse use, bool is_cheap) {
  const Lock lock(node.mutex);
  const bool may_stream = streams(use) && !node.readers.contains(caller);
  // Even a cheap size would double the work of a program that has the view open to stream it.
  if (is_cheap && !(may_stream && node.open_handles > 0)) return false;
  switch (use) {
    case SizeUse::kStreams: return may_stream;
    case SizeUse::kStreamsAndWrites: return may_stream && node.open_handles > 0;
    case SizeUse::kTests:
    case SizeUse::kLists: return !node.openers.contains(caller);
    case SizeUse::kTrusts: break;
  }
  return false;
}

/// Whether the inode is sure to take the size from a reply to this caller. It ignores the reply if it has changed since
/// the request was sent, and a made-up size changes it whenever the thread that asked for it gets to run.
bool is_undisturbed(const Node& node, pid_t caller) REQUIRES(node.mutex) {
  return !node.misled || (*node.misled == caller && caller != 0);
}

/// Notes that a made-up size is about to be sent. See under the mutex that the size is not known:
/// whoever relies on the true size takes the mutex after finding it, and so knows of all such replies.
void note_made_up_size(Node& node, pid_t caller, bool asks_before_reading) REQUIRES(node.mutex) {
  const bool may_be_reading = !node.readers.empty() || (node.open_handles > 0 && !asks_before_reading);
  node.misled = is_undisturbed(node, caller) && !may_be_reading ? caller : 0;
}

}  // namespace

ReportedSize SizePolicy::size_at_once(Node& node, pid_t caller) {
  if (node.is_folder()) return {};
  const Lock lock(node.mutex);
  node.misled_writers.erase(caller);
  if (const std::optional<uint64_t> known = node.entry.content->known_size()) return {*known};
  note_made_up_size(node, caller, false);
  return {kPlaceholderSize, false};
}

ReportedSize SizePolicy::size_for(Node& node, pid_t caller, bool through_handle, const std::stop_token& stop) {
  if (const auto size = through_handle ? std::nullopt : made_up_size(node, caller, stop)) return {*size, false};
  const uint64_t size = node.entry.content->size(stop);
  Lock lock(node.mutex);
  const bool will_take_it = is_undisturbed(node, caller);
  lock.unlock();
  // stat() passes the reply on, but the kernel's own questions are answered from the inode.
  if (through_handle && !will_take_it) settle(node, stop);
  return {size};
}

std::optional<uint64_t> SizePolicy::made_up_size(Node& node, pid_t caller, const std::stop_token& stop) {
  views::Content& content = *node.entry.content;
  if (content.known_size()) return std::nullopt;
  std::optional<SizeUse> use;  // None if the kernel wants only the mode of a file that is being opened.
  if (!checks_modes_ || !kernel_.is_opening_to_read(caller)) {
    use = kernel_.size_use_of(caller);
    if (!can_spare(node, caller, *use, content.check(stop))) return std::nullopt;
    if (streams(*use)) start_streaming(node, stop);
    // A shell's `test -s` takes any size but 0 as proof of a first byte.
    if (use != SizeUse::kLists && !content.has_bytes(stop)) return std::nullopt;
  }

  const Lock lock(node.mutex);
  if (content.known_size()) return std::nullopt;
  note_made_up_size(node, caller, use && streams(*use));
  if (use == SizeUse::kStreamsAndWrites || use == SizeUse::kTests) note_thread(node.misled_writers, caller);
  return use == SizeUse::kLists && outdate_replies(node) ? 0 : kPlaceholderSize;
}

/// The caller has seen, under the mutex, that the size is not known.
bool SizePolicy::outdate_replies(Node& node) {
  return kernel_.outdate_replies(node.id, kPlaceholderSize + ++node.times_outdated);
}

uint64_t SizePolicy::end_for_seek(Node& node, pid_t caller, const std::stop_token& stop) {
  Lock lock(node.mutex);
  const bool gave_placeholder = node.misled.has_value();
  lock.unlock();
  // grep takes a hole before the size that it was told as a sign of a binary file.
  if (gave_placeholder && kernel_.size_use_of(caller) == SizeUse::kStreams) return kPlaceholderSize;
  return node.entry.content->size(stop);
}

SizePolicy::Opening SizePolicy::open(Node& node, pid_t caller, const std::stop_token& stop) {
  Lock lock(node.mutex);
  const bool was_misled = node.misled_writers.erase(caller) > 0;
  // With no handle there is no READ to disturb, so this is the moment to be rid of the replies that are still out.
  if (node.open_handles == 0 && !node.entry.content->known_size() && outdate_replies(node)) node.misled.reset();
  lock.unlock();
  // This may be overlayfs, which asks for the size in the name of a writer, and then copies that many bytes.
  if (was_misled && !kernel_.is_opening_to_read(caller)) {
    node.entry.content->size(stop);
    return Opening::kAgain;
  }
  if (is_first_pass_of_quick_view(node) && kernel_.reads_large_blocks(caller)) return Opening::kDirect;
  return node.settled || kernel_.can_install_size() ? Opening::kCached : Opening::kDirect;
}

bool SizePolicy::may_answer_short_read(Node& node, pid_t caller, uint64_t offset, bool is_read_ahead,
                                       const std::stop_token& stop) {
  const bool holds_true_end = offset <= node.entry.content->known_size().value();
  if (!holds_true_end && is_read_ahead) return false;
  Lock lock(node.mutex);
  const bool will_take_it = holds_true_end && kernel_.heeds_short_reads() && is_undisturbed(node, caller);
  lock.unlock();
  if (!will_take_it) settle(node, stop);
  return true;
}

void SizePolicy::settle(Node& node, const std::stop_token& stop) {
  if (node.settled) return;
  kernel_.install_size(node, stop);
  node.settled = true;
}

FileHandle::FileHandle(std::shared_ptr<Node> node, pid_t opener)
    : node_(std::move(node)), reader_(node_->entry.content->open()) {
  const Lock lock(node_->mutex);
  ++node_->open_handles;
  note_thread(node_->openers, opener);
  node_->latest_reader = reader_;
}

FileHandle::~FileHandle() {
  const Lock lock(node_->mutex);
  if (--node_->open_handles > 0) return;
  node_->openers.clear();
  node_->readers.clear();
}

std::vector<SharedBytes> FileHandle::read(pid_t caller, uint64_t offset, size_t size, const std::stop_token& stop) {
  {
    const Lock lock(node_->mutex);
    note_thread(node_->readers, caller);
  }
  return reader_->read(offset, size, stop);
}

void FileHandle::flush(pid_t caller) {
  const Lock lock(node_->mutex);
  node_->openers.erase(caller);
}

}  // namespace parquetfs::fs
