#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// The enumerations of parquet.thrift, by its numbers. A file may hold numbers that are not listed.

namespace parquetfs::parquet {

enum class Physical : int32_t { kBoolean, kInt32, kInt64, kInt96, kFloat, kDouble, kByteArray, kFixedLenByteArray };

enum class Repetition : int32_t { kRequired, kOptional, kRepeated };

enum class Encoding : int32_t {
  kPlain = 0,
  kPlainDictionary = 2,
  kRle = 3,
  kBitPacked = 4,
  kDeltaBinaryPacked = 5,
  kDeltaLengthByteArray = 6,
  kDeltaByteArray = 7,
  kRleDictionary = 8,
  kByteStreamSplit = 9,
  kAlp = 10,
};

enum class Codec : int32_t { kUncompressed, kSnappy, kGzip, kLzo, kBrotli, kLz4, kZstd, kLz4Raw };

enum class PageType : int32_t { kData, kIndex, kDictionary, kDataV2 };

/// The format's own names, such as "RLE_DICTIONARY"; the number for a value that has no name.
std::string name_of(Physical physical);
std::string name_of(Repetition repetition);
std::string name_of(Encoding encoding);
std::string name_of(Codec codec);
std::string name_of(PageType type);
/// name_of() for any enumeration, given its names by number.
std::string name_among(std::span<const std::string_view> names, int64_t number);

inline bool uses_dictionary(Encoding encoding) {
  return encoding == Encoding::kPlainDictionary || encoding == Encoding::kRleDictionary;
}

}  // namespace parquetfs::parquet
