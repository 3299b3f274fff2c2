#include "core/parquet/encoding/rle.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/memory.h"
#include "core/parquet/encoding/decoder.h"

namespace parquetfs::parquet {
namespace {

/// Eight values of any width fill whole bytes: as many as the width.
constexpr size_t kGroup = 8;

constexpr uint64_t low_bits(size_t count) { return count == 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

template <size_t kWidth, size_t kIndex>
[[gnu::always_inline]] inline uint64_t value_in_group(const char* group) {
  constexpr size_t kByte = kIndex * kWidth / 8;
  constexpr size_t kShift = kIndex * kWidth % 8;
  uint64_t bits = load<uint64_t>(group + kByte) >> kShift;
  if constexpr (kShift + kWidth > 64) bits |= uint64_t{load<uint8_t>(group + kByte + 8)} << (64 - kShift);
  return bits & low_bits(kWidth);
}

template <size_t kWidth, typename T, size_t... kIndex>
[[gnu::always_inline]] inline void unpack_group(const char* group, T* out, std::index_sequence<kIndex...> /*indices*/) {
  ((out[kIndex] = static_cast<T>(value_in_group<kWidth, kIndex>(group))), ...);
}

/// Each lane of `2 * kHalf` bits starts with two fields of `kField` bits. Moves the second to the lane's upper half.
template <size_t kField, size_t kHalf>
uint64_t split_lanes(uint64_t lanes) {
  constexpr uint64_t kFirstFields = low_bits(kField) * (~uint64_t{0} / low_bits(2 * kHalf));
  return (lanes & kFirstFields) | ((lanes >> kField & kFirstFields) << kHalf);
}

/// The eight bits of each byte, a byte apiece.
constexpr auto kBitsAsBytes = [] {
  std::array<uint64_t, 256> words{};
  for (uint64_t byte = 0; byte < words.size(); ++byte) {
    for (size_t bit = 0; bit < kGroup; ++bit) words[byte] |= (byte >> bit & 1) << 8 * bit;
  }
  return words;
}();

template <size_t kWidth, typename T>
void unpack_groups(const char* __restrict packed, size_t groups, T* __restrict out) {
  for (; groups > 0; --groups, packed += kWidth, out += kGroup) {
    if constexpr (sizeof(T) == 1 && kWidth == 1) {
      store(out, kBitsAsBytes[static_cast<uint8_t>(*packed)]);
    } else if constexpr (sizeof(T) == 1) {
      const uint64_t quads = split_lanes<4 * kWidth, 32>(load<uint64_t>(packed));
      store(out, split_lanes<kWidth, 8>(split_lanes<2 * kWidth, 16>(quads)));
    } else {
      unpack_group<kWidth>(packed, out, std::make_index_sequence<kGroup>());
    }
  }
}

template <typename T, size_t... kWidth>
constexpr auto unpackers_for(std::index_sequence<kWidth...> /*widths*/) {
  return std::array{&unpack_groups<kWidth, T>...};
}

}  // namespace

template <typename T>
void unpack_bits(const char* packed, size_t width, size_t first, size_t count, T* out) {
  static constexpr auto kByWidth = unpackers_for<T>(std::make_index_sequence<8 * sizeof(T) + 1>());
  if (count == 0) return;
  const auto unpack = kByWidth[width];
  packed += first / kGroup * width;
  if (const size_t unwanted = first % kGroup; unwanted != 0) {
    std::array<T, 2 * kGroup> head{};
    unpack(packed, 1, head.data());
    std::memcpy(out, &head[unwanted], kGroup * sizeof(T));
    const size_t done = kGroup - unwanted;
    if (count <= done) return;
    packed += width;
    out += done;
    count -= done;
  }
  unpack(packed, (count + kGroup - 1) / kGroup, out);
}

template void unpack_bits(const char*, size_t, size_t, size_t, uint8_t*);
template void unpack_bits(const char*, size_t, size_t, size_t, uint32_t*);
template void unpack_bits(const char*, size_t, size_t, size_t, uint64_t*);

namespace {

/// Loops over this many values at a time compile to vector code that needs no tail.
template <typename T>
constexpr size_t kLanes = 16 / sizeof(T);

[[noreturn]] void value_past_limit(uint64_t value, uint64_t limit) {
  corrupt("a level or dictionary index is {}, but must be below {}", value, limit);
}

template <typename T>
void fill_padded(T* out, size_t count, T value) {
  constexpr size_t kStep = kPadding / sizeof(T);
  for (size_t i = 0; i < count; i += kStep) {
#pragma GCC unroll 64
    for (size_t lane = 0; lane < kStep; ++lane) out[i + lane] = value;
  }
}

/// One pass over a whole read, while it is in the cache, costs less than a test in each short run.
template <typename T>
void check_below(T* values, size_t count, T limit) {
  std::fill_n(values + count, kLanes<T>, T{0});
  std::array<T, kLanes<T>> past{};
  for (size_t i = 0; i < count; i += kLanes<T>) {
    for (size_t lane = 0; lane < kLanes<T>; ++lane) past[lane] |= values[i + lane] >= limit ? T(-1) : T{0};
  }
  if (past != decltype(past){}) value_past_limit(*std::max_element(values, values + count), limit);
}

}  // namespace

RleDecoder::RleDecoder(std::string_view data, int bit_width) : data_(data), width_(static_cast<size_t>(bit_width)) {
  if (bit_width < 0 || bit_width > 32) corrupt("a bit width of {} is not between 0 and 32", bit_width);
  if (bit_width == 0) left_ = std::numeric_limits<size_t>::max();
}

void RleDecoder::start_run() {
  const uint64_t header = take_varint(data_);
  if (header > std::numeric_limits<uint32_t>::max()) corrupt("a run of {} values is too long", header / 2);
  const size_t length = header / 2;
  if (header % 2 == 0) {
    const std::string_view value = take_bytes(data_, packed_size(1, width_));
    repeated_ = static_cast<uint32_t>(load<uint32_t>(value.data()) & ((uint64_t{1} << (8 * value.size())) - 1));
    packed_ = nullptr;
    left_ = length;
    return;
  }
  // Some writers end the last run at its last value, and not at the end of its groups.
  const bool whole = length * width_ <= data_.size();
  left_ = whole ? length * 8 : data_.size() * 8 / width_;
  packed_ = take_bytes(data_, whole ? length * width_ : data_.size()).data();
  position_ = 0;
}

/// Scattered nulls make runs of a few levels each, whose kinds and lengths no branch predicts. So runs of either kind
/// are added to one string of bits, which is then unpacked in one go.
size_t RleDecoder::read_short_runs_of_bits(size_t count, uint8_t* out) {
  constexpr size_t kLongestRun = 56;
  constexpr size_t kMostBits = 4096;
  std::array<char, kMostBits / 8 + 2 * sizeof(uint64_t)> bits;
  const size_t most = std::min(count, kMostBits);
  const char* in = data_.data();
  const char* const end = in + data_.size();
  uint64_t pending = 0;  // The bits of the last byte, while it is not full.
  size_t done = 0;
  while (end - in > static_cast<ptrdiff_t>(sizeof(uint64_t))) {
    const size_t header = static_cast<uint8_t>(*in);
    const auto body = load<uint64_t>(in + 1);
    const uint64_t if_packed = 0 - header % 2;
    const size_t length = header / 2 << (3 & if_packed);
    const uint64_t repeated = body & 0xFF & ~if_packed;
    if (length > kLongestRun || length > most - done || repeated > 1) break;
    pending |= (((body & if_packed) | (0 - repeated)) & low_bits(length)) << done % 8;
    store(&bits[done / 8], pending);
    pending >>= (done % 8 + length) & ~size_t{7};
    done += length;
    in += 2 + ((header / 2 - 1) & if_packed);
  }
  data_ = {in, end};
  if (done > 0) packed_ = nullptr;
  unpack_bits(bits.data(), 1, 0, done, out);
  return done;
}

template <typename T>
void RleDecoder::read_as(size_t count, T* out, uint64_t limit) {
  bool any_packed = false;
  for (size_t done = 0; done < count;) {
    if constexpr (sizeof(T) == 1) {
      if (left_ == 0 && width_ == 1 && limit > 1) done += read_short_runs_of_bits(count - done, out + done);
      if (done == count) break;
    }
    while (left_ == 0) start_run();
    const size_t step = std::min(left_, count - done);
    if (packed_ != nullptr) {
      unpack_bits(packed_, width_, position_, step, out + done);
      position_ += step;
      any_packed = true;
    } else {
      if (repeated_ >= limit) value_past_limit(repeated_, limit);
      fill_padded(out + done, step, static_cast<T>(repeated_));
    }
    left_ -= step;
    done += step;
  }
  if (any_packed && limit < uint64_t{1} << width_) check_below(out, count, static_cast<T>(limit));
}

void RleDecoder::read(size_t count, uint32_t* out, uint64_t limit) { read_as(count, out, limit); }

void RleDecoder::read(size_t count, uint8_t* out, uint32_t limit) {
  if (width_ > 8) past_limit("levels of {} bits are past the limit of 8", width_);
  read_as(count, out, limit);
}

void RleDecoder::skip(size_t count) {
  while (count > left_) {
    count -= left_;
    left_ = 0;
    start_run();
  }
  left_ -= count;
  position_ += count;
}

bool RleDecoder::skip_run_of(uint32_t value, size_t count) {
  if (count == 0) return true;
  while (left_ == 0 && !data_.empty()) start_run();
  if (packed_ != nullptr || repeated_ != value || left_ < count) return false;
  left_ -= count;
  return true;
}

namespace {

/// Unlike levels, booleans have their length in front in both versions of the data page.
class RleBooleans final : public ValueDecoder {
 public:
  explicit RleBooleans(std::string_view data) {
    if (data.empty()) return;
    const auto length = load<uint32_t>(take_bytes(data, sizeof(uint32_t)).data());
    runs_ = RleDecoder(take_bytes(data, length), 1);
  }

  const char* read(size_t count, Arena& /*arena*/) override {
    values_.resize(count);
    runs_.read(count, values_.data(), 2);
    return bytes_of(values_);
  }

  void skip(size_t count) override { runs_.skip(count); }

 private:
  RleDecoder runs_;
  Array<uint8_t> values_;
};

}  // namespace

std::unique_ptr<ValueDecoder> make_rle_boolean_decoder(const EncodedValues& values) {
  return std::make_unique<RleBooleans>(values.data);
}

Buffer bit_packed_levels_as_rle(std::string_view& data, int bit_width, size_t count) {
  const auto width = static_cast<size_t>(bit_width);
  const std::string_view packed = take_bytes(data, packed_size(count, width));

  Buffer run;
  append_varint((count + 7) / 8 * 2 + 1, run);

  // Here both bytes and values start at their highest bit; in the hybrid, both start at their lowest.
  auto* out = reinterpret_cast<uint8_t*>(run.extend(packed.size()));
  std::fill_n(out, packed.size(), 0);
  for (size_t start = 0; start < count * width; start += width) {
    for (size_t from = start, to = start + width - 1; from < start + width; ++from, --to) {
      const unsigned bit = static_cast<uint8_t>(packed[from / 8]) >> (7 - from % 8) & 1U;
      out[to / 8] |= bit << (to % 8);
    }
  }
  return run;
}

namespace {

constexpr size_t kPackedGroup = 8;

/// Fills the last group with zeros, so only the last values of a page may leave it short.
template <typename T>
void append_packed(std::span<const T> values, unsigned width, Buffer& out) {
  if (values.empty()) return;
  const size_t groups = (values.size() + kPackedGroup - 1) / kPackedGroup;
  append_varint(groups << 1 | 1, out);
  char* to = out.extend(groups * width);
  uint64_t bits = 0;
  unsigned filled = 0;
  const auto put = [&](uint64_t value, unsigned size) {
    bits |= value << filled;
    filled += size;
    store(to, bits);
    to += filled / 8;
    bits >>= filled & ~7U;
    filled %= 8;
  };
  size_t i = 0;
  if (2 * width <= 56) {
    for (; i + 2 <= values.size(); i += 2) put(values[i] | uint64_t{values[i + 1]} << width, 2 * width);
  }
  for (; i < values.size(); ++i) put(values[i], width);
  for (; i < groups * kPackedGroup; ++i) put(0, width);
}

/// How many values at the front are equal, or 0 if that is plainly less than a group.
template <typename T>
size_t leading_run(std::span<const T> values) {
  if (values[0] != values[std::min(kPackedGroup, values.size()) - 1]) return 0;
  size_t run = 1;
  while (run + kPackedGroup <= values.size() &&
         std::memcmp(&values[run - 1], &values[run], kPackedGroup * sizeof(T)) == 0) {
    run += kPackedGroup;
  }
  while (run < values.size() && values[run] == values[0]) ++run;
  return run;
}

template <typename T>
void append_hybrid(std::span<const T> values, unsigned width, Buffer& out) {
  // A run between packed groups costs two headers and its value.
  const size_t shortest_run = std::max<size_t>(kPackedGroup, 32 / width);
  size_t written = 0;
  for (size_t at = 0; at < values.size();) {
    const size_t run = leading_run(values.subspan(at));
    if (run < shortest_run) {
      at += kPackedGroup;
      continue;
    }
    append_packed(values.subspan(written, at - written), width, out);
    append_varint(run << 1, out);
    store<uint32_t>(out.extend((width + 7) / 8), values[at]);
    written = at += run;
  }
  append_packed(values.subspan(written), width, out);
}

}  // namespace

void append_levels(const Array<uint8_t>& levels, uint8_t greatest, Buffer& out) {
  if (greatest == 0) return;
  out.extend(sizeof(uint32_t));
  const size_t start = out.size();
  append_hybrid<uint8_t>({levels.data(), levels.size()}, static_cast<unsigned>(std::bit_width(greatest)), out);
  store(&out[start - sizeof(uint32_t)], static_cast<uint32_t>(out.size() - start));
}

void append_dictionary_ids(const Array<uint32_t>& ids, size_t entries, Buffer& out) {
  const unsigned width = dictionary_id_bits(entries);
  out.push_back(static_cast<char>(width));
  append_hybrid<uint32_t>({ids.data(), ids.size()}, width, out);
}

unsigned dictionary_id_bits(size_t entries) {
  return static_cast<unsigned>(std::bit_width(std::max<size_t>(entries, 2) - 1));
}

}  // namespace parquetfs::parquet
