#include "core/base/bytes.h"

#include <gtest/gtest.h>

#include <string>

namespace parquetfs::inline base {
namespace {

std::optional<uint64_t> varint_of(const std::string& bytes) {
  return read_varint([&, at = size_t{0}]() mutable { return bytes.at(at++); });
}

TEST(Varint, RoundTripsAtEachLength) {
  for (size_t bit = 0; bit < 64; ++bit) {
    std::string bytes;
    append_varint(uint64_t{1} << bit, bytes);
    EXPECT_EQ(bytes.size(), bit / 7 + 1);
    EXPECT_EQ(varint_of(bytes), uint64_t{1} << bit);
  }
  EXPECT_EQ(varint_of("\xAC\x02"), 300);
}

TEST(Varint, EndsWithinTenBytes) {
  EXPECT_EQ(varint_of(std::string(9, '\xFF') + '\1'), UINT64_MAX);
  EXPECT_EQ(varint_of(std::string(10, '\xFF')), std::nullopt);
}

TEST(Zigzag, AlternatesSigns) {
  const std::pair<int64_t, uint64_t> pairs[] = {
      {0, 0}, {-1, 1}, {1, 2}, {INT64_MAX, UINT64_MAX - 1}, {INT64_MIN, UINT64_MAX}};
  for (const auto& [value, zigzag] : pairs) {
    EXPECT_EQ(to_zigzag(value), zigzag);
    EXPECT_EQ(from_zigzag(zigzag), value);
  }
}

}  // namespace
}  // namespace parquetfs::inline base
