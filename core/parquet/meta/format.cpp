#include "core/parquet/meta/format.h"

namespace parquetfs::parquet {

std::string name_among(std::span<const std::string_view> names, int64_t number) {
  const auto index = static_cast<size_t>(number);
  return index < names.size() && !names[index].empty() ? std::string(names[index]) : std::to_string(number);
}

std::string name_of(Physical physical) {
  static constexpr std::string_view kNames[] = {"BOOLEAN", "INT32",  "INT64",      "INT96",
                                                "FLOAT",   "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"};
  return name_among(kNames, static_cast<int32_t>(physical));
}

std::string name_of(Repetition repetition) {
  static constexpr std::string_view kNames[] = {"REQUIRED", "OPTIONAL", "REPEATED"};
  return name_among(kNames, static_cast<int32_t>(repetition));
}

std::string name_of(Encoding encoding) {
  static constexpr std::string_view kNames[] = {"PLAIN",
                                                "",
                                                "PLAIN_DICTIONARY",
                                                "RLE",
                                                "BIT_PACKED",
                                                "DELTA_BINARY_PACKED",
                                                "DELTA_LENGTH_BYTE_ARRAY",
                                                "DELTA_BYTE_ARRAY",
                                                "RLE_DICTIONARY",
                                                "BYTE_STREAM_SPLIT",
                                                "ALP"};
  return name_among(kNames, static_cast<int32_t>(encoding));
}

std::string name_of(Codec codec) {
  static constexpr std::string_view kNames[] = {"UNCOMPRESSED", "SNAPPY", "GZIP", "LZO",
                                                "BROTLI",       "LZ4",    "ZSTD", "LZ4_RAW"};
  return name_among(kNames, static_cast<int32_t>(codec));
}

std::string name_of(PageType type) {
  static constexpr std::string_view kNames[] = {"DATA_PAGE", "INDEX_PAGE", "DICTIONARY_PAGE", "DATA_PAGE_V2"};
  return name_among(kNames, static_cast<int32_t>(type));
}

}  // namespace parquetfs::parquet
