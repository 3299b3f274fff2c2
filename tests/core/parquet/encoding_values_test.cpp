#include "core/parquet/encoding/decoder.h"
#include "tests/core/parquet/encoding_model.h"

namespace parquetfs::parquet::encoding_model {
namespace {

using enum Encoding;
using enum Physical;
using namespace std::string_literals;

/// A page's bytes and the values that they hold, each as its own bytes.
struct EncodedPage {
  Encoding encoding;
  Physical physical;
  std::string bytes;
  Strings values;
  size_t max_bytes = size_t{1} << 20;
  std::string* previous = nullptr;
};

class OpenedPage {
 public:
  explicit OpenedPage(const EncodedPage& page)
      : data_(padded(page.bytes)),
        width_(page.values.empty() ? 1 : page.values.front().size()),
        has_views_(page.physical == kByteArray || page.physical == kFixedLenByteArray),
        decoder_(make_decoder({page.encoding, page.physical, width_, view_of(data_), page.values.size(), page.max_bytes,
                               page.previous})) {}

  Strings read(size_t count) {
    Arena arena;
    const char* read = decoder_->read(count, arena);
    Strings values;
    for (size_t i = 0; i < count; ++i) {
      values.emplace_back(has_views_ ? reinterpret_cast<const std::string_view*>(read)[i]
                                     : std::string_view(read + i * width_, width_));
    }
    return values;
  }
  void skip(size_t count) { decoder_->skip(count); }

 private:
  Buffer data_;
  size_t width_;
  bool has_views_;
  std::unique_ptr<ValueDecoder> decoder_;
};

Strings decode_page(const EncodedPage& page) { return OpenedPage(page).read(page.values.size()); }

Strings as_bytes(const Numbers& numbers, size_t width) {
  Strings values;
  for (const uint64_t number : numbers) values.push_back(little_endian(number, width));
  return values;
}

Numbers random_numbers(Random& random, size_t count, size_t width) {
  Numbers numbers(count);
  for (uint64_t& number : numbers) number = random_bits(random, width);
  return numbers;
}

/// Neighbours share prefixes of any length. A `width` of 0 lets the lengths vary.
Strings random_arrays(Random& random, size_t count, size_t width) {
  Strings values;
  std::string value;
  while (values.size() < count) {
    const size_t size = width != 0 ? width : random() % 90;
    value.resize(std::min(value.size(), random() % (size + 1)));
    while (value.size() < size) value += static_cast<char>(random());
    values.push_back(value);
  }
  return values;
}

/// One page of each encoding for each type that it goes with.
std::vector<EncodedPage> pages_of_every_kind(Random& random, size_t count) {
  const Numbers bits = random_numbers(random, count, 1);
  const std::string runs = packed_run(bits, 1);
  const Numbers numbers = random_numbers(random, count, 32);
  const Strings arrays = random_arrays(random, count, 0);
  const Strings fixed = random_arrays(random, count, 5);
  const Strings int96s = random_arrays(random, count, 12);
  std::vector<EncodedPage> pages{
      {kPlain, kBoolean, pack(bits, 1), as_bytes(bits, 1)},
      {kPlain, kInt96, end_to_end(int96s), int96s},
      {kPlain, kByteArray, plain_byte_arrays(arrays), arrays},
      {kRle, kBoolean, little_endian(runs.size(), 4) + runs, as_bytes(bits, 1)},
      {kDeltaBinaryPacked, kInt32, delta_binary_packed(numbers), as_bytes(numbers, 4)},  // Deltas of 33 bits.
      {kDeltaBinaryPacked, kInt64, delta_binary_packed(numbers), as_bytes(numbers, 8)},
      {kDeltaLengthByteArray, kByteArray, delta_length_byte_arrays(arrays), arrays},
      {kDeltaByteArray, kByteArray, delta_byte_arrays(arrays), arrays},
      {kDeltaByteArray, kFixedLenByteArray, delta_byte_arrays(fixed), fixed},
  };
  for (const auto& [physical, width] : {std::pair{kInt32, 4},
                                        {kInt64, 8},
                                        {kFloat, 4},
                                        {kDouble, 8},
                                        {kFixedLenByteArray, 2},
                                        {kFixedLenByteArray, 17}}) {
    const Strings values = random_arrays(random, count, width);
    pages.push_back({kPlain, physical, end_to_end(values), values});
    pages.push_back({kByteStreamSplit, physical, byte_stream_split(values), values});
  }
  return pages;
}

std::string kind_of(const EncodedPage& page) { return name_of(page.encoding) + " " + name_of(page.physical); }

void check_reads_and_skips(Random& random, const EncodedPage& page) {
  SCOPED_TRACE(kind_of(page));
  ASSERT_EQ(decode_page(page), page.values);
  OpenedPage opened(page);
  for (size_t done = 0, step = 0; done < page.values.size(); done += step) {
    step = random_step(random, page.values.size() - done);
    if (random() % 3 == 0) {
      opened.skip(step);
    } else {
      ASSERT_EQ(opened.read(step), Strings(&page.values[done], &page.values[done] + step)) << "from " << done;
    }
  }
  // Booleans fill their last byte.
  const size_t too_many = page.physical == kBoolean ? 8 : 1;
  EXPECT_THROW(opened.read(too_many), Error);
  EXPECT_THROW(OpenedPage(page).skip(page.values.size() + too_many), Error);
}

TEST(ValueDecoder, EveryKindSurvivesAnyReadsAndSkips) {
  for (const size_t count : {1, 2, 33, 129, 130, 5000}) {
    Random random(count);
    for (const EncodedPage& page : pages_of_every_kind(random, count)) check_reads_and_skips(random, page);
  }
}

TEST(ValueDecoder, EmptyDataHoldsNoValues) {
  Random random(1);
  for (EncodedPage& page : pages_of_every_kind(random, 1)) {
    page.bytes.clear();
    OpenedPage opened(page);
    opened.skip(0);
    EXPECT_EQ(opened.read(0), Strings()) << kind_of(page);
    EXPECT_THROW(opened.read(1), Error) << kind_of(page);
  }
}

TEST(ValueDecoder, EveryTruncationIsRefused) {
  Random random(2);
  // With 33 values, a delta stream ends in no filler.
  for (EncodedPage& page : pages_of_every_kind(random, 33)) {
    while (!page.bytes.empty()) {
      page.bytes.pop_back();
      ASSERT_THROW(decode_page(page), Error) << kind_of(page) << " cut to " << page.bytes.size();
    }
  }
}

/// The sanitizers' build shows that no access is out of bounds.
TEST(ValueDecoder, DamagedPagesAreReadOrRefused) {
  Random random(3);
  size_t refused = 0;
  for (EncodedPage& page : pages_of_every_kind(random, 140)) {
    const std::string sound = page.bytes;
    for (int round = 0; round < 200; ++round) {
      page.bytes = sound;
      page.bytes[random_step(random, sound.size()) - 1] = static_cast<char>(random());
      refused += refusal_of([&] { decode_page(page); }).empty() ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 0);
}

TEST(ValueDecoder, RefusesEncodingsByName) {
  EXPECT_EQ(refusal_of([] {
              make_decoder({kDeltaBinaryPacked, kDouble});
            }),
            "the encoding DELTA_BINARY_PACKED does not go with the type DOUBLE");
  EXPECT_EQ(refusal_of([] { make_decoder({Encoding{77}, kInt32}); }), "the encoding 77 is not supported for values");
  EXPECT_THROW(make_decoder({kBitPacked, kBoolean}), Error);
  EXPECT_THROW(make_decoder({kByteStreamSplit, kByteArray}), Error);
  EXPECT_THROW(make_decoder({kByteStreamSplit, kFixedLenByteArray, 0}), Error);
  EXPECT_THROW(make_decoder({kPlain, Physical{8}}), Error);
}

TEST(ValueDecoder, ReadsTheSpecificationsExamples) {
  const std::vector<EncodedPage> pages{
      {kDeltaBinaryPacked, kInt32, "\x08\x01\x05\x02\x02\x00"s, as_bytes({1, 2, 3, 4, 5}, 4)},
      {kDeltaBinaryPacked, kInt64, "\x08\x01\x08\x0E\x03\x02\xC0\x3F", as_bytes({7, 5, 3, 1, 2, 3, 4, 5}, 8)},
      {kDeltaLengthByteArray,
       kByteArray,
       delta_binary_packed({5, 5, 6, 6}) + "HelloWorldFoobarABCDEF",
       {"Hello", "World", "Foobar", "ABCDEF"}},
      {kDeltaByteArray,
       kByteArray,
       delta_binary_packed({0, 2, 0, 3}) + delta_binary_packed({4, 2, 6, 5}) + "axislebabbleyhood",
       {"axis", "axle", "babble", "babyhood"}},
      {kByteStreamSplit,
       kFloat,
       "\xAA\x00\xA3\xBB\x11\xB4\xCC\x22\xC5\xDD\x33\xD6"s,
       {"\xAA\xBB\xCC\xDD", "\x00\x11\x22\x33"s, "\xA3\xB4\xC5\xD6"}},
  };
  for (const EncodedPage& page : pages) EXPECT_EQ(decode_page(page), page.values) << kind_of(page);
}

TEST(DeltaBinaryPacked, EveryWidthAndShapeSurvives) {
  for (size_t width = 0; width <= 64; ++width) {
    Random random(width);
    Numbers numbers = random_numbers(random, 700, width);
    for (size_t i = 1; i < numbers.size(); ++i) numbers[i] += numbers[i - 1];
    for (const DeltaShape shape : {DeltaShape{128, 4}, {2048, 8}, {1024, 1}}) {
      check_reads_and_skips(random,
                            {kDeltaBinaryPacked, kInt64, delta_binary_packed(numbers, shape), as_bytes(numbers, 8)});
    }
  }
}

TEST(DeltaBinaryPacked, LastMiniblockMayLackItsFiller) {
  EncodedPage page{kDeltaBinaryPacked, kInt32, delta_binary_packed({0, 0, 255}), as_bytes({0, 0, 255}, 4)};
  page.bytes.resize(page.bytes.size() - 30);
  EXPECT_EQ(decode_page(page), page.values);
}

TEST(DeltaBinaryPacked, ImpossibleHeadersAreRefused) {
  const auto decode = [](uint64_t block, uint64_t miniblocks, uint64_t count, char width) {
    const std::string header = varint(block) + varint(miniblocks) + varint(count) + zigzag(0);
    return decode_page({kDeltaBinaryPacked, kInt32, header + zigzag(0) + width + std::string(999, '\0'), {"abcd", ""}});
  };
  EXPECT_EQ(decode(128, 4, 2, 64), as_bytes({0, 0}, 4));
  EXPECT_THROW(decode(128, 4, 2, 65), Error);
  EXPECT_THROW(decode(128, 4, 3, 1), Error);
  EXPECT_THROW(decode(128, 0, 2, 1), Error);
  EXPECT_THROW(decode(128, 3, 2, 1), Error);
  EXPECT_THROW(decode(128, 128, 2, 1), Error);
  EXPECT_THROW(decode(0, 4, 2, 1), Error);
  EXPECT_THROW(decode(uint64_t{1} << 63, 1, 2, 2), Error);
}

TEST(DeltaByteArray, ImpossibleLengthsAreRefusedByReadAndSkip) {
  const uint64_t negative = ~uint64_t{0};
  const std::vector<EncodedPage> pages{
      {kDeltaByteArray, kByteArray, delta_binary_packed({0, 3}) + delta_length_byte_arrays({"ab", "c"}), {"", ""}},
      {kDeltaByteArray,
       kByteArray,
       delta_binary_packed({0, negative}) + delta_length_byte_arrays({"a", "b"}),
       {"", ""}},
      {kDeltaByteArray, kFixedLenByteArray, delta_byte_arrays({"ab", "abc"}), {"ab", "ab"}},
      {kDeltaLengthByteArray, kByteArray, delta_binary_packed({2, negative}) + "ab", {"", ""}},
  };
  for (const EncodedPage& page : pages) {
    EXPECT_THROW(decode_page(page), Error);
    EXPECT_THROW(OpenedPage(page).skip(2), Error);
  }
}

TEST(DeltaByteArray, OneReadMayNotExpandPastTheBudget) {
  const Strings values(10, std::string(100, 'x'));
  const EncodedPage page{kDeltaByteArray, kByteArray, delta_byte_arrays(values), values, 900};
  EXPECT_EQ(OpenedPage(page).read(9).size(), 9);
  EXPECT_NE(refusal_of([&] { decode_page(page); }).find("--memory"), std::string::npos);
}

TEST(DeltaByteArray, PrefixMayComeFromThePageBefore) {
  const Strings values{"babble", "baby", "bad"};
  EncodedPage page{kDeltaByteArray, kByteArray, delta_byte_arrays(values, "bat"), values};
  EXPECT_THROW(decode_page(page), Error);

  std::string previous = "bat";
  page.previous = &previous;
  OpenedPage opened(page);
  EXPECT_EQ(opened.read(1), Strings{"babble"});
  EXPECT_EQ(previous, "babble");
  opened.skip(2);
  EXPECT_EQ(previous, "bad");
}

}  // namespace
}  // namespace parquetfs::parquet::encoding_model
