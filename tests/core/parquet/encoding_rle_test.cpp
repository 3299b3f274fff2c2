#include "core/parquet/encoding/decoder.h"
#include "core/parquet/encoding/rle.h"
#include "tests/core/parquet/encoding_model.h"

namespace parquetfs::parquet::encoding_model {
namespace {

template <typename T = uint32_t>
Numbers read_hybrid(RleDecoder& decoder, size_t count, uint64_t limit) {
  Array<T> out(count);
  decoder.read(count, out.data(), limit);
  return {out.begin(), out.end()};
}

template <typename T = uint32_t>
Numbers decode_hybrid(std::string_view bytes, int width, size_t count, uint64_t limit) {
  const Buffer data = padded(bytes);
  RleDecoder decoder(view_of(data), width);
  return read_hybrid<T>(decoder, count, limit);
}

struct Hybrid {
  Numbers values;
  std::string bytes;
};

Hybrid random_hybrid(Random& random, size_t width, size_t runs, size_t longest_run = 600) {
  Hybrid hybrid;
  for (size_t run = 0; run < runs; ++run) {
    Numbers values(random_step(random, longest_run), random_bits(random, width));
    if (random() % 2 == 0) {
      hybrid.bytes += repeated_run(values.front(), values.size(), width);
    } else {
      values.resize((values.size() + 7) / 8 * 8);
      for (uint64_t& value : values) value = random_bits(random, width);
      hybrid.bytes += packed_run(values, width);
    }
    hybrid.values.insert(hybrid.values.end(), values.begin(), values.end());
  }
  return hybrid;
}

template <typename T>
void check_hybrid_round_trip(int width, size_t runs = 60, size_t longest_run = 600) {
  Random random(width);
  const Hybrid hybrid = random_hybrid(random, width, runs, longest_run);
  const Buffer data = padded(hybrid.bytes);
  const uint64_t limit = *std::max_element(hybrid.values.begin(), hybrid.values.end()) + 1;
  RleDecoder decoder(view_of(data), width);
  for (size_t done = 0, step = 0; done < hybrid.values.size(); done += step) {
    step = random_step(random, hybrid.values.size() - done);
    const Numbers expected(&hybrid.values[done], &hybrid.values[done] + step);
    if (random() % 4 == 0) {
      decoder.skip(step);
    } else {
      ASSERT_EQ(read_hybrid<T>(decoder, step, limit), expected) << "width " << width << ", from " << done;
    }
  }
  EXPECT_EQ(refusal_of([&] { decoder.skip(1); }).empty(), width == 0);
}

TEST(Rle, ReadsTheSpecificationsExample) {
  EXPECT_EQ(decode_hybrid("\x03\x88\xC6\xFA", 3, 8, 8), (Numbers{0, 1, 2, 3, 4, 5, 6, 7}));
}

TEST(Rle, IndicesOfEveryWidthSurviveAnyReadsAndSkips) {
  for (int width = 0; width <= 32; ++width) check_hybrid_round_trip<uint32_t>(width);
}

TEST(Rle, LevelsOfEveryWidthSurviveAnyReadsAndSkips) {
  for (int width = 0; width <= 8; ++width) check_hybrid_round_trip<uint8_t>(width);
}

TEST(Rle, TheShortRunsOfScatteredNullsSurviveAnyReadsAndSkips) {
  for (const size_t longest_run : {8, 40, 70}) check_hybrid_round_trip<uint8_t>(1, 3000, longest_run);
}

TEST(Rle, WidthZeroNeedsNoDataButStillHasALimit) {
  EXPECT_EQ(decode_hybrid("", 0, 3, 1), (Numbers{0, 0, 0}));
  EXPECT_THROW(decode_hybrid("", 0, 3, 0), Error);
}

TEST(Rle, EmptyRunsArePassedOver) {
  EXPECT_EQ(decode_hybrid(repeated_run(3, 0, 2) + packed_run({}, 2) + repeated_run(1, 2, 2), 2, 2, 2), (Numbers{1, 1}));
}

TEST(Rle, LastRunMayBeCutShort) {
  const Numbers values{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 511};
  EXPECT_EQ(decode_hybrid(packed_run(values, 9), 9, 11, 512), values);
  EXPECT_THROW(decode_hybrid(packed_run(values, 9), 9, 12, 512), Error);
}

TEST(Rle, ValueAtTheLimitIsRefusedWhereverItIs) {
  for (size_t position = 0; position < 40; ++position) {
    Numbers values(40, 4);
    values[position] = 5;
    const std::string bytes = packed_run(values, 3);
    EXPECT_THROW(decode_hybrid(bytes, 3, position + 1, 5), Error);
    EXPECT_THROW(decode_hybrid<uint8_t>(bytes, 3, position + 1, 5), Error);
    EXPECT_EQ(decode_hybrid(bytes, 3, position, 5), Numbers(position, 4));
    EXPECT_EQ(decode_hybrid<uint8_t>(bytes, 3, position, 5), Numbers(position, 4));
  }
  EXPECT_THROW(decode_hybrid(repeated_run(5, 9, 3), 3, 1, 5), Error);
  EXPECT_THROW(decode_hybrid<uint8_t>(repeated_run(2, 9, 1), 1, 1, 2), Error);
  EXPECT_THROW(decode_hybrid(packed_run({0xFFFFFFFF}, 32), 32, 1, 7), Error);
}

TEST(Rle, SkipRunOfTakesAllOrNothing) {
  const Buffer data = padded(repeated_run(1, 10, 1) + packed_run({1, 0, 0, 0, 0, 0, 0, 1}, 1));
  RleDecoder decoder(view_of(data), 1);
  EXPECT_FALSE(decoder.skip_run_of(0, 1));
  EXPECT_FALSE(decoder.skip_run_of(1, 11));
  EXPECT_TRUE(decoder.skip_run_of(1, 4));
  EXPECT_TRUE(decoder.skip_run_of(1, 6));
  EXPECT_FALSE(decoder.skip_run_of(1, 2));
  EXPECT_EQ(read_hybrid(decoder, 8, 2), (Numbers{1, 0, 0, 0, 0, 0, 0, 1}));
  EXPECT_FALSE(decoder.skip_run_of(1, 1));
}

TEST(Rle, EveryTruncationIsRefused) {
  for (const int width : {1, 7, 17, 32}) {
    const std::string bytes = repeated_run(1, 200, width) + packed_run(Numbers(16, 1), width);
    for (size_t size = 0; size < bytes.size(); ++size) {
      EXPECT_THROW(decode_hybrid(bytes.substr(0, size), width, 216, 2), Error) << width << ", " << size;
    }
  }
}

TEST(Rle, ImpossibleWidthsAndHeadersAreRefused) {
  EXPECT_THROW(RleDecoder("", 33), Error);
  EXPECT_THROW(RleDecoder("", -1), Error);
  EXPECT_THROW(decode_hybrid<uint8_t>(repeated_run(1, 1, 9), 9, 1, 2), Error);
  EXPECT_THROW(decode_hybrid(varint(~uint64_t{0}) + "abcd", 8, 1, 256), Error);
  EXPECT_THROW(decode_hybrid(std::string(20, '\x80'), 8, 1, 256), Error);
  EXPECT_THROW(RleDecoder().skip(1), Error);
}

TEST(BitPackedLevels, ReadsTheSpecificationsExample) {
  std::string_view data = "\x05\x39\x77rest";
  const Buffer run = bit_packed_levels_as_rle(data, 3, 8);
  EXPECT_EQ(decode_hybrid<uint8_t>(view_of(run), 3, 8, 8), (Numbers{0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(data, "rest");
}

TEST(BitPackedLevels, EveryWidthSurvivesAndNeedsItsLastByte) {
  Random random(1);
  for (int width = 1; width <= 8; ++width) {
    Numbers levels(1003);
    for (uint64_t& level : levels) level = random_bits(random, width);
    // Highest bit first is lowest bit first seen from the other end.
    Numbers backwards(1008);
    std::copy(levels.begin(), levels.end(), backwards.rbegin());
    std::string bytes = pack(backwards, width);
    std::reverse(bytes.begin(), bytes.end());
    bytes.resize((levels.size() * width + 7) / 8);

    std::string_view data = bytes;
    const Buffer run = bit_packed_levels_as_rle(data, width, levels.size());
    EXPECT_EQ(decode_hybrid<uint8_t>(view_of(run), width, levels.size(), 256), levels);
    data = std::string_view(bytes).substr(1);
    EXPECT_THROW(bit_packed_levels_as_rle(data, width, levels.size()), Error);
  }
}

}  // namespace
}  // namespace parquetfs::parquet::encoding_model
