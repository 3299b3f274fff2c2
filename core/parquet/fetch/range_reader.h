#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/memory.h"
#include "core/base/mutex.h"
#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/parquet/meta/footer.h"

namespace parquetfs::parquet {

class Blocks;

struct BlockLimits;

/// The bytes of a file whose footer is known. It opens the file at the first read, and not at all if the footer
/// brought the whole file. For one thread at a time. Its arguments must outlive it.
class RangeReader {
 public:
  RangeReader(IoContext io, io::Store& store, const io::FileInfo& file, const Footer& footer);

  /// A reader of the same file, blocks and prefetched bytes, for another thread.
  RangeReader twin() const;

  /// Throws if the range is not inside the file. `known` is its start, if the caller has that already.
  SharedBytes read(ByteRange range, std::string_view known = {});
  /// Fetches the ranges now, those that lie close together in one request, and serves later reads inside them.
  void prefetch(std::vector<ByteRange> ranges);
  /// Throws Fault::kStale unless all that was read came from the version named.
  void check_unchanged();
  /// As check_unchanged(), and closes the file until the next read, so that a reader that pauses holds no descriptor.
  void check_and_close();

  /// From now on, serves what was expected from blocks, which other readers of the file may share.
  /// Returns null, and changes nothing, unless the file is remote.
  std::shared_ptr<Blocks> start_blocks(BlockLimits limits);
  void share_blocks(std::shared_ptr<Blocks> blocks) { blocks_ = std::move(blocks); }
  /// Null unless they were started or shared.
  Blocks* blocks() const { return blocks_.get(); }
  /// See Blocks::expect(). Does nothing without blocks.
  void expect(std::vector<ByteRange> ranges);

  const IoContext& io() const { return io_; }
  const io::FileInfo& file() const { return file_; }
  const Footer& footer() const { return footer_; }
  io::Store::Costs costs() const { return store_.costs(); }

 private:
  /// Empty unless all of the range was prefetched.
  std::optional<SharedBytes> find_prefetched(ByteRange range) const;
  /// The range, less any end of it that came with the footer.
  ByteRange before_kept(ByteRange range) const;

  const IoContext io_;
  io::Store& store_;
  const io::FileInfo file_;
  const Footer& footer_;
  std::unique_ptr<io::ByteSource> source_;
  std::map<uint64_t, SharedBytes> prefetched_;  ///< By offset.
  std::shared_ptr<Blocks> blocks_;
};

struct BlockLimits {
  uint64_t size = 0;  ///< Of one block.
  uint64_t held = 0;  ///< Of all that are kept. Those still to be read may take twice that, if there is room.

  /// Blocks as large as let that many columns be read side by side, with none dropping the blocks of another.
  static BlockLimits for_columns(const IoContext& io, size_t columns);
  /// For a reader that goes through one chunk, while every other thread may do the same.
  static BlockLimits for_one_thread(const IoContext& io);
};

/// The parts of a remote file that readers expect to need, in blocks of one request each. A block is fetched when it is
/// first wanted. Those that have been read through are dropped first, and then the least recently used. Safe from any
/// thread.
class Blocks {
 public:
  /// The store must outlive it.
  Blocks(io::Store& store, io::FileInfo file, BlockLimits limits);

  /// Adds blocks for the bytes that have none. The ranges must be inside the file. Reads nothing.
  void expect(std::vector<ByteRange> ranges);
  /// Fetches in parallel the blocks that the ranges touch, except those that some thread has already begun.
  void fetch(const IoContext& io, std::span<const ByteRange> ranges);
  /// Empty unless all of the range was expected.
  std::optional<SharedBytes> read(const IoContext& io, ByteRange range);

 private:
  struct Block {
    ByteRange range;
    Mutex loading;  ///< Held during the request. The rest is under the Blocks' mutex.
    bool was_begun = false;
    bool is_spent = false;
    uint64_t served = 0;  ///< The bytes that readers have taken.
    SharedBytes bytes;
    std::list<Block*>::iterator place;  ///< In `held_` or `spent_`, while it has bytes.
  };

  std::vector<Block*> touched_by(ByteRange range) REQUIRES(mutex_);
  void add_blocks(ByteRange range) REQUIRES(mutex_);
  /// `taken` is how many of its bytes the caller is going to use.
  SharedBytes load(const IoContext& io, Block& block, uint64_t taken);
  void hold(const MemoryBudget& budget, Block& block, SharedBytes bytes, uint64_t taken);
  void note_use(Block& block, uint64_t taken) REQUIRES(mutex_);

  io::Store& store_;
  const io::FileInfo file_;
  const BlockLimits limits_;

  Mutex mutex_;
  std::map<uint64_t, Block> blocks_ GUARDED_BY(mutex_);  ///< By their ends. None overlap.
  std::list<Block*> held_ GUARDED_BY(mutex_);            ///< The least recently used first.
  std::list<Block*> spent_ GUARDED_BY(mutex_);           ///< The same, for those that have been read through.
  uint64_t held_bytes_ GUARDED_BY(mutex_) = 0;
};

}  // namespace parquetfs::parquet
