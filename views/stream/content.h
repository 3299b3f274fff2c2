#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "views/stream/producer.h"

// A Content gives the bytes of a file of any size at any offset, within the budget. Its Producer makes them in
// segments, which come out the same each time, so bytes can always be dropped and made again.
//
// A SegmentIndex lasts as long as the Content, and remembers only the lengths of segments: it turns an offset into a
// Position. While the file has readers, they share an OpenFile. There a Cursor walks one segment and renders it a piece
// at a time into the PieceCache. The ReadAheadTracker follows each sequential reader, and says which Window is worth
// rendering on the pool and keeping. A read renders what it lacks on its own thread.
//
// The FileSpec that makes the Producer holds a whole version of a table, and a Content may last for months. So only
// readers and fresh lookups hold the FileSpec. Without them the Content finds it again, unless the table has changed.
//
// `parquetfs cat` needs none of that: write_to() renders the segments in parallel and hands them on in order.

namespace parquetfs::views {

/// An open file. While it lives, bytes are rendered ahead of its reads. Safe from any thread.
class ContentReader {
 public:
  virtual ~ContentReader() = default;

  /// Waits for `size` bytes from `offset` on. Gives fewer only at the end of the content, whose size is then known;
  /// if any part of the range cannot be made, it throws.
  virtual std::vector<SharedBytes> read(uint64_t offset, size_t size, const std::stop_token& stop) = 0;
  /// Says that all of the content will probably be read, so that even the first read has every thread's help.
  virtual void expect_streaming() = 0;
};

/// The bytes of one file of the tree, for one version of its table. Making one does no work. Safe from any thread.
/// Calls that wait throw Fault::kCancelled soon after their `stop` is requested. Failures are not remembered.
class Content {
 public:
  /// Gives the content's FileSpec, through adopt(), or null if its version has gone.
  using Finder = std::function<HeldSpec(const IoContext&, const Content&)>;

  /// Holds its FileSpec for good.
  Content(Runtime& runtime, ProducerFactory factory, FileCheck check = nullptr);
  /// Holds no FileSpec. A call that needs one throws Fault::kStale if there is none to be found.
  Content(Runtime& runtime, Finder finder);
  ~Content();

  /// The FileSpec that somebody holds, or else `spec`, which must give the same bytes.
  HeldSpec adopt(FileSpec spec);
  /// Null unless somebody holds it now.
  HeldSpec held_spec() const;
  /// The FileSpec that somebody holds, or else the finder's answer.
  HeldSpec find_spec(const std::stop_token& stop) const;

  /// Hands all the bytes to `sink`, in order, rendering in parallel and keeping nothing. `sink` returns false to stop.
  /// It is called by one thread at a time, but not always the same one. So is `progress`, with the share of the
  /// segments that are done.
  void write_to(const std::function<bool(std::string_view)>& sink,
                const std::function<void(double)>& progress = nullptr);

  /// The reader may outlive this object.
  std::unique_ptr<ContentReader> open(const std::stop_token& stop = {});
  /// Runs the FileCheck, unless it has passed before.
  bool check(const std::stop_token& stop);

  std::optional<uint64_t> known_size() const;
  /// Measures whatever has not been rendered yet.
  uint64_t size(const std::stop_token& stop);
  /// Whether there is a first byte. Renders no more than it takes to tell.
  bool has_bytes(const std::stop_token& stop);

 private:
  struct State;

  HeldSpec require_spec(const std::stop_token& stop) const;

  std::shared_ptr<State> state_;
};

}  // namespace parquetfs::views
