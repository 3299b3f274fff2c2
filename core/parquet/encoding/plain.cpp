#include "core/base/bytes.h"
#include "core/parquet/encoding/codec.h"
#include "core/parquet/encoding/decoder.h"
#include "core/parquet/encoding/rle.h"

namespace parquetfs::parquet {
namespace {

class PlainBooleans final : public ValueDecoder {
 public:
  explicit PlainBooleans(std::string_view data) : data_(data) {}

  const char* read(size_t count, Arena& /*arena*/) override {
    skip(count);
    values_.resize(count);
    unpack_bits(data_.data(), 1, position_ - count, count, values_.data());
    return bytes_of(values_);
  }

  void skip(size_t count) override {
    if (count > data_.size() * 8 - position_) values_end_early();
    position_ += count;
  }

 private:
  std::string_view data_;
  size_t position_ = 0;
  Array<uint8_t> values_;
};

class PlainFixedWidth final : public ValueDecoder {
 public:
  explicit PlainFixedWidth(const EncodedValues& values)
      : data_(values.data),
        lazy_(values.lazy),
        width_(fixed_width_of(values)),
        as_views_(values.physical == Physical::kFixedLenByteArray) {}

  const char* read(size_t count, Arena& /*arena*/) override {
    const char* first = data_.data();
    filled(lazy_, data_, count * width_);
    skip(count);
    if (!as_views_) return first;
    split_into_views(first, width_, count, views_);
    return bytes_of(views_);
  }

  void skip(size_t count) override {
    if (UInt128{count} * width_ > data_.size()) values_end_early();
    data_.remove_prefix(count * width_);
  }

  bool has_bytes_left() const override { return !data_.empty(); }

 private:
  std::string_view data_;
  const LazyBytes* lazy_;
  size_t width_;
  bool as_views_;
  Array<std::string_view> views_;
};

constexpr size_t kLengthSize = sizeof(uint32_t);

/// Calls `visit(i, value)` for the first `count` byte arrays, and returns the bytes that they take.
template <typename Visit>
size_t walk_byte_arrays(std::string_view data, const LazyBytes* lazy, size_t count, Visit visit) {
  // Each length is needed to find the next, so with long values the processor cannot look ahead by itself.
  constexpr size_t kLookAhead = 4096;
  constexpr size_t kCacheLine = 64;
  size_t offset = 0;
  size_t fetched = 0;
  size_t ready = filled(lazy, data, kLengthSize);
  for (size_t i = 0; i < count; ++i) {
    // A length may be loaded from the padding, so that one test a value covers both it and the bytes.
    const size_t length = load<uint32_t>(data.data() + offset);
    const size_t start = offset + kLengthSize;
    offset = start + length;
    if (offset > ready) [[unlikely]] {
      ready = filled(lazy, data, offset);
      if (offset > ready) values_end_early();
    }
    if (length >= 2 * kCacheLine) [[unlikely]] {
      const size_t end = std::min(offset + kLookAhead, ready);
      for (fetched = std::max(fetched, offset); fetched < end; fetched += kCacheLine)
        __builtin_prefetch(&data[fetched]);
    }
    visit(i, {data.data() + start, length});
  }
  return offset;
}

class PlainByteArrays final : public ValueDecoder {
 public:
  explicit PlainByteArrays(const EncodedValues& values) : data_(values.data), lazy_(values.lazy) {}

  const char* read(size_t count, Arena& /*arena*/) override {
    if (count > data_.size() / kLengthSize) values_end_early();
    views_.resize(count);
    const auto keep = [out = views_.data()](size_t i, std::string_view value) { out[i] = value; };
    data_.remove_prefix(walk_byte_arrays(data_, lazy_, count, keep));
    return bytes_of(views_);
  }

  void skip(size_t count) override { data_.remove_prefix(pass_byte_arrays(data_, lazy_, 0, count)); }

  bool has_bytes_left() const override { return !data_.empty(); }

 private:
  std::string_view data_;
  const LazyBytes* lazy_;
  Array<std::string_view> views_;
};

}  // namespace

size_t pass_byte_arrays(std::string_view data, const LazyBytes* lazy, size_t offset, size_t count) {
  return offset + walk_byte_arrays(data.substr(offset), lazy, count, [](size_t /*i*/, std::string_view /*value*/) {});
}

std::unique_ptr<ValueDecoder> make_plain_decoder(const EncodedValues& values) {
  switch (values.physical) {
    case Physical::kBoolean: return std::make_unique<PlainBooleans>(values.data);
    case Physical::kByteArray: return std::make_unique<PlainByteArrays>(values);
    default: return std::make_unique<PlainFixedWidth>(values);
  }
}

}  // namespace parquetfs::parquet
