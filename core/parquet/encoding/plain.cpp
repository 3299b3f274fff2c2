#include "core/base/bytes.h"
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
        width_(fixed_width_of(values)),
        as_views_(values.physical == Physical::kFixedLenByteArray) {}

  const char* read(size_t count, Arena& /*arena*/) override {
    const char* first = data_.data();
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
  size_t width_;
  bool as_views_;
  Array<std::string_view> views_;
};

class PlainByteArrays final : public ValueDecoder {
 public:
  explicit PlainByteArrays(std::string_view data) : data_(data) {}

  const char* read(size_t count, Arena& /*arena*/) override {
    check_room_for(count);
    views_.resize(count);
    walk(count, [out = views_.data()](size_t i, std::string_view value) { out[i] = value; });
    return bytes_of(views_);
  }

  void skip(size_t count) override {
    check_room_for(count);
    walk(count, [](size_t /*i*/, std::string_view /*value*/) {});
  }

  bool has_bytes_left() const override { return !data_.empty(); }

 private:
  static constexpr size_t kLengthSize = sizeof(uint32_t);

  void check_room_for(size_t count) const {
    if (count > data_.size() / kLengthSize) values_end_early();
  }

  /// A length may be loaded from the padding, so that one test a value covers both it and the bytes.
  template <typename Visit>
  void walk(size_t count, Visit visit) {
    const std::string_view data = data_;
    size_t offset = 0;
    for (size_t i = 0; i < count; ++i) {
      const size_t length = load<uint32_t>(data.data() + offset);
      const size_t start = offset + kLengthSize;
      offset = start + length;
      if (offset > data.size()) values_end_early();
      visit(i, {data.data() + start, length});
    }
    data_.remove_prefix(offset);
  }

  std::string_view data_;
  Array<std::string_view> views_;
};

}  // namespace

std::unique_ptr<ValueDecoder> make_plain_decoder(const EncodedValues& values) {
  switch (values.physical) {
    case Physical::kBoolean: return std::make_unique<PlainBooleans>(values.data);
    case Physical::kByteArray: return std::make_unique<PlainByteArrays>(values.data);
    default: return std::make_unique<PlainFixedWidth>(values);
  }
}

}  // namespace parquetfs::parquet
