#include <array>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <string_view>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/parquet/encoding/decoder.h"
#include "core/parquet/encoding/rle.h"

namespace parquetfs::parquet {
namespace {

/// A DELTA_BINARY_PACKED stream: a page's integers, or the lengths in the two delta encodings of byte arrays.
/// Sums wrap in 64 bits whatever the type, because some writers give INT32 deltas 33 bits.
class DeltaIntegers {
 public:
  /// `data` is padded, and may go on past the stream. Throws if the stream claims more than `max_count` values.
  DeltaIntegers(std::string_view data, size_t max_count);

  /// Makes `out` the next `count` values. T is uint32_t or uint64_t.
  template <typename T>
  void read(size_t count, Array<T>& out);
  void skip(size_t count);

  /// The data that follows the stream. Walks the blocks without unpacking them.
  std::string_view following_data() const;

 private:
  void check_holds(size_t count) const;
  void start_miniblock();
  template <typename Visit>
  void decode(size_t count, Visit visit);

  std::string_view data_;  ///< What follows the current miniblock.
  size_t miniblocks_per_block_ = 0;
  size_t miniblock_size_ = 0;
  size_t unstarted_ = 0;  ///< Values after the current miniblock.
  uint64_t latest_ = 0;

  uint64_t min_delta_ = 0;
  std::string_view widths_;  ///< Of the block's miniblocks after the current one.

  const char* packed_ = nullptr;
  size_t width_ = 0;
  size_t position_ = 0;
  size_t left_ = 0;
};

/// Unsigned, because sums of deltas wrap around.
uint64_t take_zigzag(std::string_view& data) { return static_cast<uint64_t>(from_zigzag(take_varint(data))); }

/// The format asks for multiples of 128 and 32, but decoding needs only that miniblocks fill whole bytes.
size_t miniblock_size_of(uint64_t block_size, uint64_t miniblocks) {
  if (block_size == 0 || block_size > std::numeric_limits<uint32_t>::max() || miniblocks == 0 ||
      block_size % miniblocks != 0 || block_size / miniblocks % 8 != 0) {
    corrupt("a delta block of {} values cannot have {} miniblocks", block_size, miniblocks);
  }
  return block_size / miniblocks;
}

template <typename T>
class DeltaBinaryPacked final : public ValueDecoder {
 public:
  explicit DeltaBinaryPacked(const EncodedValues& values) : integers_(values.data, values.max_count) {}

  const char* read(size_t count, Arena& /*arena*/) override {
    integers_.read(count, values_);
    return bytes_of(values_);
  }

  void skip(size_t count) override { integers_.skip(count); }

 private:
  DeltaIntegers integers_;
  Array<T> values_;
};

DeltaIntegers::DeltaIntegers(std::string_view data, size_t max_count) : data_(data) {
  if (data_.empty()) return;
  const uint64_t block_size = take_varint(data_);
  miniblocks_per_block_ = take_varint(data_);
  const uint64_t count = take_varint(data_);
  latest_ = take_zigzag(data_);
  if (count > max_count) corrupt("a delta header counts {} values in a page of {}", count, max_count);
  if (count == 0) return;
  miniblock_size_ = miniblock_size_of(block_size, miniblocks_per_block_);
  // The first value acts as a miniblock of one delta of zero.
  packed_ = data_.data();
  left_ = 1;
  unstarted_ = count - 1;
}

void DeltaIntegers::check_holds(size_t count) const {
  if (count > left_ + unstarted_) values_end_early();
}

void DeltaIntegers::start_miniblock() {
  if (widths_.empty()) {
    min_delta_ = take_zigzag(data_);
    widths_ = take_bytes(data_, miniblocks_per_block_);
  }
  width_ = static_cast<uint8_t>(take_bytes(widths_, 1).front());
  if (width_ > 64) corrupt("a delta miniblock has a bit width of {}", width_);
  left_ = std::min(miniblock_size_, unstarted_);
  unstarted_ -= left_;
  position_ = 0;
  // The last miniblock may lack its filler.
  const size_t size = std::clamp(data_.size(), packed_size(left_, width_), packed_size(miniblock_size_, width_));
  packed_ = take_bytes(data_, size).data();
}

template <typename Visit>
void DeltaIntegers::decode(size_t count, Visit visit) {
  constexpr size_t kStep = 256;
  std::array<uint64_t, kStep + kPadding / sizeof(uint64_t)> deltas;
  uint64_t value = latest_;
  while (count > 0) {
    if (left_ == 0) start_miniblock();
    const size_t step = std::min({count, left_, kStep});
    unpack_bits(packed_, width_, position_, step, deltas.data());
    const uint64_t min_delta = min_delta_;
#pragma GCC unroll 4
    for (size_t i = 0; i < step; ++i) {
      value += deltas[i] + min_delta;
      visit(value);
    }
    position_ += step;
    left_ -= step;
    count -= step;
  }
  latest_ = value;
}

template <typename T>
void DeltaIntegers::read(size_t count, Array<T>& out) {
  check_holds(count);
  out.resize(count);
  decode(count, [next = out.data()](uint64_t value) mutable { *next++ = static_cast<T>(value); });
}

void DeltaIntegers::skip(size_t count) {
  check_holds(count);
  decode(count, [](uint64_t /*value*/) {});
}

std::string_view DeltaIntegers::following_data() const {
  DeltaIntegers walker = *this;
  while (walker.unstarted_ > 0) walker.start_miniblock();
  return walker.data_;
}

/// DELTA_LENGTH_BYTE_ARRAY: all the lengths, then all the bytes. DELTA_BYTE_ARRAY stores its suffixes this way.
class DeltaLengthByteArrays final : public ValueDecoder {
 public:
  DeltaLengthByteArrays(std::string_view data, size_t max_count)
      : length_stream_(data, max_count), bytes_(length_stream_.following_data()) {}

  const char* read(size_t count, Arena& arena) override;
  void skip(size_t count) override;

  /// The next `count` values, which point into the page. The span is valid until the next call.
  std::span<const std::string_view> next(size_t count);

 private:
  DeltaIntegers length_stream_;
  std::string_view bytes_;
  Array<uint32_t> lengths_;
  Array<std::string_view> views_;
};

/// A skip decodes this many lengths at a time, so that its memory does not grow with its count.
inline constexpr size_t kLengthsPerSkip = 1024;

std::span<const std::string_view> DeltaLengthByteArrays::next(size_t count) {
  length_stream_.read(count, lengths_);
  views_.resize(count);
  std::string_view bytes = bytes_;
  std::string_view* out = views_.data();
  for (const uint32_t length : lengths_) *out++ = take_bytes(bytes, length);
  bytes_ = bytes;
  return {views_.data(), count};
}

const char* DeltaLengthByteArrays::read(size_t count, Arena& /*arena*/) {
  next(count);
  return bytes_of(views_);
}

void DeltaLengthByteArrays::skip(size_t count) {
  for (size_t done = 0; done < count; done += kLengthsPerSkip) {
    length_stream_.read(std::min(count - done, kLengthsPerSkip), lengths_);
    take_bytes(bytes_, std::accumulate(lengths_.begin(), lengths_.end(), size_t{0}));
  }
}

constexpr size_t kShort = 32;

/// Both sides are padded, so a short copy is one move of a fixed size. It may run on from `from` into `to`.
void copy_padded(char* to, const char* from, size_t size) {
  using Short = std::array<char, kShort>;
  if (size <= kShort) {
    store(to, load<Short>(from));
  } else {
    std::memcpy(to, from, size);
  }
}

/// Writes kShort bytes: `split` of `before`, and the rest from the same places in `after`. Loading them again is
/// quick, whereas a load that spans two recent stores waits for both to reach the cache.
void splice(char* to, const char* before, const char* after, size_t split) {
  static constexpr auto kOnesThenZeros = [] {
    std::array<char, 2 * kShort> bytes{};
    std::fill_n(bytes.begin(), kShort, '\xFF');
    return bytes;
  }();
  const char* mask = &kOnesThenZeros[kShort - split];
  const auto word = [&](size_t at) {
    const auto keep = load<uint64_t>(mask + at);
    return (load<uint64_t>(before + at) & keep) | (load<uint64_t>(after + at) & ~keep);
  };
  const std::array<uint64_t, 4> words{word(0), word(8), word(16), word(24)};
#pragma GCC unroll 4
  for (size_t i = 0; i < words.size(); ++i) store(to + 8 * i, words[i]);
}

/// Each value is a prefix of the one before it, then a suffix.
class DeltaByteArrays final : public ValueDecoder {
 public:
  explicit DeltaByteArrays(const EncodedValues& values)
      : page_(values.data.data()),
        prefix_stream_(values.data, values.max_count),
        suffix_stream_(prefix_stream_.following_data(), values.max_count),
        fixed_width_(values.physical == Physical::kFixedLenByteArray ? fixed_width_of(values) : 0),
        max_bytes_(values.max_bytes),
        across_pages_(values.previous) {
    latest_.append(across_pages_ != nullptr ? std::string_view(*across_pages_) : std::string_view());
  }

  const char* read(size_t count, Arena& arena) override {
    const size_t size = read_parts(count);
    if (size > max_bytes_) {
      past_limit("{} DELTA_BYTE_ARRAY values expand to {} bytes, more than --memory allows", count, size);
    }
    views_.resize(count);
    if (count > 0) join_parts(arena.allocate(size));
    return bytes_of(views_);
  }

  /// Edits the latest value in place, so only suffixes are copied.
  void skip(size_t count) override {
    for (size_t done = 0; done < count; done += kLengthsPerSkip) {
      read_parts(std::min(count - done, kLengthsPerSkip));
      for (size_t i = 0; i < suffixes_.size(); ++i) {
        latest_.resize(prefixes_[i]);
        copy_padded(latest_.extend(suffixes_[i].size()), suffixes_[i].data(), suffixes_[i].size());
      }
    }
    share_latest();
  }

 private:
  /// Decodes and checks the parts of the next `count` values, and returns the bytes that the values fill.
  size_t read_parts(size_t count) {
    prefix_stream_.read(count, prefixes_);
    suffixes_ = suffix_stream_.next(count);
    size_t total = 0;
    size_t size = latest_.size();
    for (size_t i = 0; i < count; ++i) {
      const size_t prefix = prefixes_[i];
      if (prefix > size) corrupt("a value shares {} bytes with one that has {}", prefixes_[i], size_t{size});
      size = prefix + suffixes_[i].size();
      if (fixed_width_ != 0 && size != fixed_width_) {
        corrupt("a value has {} bytes, but its type has {}", size_t{size}, fixed_width_);
      }
      total += size;
    }
    return total;
  }

  void join_parts(char* out) {
    std::string_view value = view_of(latest_);
    const uint32_t* prefix = prefixes_.data();
    std::string_view* view = views_.data();
    for (const std::string_view suffix : suffixes_) {
      const size_t shared = *prefix++;
      const size_t size = shared + suffix.size();
      if (size <= kShort && shared <= static_cast<size_t>(suffix.data() - page_)) {
        splice(out, value.data(), suffix.data() - shared, shared);
      } else {
        copy_padded(out, value.data(), shared);
        copy_padded(out + shared, suffix.data(), suffix.size());
      }
      value = {out, size};
      *view++ = value;
      out += size;
    }
    latest_.clear();
    latest_.append(value);
    share_latest();
  }

  void share_latest() {
    if (across_pages_ != nullptr) *across_pages_ = view_of(latest_);
  }

  const char* page_;
  DeltaIntegers prefix_stream_;
  DeltaLengthByteArrays suffix_stream_;
  size_t fixed_width_;  ///< 0 for BYTE_ARRAY.
  size_t max_bytes_;
  std::string* across_pages_;
  Buffer latest_;  ///< A copy, since the arena may be cleared between reads.

  Array<uint32_t> prefixes_;
  std::span<const std::string_view> suffixes_;
  Array<std::string_view> views_;
};

}  // namespace

std::unique_ptr<ValueDecoder> make_delta_byte_array_decoder(const EncodedValues& values) {
  return std::make_unique<DeltaByteArrays>(values);
}

std::unique_ptr<ValueDecoder> make_delta_binary_packed_decoder(const EncodedValues& values) {
  if (values.physical == Physical::kInt32) return std::make_unique<DeltaBinaryPacked<uint32_t>>(values);
  return std::make_unique<DeltaBinaryPacked<uint64_t>>(values);
}

std::unique_ptr<ValueDecoder> make_delta_length_byte_array_decoder(const EncodedValues& values) {
  return std::make_unique<DeltaLengthByteArrays>(values.data, values.max_count);
}

}  // namespace parquetfs::parquet
