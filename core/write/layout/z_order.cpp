#include "core/write/layout/z_order.h"

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "core/base/parallel.h"
#include "core/exec/sort/record.h"

namespace parquetfs::write {
namespace {

// Neither depends on `--memory`, or the order of the rows would.
constexpr size_t kMostSampledRows = size_t{1} << 15;
constexpr size_t kMostSampledBytes = size_t{16} << 20;

constexpr int kRankBits = 16;

std::string_view take_coordinate(std::string_view& key) {
  const std::string_view coordinate = key.substr(sizeof(uint32_t), load<uint32_t>(key.data()));
  key.remove_prefix(sizeof(uint32_t) + coordinate.size());
  return coordinate;
}

/// A coordinate with its first bytes as numbers, which settle most comparisons.
struct Coordinate {
  explicit Coordinate(std::string_view its_bytes) : bytes(its_bytes) {
    std::array<uint64_t, 2> words{};
    std::memcpy(words.data(), bytes.data(), std::min(bytes.size(), sizeof words));
    head = UInt128{__builtin_bswap64(words[0])} << 64 | __builtin_bswap64(words[1]);
  }

  bool operator<(const Coordinate& other) const { return head != other.head ? head < other.head : bytes < other.bytes; }

  UInt128 head;
  std::string_view bytes;
};

/// Where values fall among those sampled from one column.
class Ranks {
 public:
  explicit Ranks(std::vector<std::string_view> sampled) {
    std::ranges::sort(sampled);
    const auto scaled = [&](size_t halves) {
      return static_cast<uint16_t>((halves << kRankBits) / (2 * sampled.size()));
    };
    for (size_t first = 0, end = 0; first < sampled.size(); first = end) {
      while (end < sampled.size() && sampled[end] == sampled[first]) ++end;
      // A frequent value stands in the middle of its share, so that two such values differ in a high bit.
      steps_.push_back({Coordinate(sampled[first]), scaled(2 * first), scaled(first + end)});
    }
  }

  uint16_t of(std::string_view value) const {
    const auto step = std::ranges::lower_bound(steps_, Coordinate(value), std::less(), &Step::value);
    if (step == steps_.end()) return UINT16_MAX;
    return step->value.bytes == value ? step->rank : step->rank_below;
  }

 private:
  struct Step {
    Coordinate value;
    uint16_t rank_below;
    uint16_t rank;
  };

  std::vector<Step> steps_;
};

void append_interleaved(std::span<const uint16_t> ranks, Buffer& out) {
  unsigned byte = 0;
  size_t bits = 0;
  for (int bit = kRankBits - 1; bit >= 0; --bit) {
    for (const unsigned rank : ranks) {
      byte = byte << 1 | (rank >> bit & 1);
      if (++bits % 8 == 0) out.push_back(static_cast<char>(byte));
    }
  }
}

/// The values themselves follow their place on the curve, to order the rows that share one.
Buffer with_curve_keys(std::string_view block, std::span<const Ranks> dimensions) {
  Buffer out;
  out.reserve(block.size());
  std::vector<std::string_view> coordinates(dimensions.size());
  std::vector<uint16_t> ranks(dimensions.size());
  exec::for_each_record(block, [&](exec::Record record) {
    std::string_view rest = record.key();
    for (size_t i = 0; i < dimensions.size(); ++i) {
      coordinates[i] = take_coordinate(rest);
      ranks[i] = dimensions[i].of(coordinates[i]);
    }
    const auto append_key = [&] {
      out.append(rest);
      append_interleaved(ranks, out);
      for (const std::string_view coordinate : coordinates) out.append(coordinate);
    };
    exec::append_record(out, append_key, [&] { out.append(record.values()); });
  });
  return out;
}

}  // namespace

void ZOrder::append_coordinate(const Column& column, size_t slot, Buffer& out) {
  const size_t start = out.size();
  out.extend(sizeof(uint32_t));
  exec::append_sort_key(column, slot, false, out);
  store(out.data() + start, static_cast<uint32_t>(out.size() - start - sizeof(uint32_t)));
}

ZOrder::ZOrder(ThreadPool& pool, size_t dimensions, std::string spill_folder)
    : pool_(pool), dimensions_(dimensions), waiting_(std::move(spill_folder)) {}

void ZOrder::add(std::string_view block) {
  exec::for_each_record(block, [&](exec::Record record) { sample(record.key()); });
  block_starts_.push_back(waiting_.size());
  waiting_.append(block);
}

void ZOrder::sample(std::string_view key) {
  const uint64_t lot = XXH64(&rows_, sizeof rows_, 0);
  ++rows_;
  if (lot > highest_lot_) return;
  sample_.push_back({lot, std::string(key)});
  sample_size_ += key.size();
  if (sample_.size() <= kMostSampledRows && sample_size_ <= kMostSampledBytes) return;
  highest_lot_ /= 2;
  std::erase_if(sample_, [&](const Sampled& row) { return row.lot > highest_lot_; });
  sample_size_ = 0;
  for (const Sampled& row : sample_) sample_size_ += row.key.size();
}

void ZOrder::finish(const exec::TakeBlock& take) {
  std::vector<std::vector<std::string_view>> sampled(dimensions_);
  for (const Sampled& row : sample_) {
    std::string_view key = row.key;
    for (auto& values : sampled) values.push_back(take_coordinate(key));
  }
  const std::vector<Ranks> ranks(sampled.begin(), sampled.end());
  run_ordered(pool_, block_starts_.size(), pool_.width() + 1, [&](size_t index) -> Delivery {
    exec::SpillRange range{block_starts_[index], waiting_.size()};
    const Buffer waited = waiting_.take_block(range);
    return [&take, block = share(with_curve_keys(view_of(waited), ranks))] {
      take(block.view);
      return true;
    };
  });
}

}  // namespace parquetfs::write
