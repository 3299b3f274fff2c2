#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/parquet/meta/format.h"

namespace parquetfs::parquet {

class LazyBytes;

/// The values of one page, in any encoding but a dictionary's. Asking for more than the page holds throws.
class ValueDecoder {
 public:
  virtual ~ValueDecoder() = default;

  /// The next `count` values, packed, at any alignment, valid until the next call. A boolean is one byte of 0 or 1;
  /// numbers and INT96 are as PLAIN stores them; byte arrays of either kind are std::string_views (aligned) into the
  /// page or into `arena`.
  virtual const char* read(size_t count, Arena& arena) = 0;
  virtual void skip(size_t count) = 0;
  /// Whether bytes are left after the values that were passed. Only PLAIN tells, and not for booleans.
  virtual bool has_bytes_left() const { return false; }
};

struct EncodedValues {
  Encoding encoding = Encoding::kPlain;
  Physical physical = Physical::kInt32;
  size_t type_length = 0;  ///< FIXED_LEN_BYTE_ARRAY only.
  std::string_view data;   ///< In padded memory that outlives the decoder and its string_views.
  size_t max_count = 0;    ///< The page's values, nulls included: no count in `data` may exceed it.
  size_t max_bytes = 0;    ///< What one read may expand to; past it the error names --memory.
  /// DELTA_BYTE_ARRAY: if set, holds the value before the page's first, and is kept at the latest one (PARQUET-246).
  std::string* previous = nullptr;
  const LazyBytes* lazy = nullptr;  ///< PLAIN, but for booleans: if set, `data` is a part of these.
};

/// Throws, by name, for an encoding that is unknown or does not go with the physical type.
/// Empty data is fine as long as no value is asked for.
std::unique_ptr<ValueDecoder> make_decoder(const EncodedValues& values);

/// Rewrites `count` levels in the deprecated BIT_PACKED encoding as data for an RleDecoder, and removes them from the
/// front of `data`.
Buffer bit_packed_levels_as_rle(std::string_view& data, int bit_width, size_t count);

// What make_decoder chooses from, once it has checked that the encoding goes with the physical type.

std::unique_ptr<ValueDecoder> make_plain_decoder(const EncodedValues& values);
std::unique_ptr<ValueDecoder> make_rle_boolean_decoder(const EncodedValues& values);
std::unique_ptr<ValueDecoder> make_delta_binary_packed_decoder(const EncodedValues& values);
std::unique_ptr<ValueDecoder> make_delta_length_byte_array_decoder(const EncodedValues& values);
std::unique_ptr<ValueDecoder> make_delta_byte_array_decoder(const EncodedValues& values);
std::unique_ptr<ValueDecoder> make_byte_stream_split_decoder(const EncodedValues& values);

/// The offset in `data` that lies `count` PLAIN byte arrays past `offset`. Throws if it ends first.
size_t pass_byte_arrays(std::string_view data, const LazyBytes* lazy, size_t offset, size_t count);

/// The bytes in one value of a type other than BOOLEAN and BYTE_ARRAY. Never 0.
size_t fixed_width_of(const EncodedValues& values);

/// Makes `views` the `count` arrays of `width` bytes that lie end to end at `bytes`.
void split_into_views(const char* bytes, size_t width, size_t count, Array<std::string_view>& views);

/// What ValueDecoder::read returns for `values`.
template <typename T>
const char* bytes_of(const Array<T>& values) {
  return reinterpret_cast<const char*>(values.data());
}

// Checked reads that remove what they return from the front of a page's data.

[[noreturn]] inline void values_end_early() { corrupt("the page's data ends before its last value"); }

inline std::string_view take_bytes(std::string_view& data, size_t size) {
  if (size > data.size()) values_end_early();
  const std::string_view taken(data.data(), size);
  data.remove_prefix(size);
  return taken;
}

inline uint64_t take_varint(std::string_view& data) {
  if (const auto value = read_varint([&] { return take_bytes(data, 1).front(); })) return *value;
  corrupt("a variable-length integer in the page has more than 10 bytes");
}

}  // namespace parquetfs::parquet
