#include "core/parquet/encoding/decoder.h"

#include "core/base/error.h"

namespace parquetfs::parquet {

std::unique_ptr<ValueDecoder> make_decoder(const EncodedValues& values) {
  using enum Physical;
  const auto require_type = [&](auto... allowed) {
    if (((values.physical != allowed) && ...)) {
      corrupt("the encoding {} does not go with the type {}", name_of(values.encoding), name_of(values.physical));
    }
  };
  switch (values.encoding) {
    case Encoding::kPlain: return make_plain_decoder(values);
    case Encoding::kRle: require_type(kBoolean); return make_rle_boolean_decoder(values);
    case Encoding::kDeltaBinaryPacked: require_type(kInt32, kInt64); return make_delta_binary_packed_decoder(values);
    case Encoding::kDeltaLengthByteArray: require_type(kByteArray); return make_delta_length_byte_array_decoder(values);
    case Encoding::kDeltaByteArray:
      require_type(kByteArray, kFixedLenByteArray);
      return make_delta_byte_array_decoder(values);
    case Encoding::kByteStreamSplit:
      require_type(kInt32, kInt64, kFloat, kDouble, kFixedLenByteArray);
      return make_byte_stream_split_decoder(values);
    default: unsupported("the encoding {} is not supported for values", name_of(values.encoding));
  }
}

size_t fixed_width_of(const EncodedValues& values) {
  switch (values.physical) {
    case Physical::kInt32:
    case Physical::kFloat: return 4;
    case Physical::kInt64:
    case Physical::kDouble: return 8;
    case Physical::kInt96: return 12;
    case Physical::kFixedLenByteArray:
      if (values.type_length == 0) corrupt("FIXED_LEN_BYTE_ARRAY has a length of 0");
      return values.type_length;
    default: unsupported("the type {} is not supported", name_of(values.physical));
  }
}

void split_into_views(const char* bytes, size_t width, size_t count, Array<std::string_view>& views) {
  views.resize(count);
  for (std::string_view& view : views) {
    view = {bytes, width};
    bytes += width;
  }
}

}  // namespace parquetfs::parquet
