#include <utility>

#include "core/parquet/encoding/decoder.h"

namespace parquetfs::parquet {
namespace {

/// Numbers are joined this many at a time, which compiles to vector shuffles.
constexpr size_t kJoinStep = 16;

/// Reads and writes up to the next multiple of kJoinStep values.
template <size_t... kByte>
[[gnu::noinline]] void join_numbers(const char* __restrict streams, size_t stride, size_t count, char* __restrict out,
                                    std::index_sequence<kByte...> /*bytes*/) {
  constexpr size_t kWidth = sizeof...(kByte);
  for (size_t done = 0; done < count; done += kJoinStep, streams += kJoinStep, out += kJoinStep * kWidth) {
    for (size_t i = 0; i < kJoinStep; ++i) ((out[i * kWidth + kByte] = streams[kByte * stride + i]), ...);
  }
}

void join_arrays(const char* streams, size_t stride, size_t width, size_t count, char* out) {
  for (size_t i = 0; i < count; ++i) {
    for (size_t byte = 0; byte < width; ++byte) *out++ = streams[byte * stride + i];
  }
}

/// Stream k holds byte k of every value, so the page's size alone says where each stream starts.
class ByteStreamSplit final : public ValueDecoder {
 public:
  explicit ByteStreamSplit(const EncodedValues& values)
      : width_(fixed_width_of(values)),
        stride_(values.data.size() / width_),
        first_stream_(values.data.substr(0, stride_)),
        as_views_(values.physical == Physical::kFixedLenByteArray) {
    if (values.data.size() % width_ != 0 || stride_ > values.max_count) {
      corrupt("{} bytes of BYTE_STREAM_SPLIT do not suit a page of {} values of {} bytes", values.data.size(),
              values.max_count, width_);
    }
  }

  const char* read(size_t count, Arena& arena) override {
    const char* streams = take_bytes(first_stream_, count).data();
    return as_views_ ? read_arrays(streams, count, arena) : read_numbers(streams, count);
  }

  void skip(size_t count) override { take_bytes(first_stream_, count); }

 private:
  const char* read_numbers(const char* streams, size_t count) {
    numbers_.resize((count + kJoinStep) * width_);
    if (width_ == 4) {
      join_numbers(streams, stride_, count, numbers_.data(), std::make_index_sequence<4>());
    } else {
      join_numbers(streams, stride_, count, numbers_.data(), std::make_index_sequence<8>());
    }
    return numbers_.data();
  }

  const char* read_arrays(const char* streams, size_t count, Arena& arena) {
    char* joined = arena.allocate(count * width_);
    join_arrays(streams, stride_, width_, count, joined);
    split_into_views(joined, width_, count, views_);
    return bytes_of(views_);
  }

  size_t width_;
  size_t stride_;
  std::string_view first_stream_;  ///< Less the values that are consumed.
  bool as_views_;
  Buffer numbers_;
  Array<std::string_view> views_;
};

}  // namespace

std::unique_ptr<ValueDecoder> make_byte_stream_split_decoder(const EncodedValues& values) {
  return std::make_unique<ByteStreamSplit>(values);
}

}  // namespace parquetfs::parquet
