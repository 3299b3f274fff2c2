// Deletion vectors as CRoaring writes them, with each kind of container.

#include <gtest/gtest.h>
#include <roaring/roaring.h>

#include <random>
#include <set>

#include "core/base/error.h"
#include "core/table/deletes/position_deletes.h"

namespace parquetfs::table {
namespace {

constexpr uint32_t kRowsInContainer = 1 << 16;

std::string written_by_croaring(const std::set<uint32_t>& rows, bool with_runs) {
  const std::unique_ptr<roaring_bitmap_t, decltype(&roaring_bitmap_free)> bitmap(roaring_bitmap_create(),
                                                                                 roaring_bitmap_free);
  for (const uint32_t row : rows) roaring_bitmap_add(bitmap.get(), row);
  if (with_runs) roaring_bitmap_run_optimize(bitmap.get());
  std::string bytes(roaring_bitmap_portable_size_in_bytes(bitmap.get()), '\0');
  roaring_bitmap_portable_serialize(bitmap.get(), bytes.data());
  // The magic number, a count of one bucket, and its key.
  return std::string("\xD1\xD3\x39\x64\1") + std::string(11, '\0') + bytes;
}

RowMask read_inline_vector(const std::string& bytes, uint64_t rows) {
  Runtime runtime;
  return read_deletion_vector(IoContext(runtime), {}, {.inline_bytes = bytes}, rows);
}

/// Leaves a container out, or fills it thinly, to either side of the longest array, or with runs.
std::set<uint32_t> random_deleted_rows(std::mt19937& random, uint32_t containers) {
  std::set<uint32_t> rows;
  for (uint32_t first = 0; first < containers * kRowsInContainer; first += kRowsInContainer) {
    const size_t wanted = rows.size() + std::array{0, 1, 300, 4096, 4097, 6000}[random() % 6];
    const uint32_t longest_run = random() % 3 == 0 ? 500 : 1;
    while (rows.size() < wanted) {
      const uint32_t start = random() % kRowsInContainer;
      const uint32_t end = std::min(start + longest_run, kRowsInContainer);
      for (uint32_t row = start; row < end; ++row) rows.insert(first + row);
    }
  }
  return rows;
}

TEST(DeletionVector, HoldsTheRowsThatCRoaringWrote) {
  std::mt19937 random(17);  // NOLINT(cert-msc51-cpp)
  for (uint32_t round = 0; round < 40; ++round) {
    SCOPED_TRACE(round);
    const uint32_t containers = 1 + round % 11;
    const std::set<uint32_t> rows = random_deleted_rows(random, containers);
    const RowMask mask =
        read_inline_vector(written_by_croaring(rows, round % 3 > 0), uint64_t{containers} * kRowsInContainer);
    ASSERT_EQ(mask.count(), rows.size());
    for (const uint64_t row : rows) ASSERT_EQ(mask.count_in({row, row + 1}), 1) << row;
  }
}

TEST(DeletionVector, IsRefusedWhereverItIsCut) {
  const std::string bytes = written_by_croaring({1, 2, 3, 4, 5, 6, 70'000, 140'000, 210'000}, true);
  ASSERT_EQ(read_inline_vector(bytes, 300'000).count(), 9);
  for (size_t size = 1; size < bytes.size(); ++size) {
    EXPECT_THROW(read_inline_vector(bytes.substr(0, size), 300'000), Error) << size;
  }
  EXPECT_THROW(read_inline_vector(bytes, 210'000), Error);
}

}  // namespace
}  // namespace parquetfs::table
