#include "core/parquet/fetch/range_reader.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/parallel.h"

namespace parquetfs::parquet {
namespace {

uint64_t true_size(const io::FileInfo& file, const Footer& footer) {
  return file.recorded_rows ? footer.file_size : file.size;
}

io::FileInfo at_true_size(io::FileInfo file, const Footer& footer) {
  file.size = true_size(file, footer);
  return file;
}

/// One request.
void read_into(const IoContext& io, io::ByteSource& source, uint64_t offset, std::span<char> out) {
  source.read(offset, out);
  if (io.tally() != nullptr) io.tally()->add(out.size());
}

/// In order, with those that overlap or lie at most `gap` bytes apart as one.
std::vector<ByteRange> join_ranges(std::vector<ByteRange> ranges, uint64_t gap) {
  std::ranges::sort(ranges, {}, &ByteRange::offset);
  size_t count = 0;
  for (const ByteRange range : ranges) {
    if (count == 0 || range.offset > ranges[count - 1].end() + gap) {
      ranges[count++] = range;
    } else {
      ByteRange& last = ranges[count - 1];
      last.size = std::max(last.end(), range.end()) - last.offset;
    }
  }
  ranges.resize(count);
  return ranges;
}

}  // namespace

RangeReader::RangeReader(IoContext io, io::Store& store, const io::FileInfo& file, const Footer& footer)
    : io_(std::move(io)), store_(store), file_(file), footer_(footer) {}

RangeReader RangeReader::twin() const {
  RangeReader other(io_, store_, file_, footer_);
  other.blocks_ = blocks_;
  other.prefetched_ = prefetched_;
  return other;
}

SharedBytes RangeReader::read(ByteRange range, std::string_view known) {
  const uint64_t size = true_size(file_, footer_);
  if (range.offset > size || range.size > size - range.offset) {
    Error error(Fault::kCorrupt, fmt::format("{} bytes at offset {} are outside the file, which has {}", range.size,
                                             range.offset, size));
    error.in_file(file_.path);
    throw error;
  }
  if (std::optional<SharedBytes> prefetched = find_prefetched(range)) return std::move(*prefetched);
  const ByteRange front = before_kept(range);
  const std::optional<SharedBytes> expected = blocks_ ? blocks_->read(io_, front) : std::nullopt;
  if (expected && front.size == range.size) return *expected;

  Buffer bytes(range.size);
  const size_t had = (expected ? expected->view : known).copy(bytes.data(), front.size);
  if (had < front.size) {
    if (!source_) source_ = store_.open(io_, at_true_size(file_, footer_));
    read_into(io_, *source_, front.offset + had, {bytes.data() + had, front.size - had});
  }
  footer_.kept.view.copy(bytes.data() + front.size, range.size - front.size);
  return share(std::move(bytes));
}

ByteRange RangeReader::before_kept(ByteRange range) const {
  const uint64_t kept = footer_.kept_offset;
  const bool ends_in_kept = range.offset < kept && range.end() > kept && range.end() <= kept + footer_.kept.view.size();
  return ends_in_kept ? ByteRange{range.offset, kept - range.offset} : range;
}

void RangeReader::prefetch(std::vector<ByteRange> ranges) {
  std::erase_if(ranges, [&](ByteRange range) { return find_prefetched(range).has_value(); });
  for (const ByteRange joined : join_ranges(std::move(ranges), costs().bridged_gap)) {
    SharedBytes bytes = read(joined);
    prefetched_[joined.offset] = std::move(bytes);
  }
}

std::shared_ptr<Blocks> RangeReader::start_blocks(BlockLimits limits) {
  if (!costs().remote || footer_.is_whole_file()) return nullptr;
  return blocks_ = std::make_shared<Blocks>(store_, at_true_size(file_, footer_), limits);
}

void RangeReader::expect(std::vector<ByteRange> ranges) {
  if (!blocks_) return;
  std::erase_if(ranges, [&](ByteRange range) { return range.size == 0 || find_prefetched(range).has_value(); });
  for (ByteRange& range : ranges) range = before_kept(range);
  blocks_->expect(std::move(ranges));
}

std::optional<SharedBytes> RangeReader::find_prefetched(ByteRange range) const {
  const ByteRange kept{footer_.kept_offset, footer_.kept.view.size()};
  if (footer_.kept.owner && range.offset >= kept.offset && range.end() <= kept.end()) {
    return footer_.kept.slice(range.offset - kept.offset, range.size);
  }
  const auto after = prefetched_.upper_bound(range.offset);
  if (after == prefetched_.begin()) return std::nullopt;
  const auto& [offset, bytes] = *std::prev(after);
  if (range.end() > offset + bytes.view.size()) return std::nullopt;
  return bytes.slice(range.offset - offset, range.size);
}

void RangeReader::check_unchanged() {
  if (source_) source_->check_unchanged();
}

void RangeReader::check_and_close() {
  check_unchanged();
  source_.reset();
}

namespace {

BlockLimits limits_within(uint64_t memory, uint64_t blocks) {
  constexpr uint64_t kSmallest = uint64_t{64} << 10;
  constexpr uint64_t kLargest = uint64_t{4} << 20;
  return {std::clamp(memory / blocks, kSmallest, kLargest), memory};
}

}  // namespace

BlockLimits BlockLimits::for_columns(const IoContext& io, size_t columns) {
  constexpr uint64_t kBlocksPerColumn = 3;
  return limits_within(io.budget().share(shares::kRowGroupBlocks), kBlocksPerColumn * std::max<size_t>(columns, 1));
}

BlockLimits BlockLimits::for_one_thread(const IoContext& io) {
  return limits_within(io.budget().share(shares::kChunkBlocks) / io.pool().width(), 2);
}

Blocks::Blocks(io::Store& store, io::FileInfo file, BlockLimits limits)
    : store_(store), file_(std::move(file)), limits_(limits) {}

void Blocks::expect(std::vector<ByteRange> ranges) {
  const Lock lock(mutex_);
  std::vector<ByteRange> missing;
  for (const ByteRange range : join_ranges(std::move(ranges), 0)) {
    uint64_t from = range.offset;
    for (const Block* block : touched_by(range)) {
      if (from < block->range.offset) missing.push_back({from, block->range.offset - from});
      from = block->range.end();
    }
    if (from < range.end()) missing.push_back({from, range.end() - from});
  }
  const uint64_t widest_gap = store_.costs().bridged_gap;
  for (auto next = missing.begin(); next != missing.end();) {
    ByteRange joined = *next++;
    for (; next != missing.end(); ++next) {
      const ByteRange gap{joined.end(), next->offset - joined.end()};
      if (gap.size > widest_gap || !touched_by(gap).empty()) break;
      joined.size = next->end() - joined.offset;
    }
    add_blocks(joined);
  }
}

void Blocks::add_blocks(ByteRange range) {
  for (uint64_t left = (range.size + limits_.size - 1) / limits_.size; left > 0; --left) {
    const ByteRange part{range.offset, range.size / left};
    blocks_[part.end()].range = part;
    range = {part.end(), range.size - part.size};
  }
}

std::vector<Blocks::Block*> Blocks::touched_by(ByteRange range) {
  std::vector<Block*> touched;
  if (range.size == 0) return touched;
  for (auto at = blocks_.upper_bound(range.offset); at != blocks_.end() && at->second.range.offset < range.end();
       ++at) {
    touched.push_back(&at->second);
  }
  return touched;
}

void Blocks::fetch(const IoContext& io, std::span<const ByteRange> ranges) {
  std::vector<Block*> wanted;
  Lock lock(mutex_);
  // More than this would be dropped before it was read.
  uint64_t room = limits_.held / 2;
  for (const ByteRange range : ranges) {
    for (Block* block : touched_by(range)) {
      if (block->range.size > room || std::exchange(block->was_begun, true)) continue;
      room -= block->range.size;
      wanted.push_back(block);
    }
  }
  lock.unlock();
  parallel_for(io, wanted.size(), [&](size_t i) { load(io, *wanted[i], 0); });
}

std::optional<SharedBytes> Blocks::read(const IoContext& io, ByteRange range) {
  Lock lock(mutex_);
  const std::vector<Block*> touched = touched_by(range);
  lock.unlock();
  uint64_t reached = range.offset;
  for (const Block* block : touched) {
    if (block->range.offset <= reached) reached = block->range.end();
  }
  if (touched.empty() || reached < range.end()) return std::nullopt;
  if (touched.size() == 1)
    return load(io, *touched[0], range.size).slice(range.offset - touched[0]->range.offset, range.size);

  Buffer joined(range.size);
  parallel_for(io, touched.size(), [&](size_t i) {
    const uint64_t from = std::max(range.offset, touched[i]->range.offset);
    const uint64_t size = std::min(range.end(), touched[i]->range.end()) - from;
    const SharedBytes part = load(io, *touched[i], size).slice(from - touched[i]->range.offset, size);
    std::ranges::copy(part.view, joined.data() + (from - range.offset));
  });
  return share(std::move(joined));
}

SharedBytes Blocks::load(const IoContext& io, Block& block, uint64_t taken) {
  const Lock loading(block.loading);
  {
    const Lock lock(mutex_);
    block.was_begun = true;
    if (block.bytes.owner) {
      note_use(block, taken);
      return block.bytes;
    }
  }
  const std::unique_ptr<io::ByteSource> source = store_.open(io, file_);
  Buffer fetched(block.range.size);
  read_into(io, *source, block.range.offset, {fetched.data(), fetched.size()});
  source->check_unchanged();
  SharedBytes bytes = share(std::move(fetched));
  hold(io.budget(), block, bytes, taken);
  return bytes;
}

void Blocks::hold(const MemoryBudget& budget, Block& block, SharedBytes bytes, uint64_t taken) {
  // A page's header is served twice, so the latest blocks to seem spent may have a page still to give.
  constexpr size_t kSpentInDoubt = 4;
  // Many threads spread over more of a large row group than the limit holds.
  const uint64_t most = limits_.held * (budget.is_nearly_full() ? 1 : 2);
  const Lock lock(mutex_);
  held_bytes_ += block.range.size;
  while (held_bytes_ > (spent_.size() > kSpentInDoubt ? limits_.held : most) && !(spent_.empty() && held_.empty())) {
    std::list<Block*>& victims = spent_.empty() ? held_ : spent_;
    held_bytes_ -= victims.front()->range.size;
    victims.front()->bytes = {};
    victims.pop_front();
  }
  block.bytes = std::move(bytes);
  block.is_spent = false;
  block.place = held_.insert(held_.end(), &block);
  note_use(block, taken);
}

void Blocks::note_use(Block& block, uint64_t taken) {
  std::list<Block*>& from = block.is_spent ? spent_ : held_;
  block.served += taken;
  // Well past its size, another pass is reading it.
  block.is_spent = block.served >= block.range.size && block.served % block.range.size <= block.range.size / 8;
  std::list<Block*>& to = block.is_spent ? spent_ : held_;
  to.splice(to.end(), from, block.place);
}

}  // namespace parquetfs::parquet
