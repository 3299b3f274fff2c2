#include "core/parquet/encoding/codec.h"

#include <libdeflate.h>
#include <lz4.h>
#include <snappy.h>
#include <zstd.h>

#include "tests/core/parquet/encoding_model.h"

namespace parquetfs::parquet::encoding_model {
namespace {

using namespace std::string_literals;

std::string snappy_of(const std::string& text) {
  std::string out;
  snappy::Compress(text.data(), text.size(), &out);
  return out;
}

std::string zstd_of(const std::string& text) {
  std::string out(ZSTD_compressBound(text.size()), '\0');
  out.resize(ZSTD_compress(out.data(), out.size(), text.data(), text.size(), 1));
  return out;
}

std::string deflated(const std::string& text, decltype(libdeflate_gzip_compress) compress = libdeflate_gzip_compress) {
  libdeflate_compressor* compressor = libdeflate_alloc_compressor(1);
  std::string out(libdeflate_gzip_compress_bound(compressor, text.size()), '\0');
  out.resize(compress(compressor, text.data(), text.size(), out.data(), out.size()));
  libdeflate_free_compressor(compressor);
  return out;
}

std::string lz4_block_of(const std::string& text) {
  const auto size = static_cast<int>(text.size());
  std::string out(LZ4_compressBound(size), '\0');
  out.resize(LZ4_compress_default(text.data(), out.data(), size, static_cast<int>(out.size())));
  return out;
}

std::string hadoop_length(size_t length) {
  const std::string bytes = little_endian(length, 4);
  return {bytes.rbegin(), bytes.rend()};
}

std::string hadoop_frame_of(const Strings& chunks) {
  std::string frame = hadoop_length(end_to_end(chunks).size());
  for (const std::string& chunk : chunks) frame += hadoop_length(lz4_block_of(chunk).size()) + lz4_block_of(chunk);
  return frame;
}

std::string decompressed(Codec codec, std::string_view bytes, size_t size) {
  const Buffer in = padded(bytes);
  Buffer out(size);
  decompress(codec, view_of(in), {out.data(), size});
  return std::string(view_of(out));
}

struct CompressedPage {
  Codec codec;
  std::string bytes;
  std::string text;
};

std::vector<CompressedPage> compressed_every_way(const std::string& text) {
  return {
      {Codec::kUncompressed, text, text},
      {Codec::kSnappy, snappy_of(text), text},
      {Codec::kZstd, zstd_of(text), text},
      {Codec::kZstd, zstd_of(text) + zstd_of(text), text + text},
      {Codec::kGzip, deflated(text), text},
      {Codec::kGzip, deflated(text) + deflated("") + deflated("end"), text + "end"},
      {Codec::kGzip, deflated(text, libdeflate_zlib_compress), text},
      {Codec::kLz4Raw, lz4_block_of(text), text},
      {Codec::kLz4, lz4_block_of(text), text},
      {Codec::kLz4, hadoop_frame_of({text}), text},
      {Codec::kLz4, hadoop_frame_of({text, "one", "two"}) + hadoop_frame_of({"end"}), text + "onetwoend"},
      {Codec::kBrotli, "\x1B\x8F\x01\x00\xC4\x63\x6C\x5D\xFB\x1A\x3E\x22\x78\x0B\x87\x90\xD9\x5C\x03"s,
       end_to_end(Strings(50, "parquet "))},
  };
}

std::string compressible_text(size_t size) {
  Random random(size);
  std::string text;
  while (text.size() < size) text += "user-" + std::to_string(random() % 300) + ",";
  return text.substr(0, size);
}

TEST(Codec, GivesBackWhatWasCompressed) {
  for (const size_t size : {0, 1, 300, 200'000}) {
    for (const auto& [codec, bytes, text] : compressed_every_way(compressible_text(size))) {
      EXPECT_TRUE(decompressed(codec, bytes, text.size()) == text) << name_of(codec) << ", " << size;
    }
  }
}

TEST(Codec, NoValuesMayBeNoBytes) {
  for (const CompressedPage& page : compressed_every_way("")) EXPECT_EQ(decompressed(page.codec, "", 0), "");
  EXPECT_EQ(decompressed(Codec::kBrotli, "\x06", 0), "");
  EXPECT_EQ(decompressed(Codec::kLz4, hadoop_frame_of({}), 0), "");
}

TEST(Codec, SizeMustMatchExactly) {
  for (const auto& [codec, bytes, text] : compressed_every_way(compressible_text(300))) {
    for (const size_t size : {size_t{0}, text.size() - 1, text.size() + 1}) {
      EXPECT_THROW(decompressed(codec, bytes, size), Error) << name_of(codec) << ", " << size;
    }
  }
}

TEST(Codec, EveryTruncationIsRefused) {
  for (const auto& [codec, bytes, text] : compressed_every_way(compressible_text(300))) {
    for (size_t size = 0; size < bytes.size(); ++size) {
      EXPECT_THROW(decompressed(codec, bytes.substr(0, size), text.size()), Error) << name_of(codec) << ", " << size;
    }
  }
}

TEST(Codec, DamageDoesNotOutlastItsPage) {
  Random random(1);
  for (const CompressedPage& page : compressed_every_way(compressible_text(300))) {
    for (int round = 0; round < 200; ++round) {
      std::string damaged = page.bytes;
      damaged[random() % damaged.size()] = static_cast<char>(random());
      refusal_of([&] { decompressed(page.codec, damaged, page.text.size()); });
      ASSERT_EQ(decompressed(page.codec, page.bytes, page.text.size()), page.text) << name_of(page.codec);
    }
  }
}

/// Every kind of element, with offsets both shorter and longer than their copies, as no one compressor would write.
/// Most are short in some streams, as in a page of numbers.
std::string random_snappy_stream(Random& random, size_t count) {
  std::string elements;
  size_t size = 0;
  const size_t rarity_of_long = random() % 2 == 0 ? 1 : 50;
  for (; count > 0; --count) {
    const bool is_short = random() % rarity_of_long != 0;
    const size_t kind = size == 0 ? 0 : random() % (is_short ? 3 : 4);
    const size_t offset = 1 + random() % std::clamp<size_t>(size, 1, random() % 2 == 0 ? 20 : 2047);
    const size_t length = kind == 1 ? 4 + random() % 8 : 1 + random() % (is_short ? 9 : kind == 0 ? 90 : 64);
    size += length;
    if (kind == 1) {
      elements += little_endian(1 | (length - 4) << 2 | (offset >> 8) << 5 | (offset & 0xFF) << 8, 2);
    } else if (kind > 1) {
      elements += little_endian(kind | (length - 1) << 2, 1) + little_endian(offset, kind == 2 ? 2 : 4);
    } else {
      const size_t width = 1 + random() % 4;
      elements += length <= 60 ? little_endian((length - 1) << 2, 1)
                               : little_endian((59 + width) << 2, 1) + little_endian(length - 1, width);
      for (size_t i = 0; i < length; ++i) elements += static_cast<char>(random());
    }
  }
  return little_endian(size % 128 + 128, 1) + little_endian(size / 128 % 128 + 128, 1) + little_endian(size >> 14, 1) +
         elements;
}

TEST(Codec, SnappyIsExpandedOrRefusedAsByTheLibrary) {
  Random random(2);
  int sound = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string stream = random_snappy_stream(random, random() % (round % 10 < 2 ? 3000 : 200));
    if (round % 2 == 1 && stream.size() > 3) stream[3 + random() % (stream.size() - 3)] = static_cast<char>(random());
    std::string theirs;
    const bool is_sound = snappy::Uncompress(stream.data(), stream.size(), &theirs);
    sound += is_sound ? 1 : 0;
    // Unpadded, so that a sanitizer sees any byte too many.
    const std::vector<char> in(stream.begin(), stream.end());
    std::vector<char> ours(theirs.size());
    const auto expand = [&] { decompress(Codec::kSnappy, {in.data(), in.size()}, ours); };
    if (!is_sound) {
      ASSERT_THROW(expand(), Error) << round;
      continue;
    }
    expand();
    ASSERT_TRUE(std::ranges::equal(ours, theirs)) << round;
  }
  EXPECT_GT(sound, 1500);
  EXPECT_LT(sound, 2900);
}

TEST(Codec, ALazySnappyPageIsRightAsFarAsItIsFilled) {
  Random random(3);
  for (int round = 0; round < 40; ++round) {
    const SharedBytes stream = share(padded(random_snappy_stream(random, 12'000)));
    std::string theirs;
    ASSERT_TRUE(snappy::Uncompress(stream.view.data(), stream.view.size(), &theirs));
    const std::unique_ptr<LazyBytes> lazy = LazyBytes::make(Codec::kSnappy, stream, theirs.size());
    ASSERT_NE(lazy, nullptr);
    const std::string_view page = lazy->bytes().view;
    EXPECT_LT(lazy->fill(page, 1), page.size() / 2);
    for (size_t start = 0; start < page.size(); start += random() % 30'000) {
      const size_t wanted = random() % 5000;
      const size_t ready = lazy->fill(page.substr(start), wanted);
      ASSERT_GE(ready, std::min(wanted, page.size() - start));
      ASSERT_EQ(page.substr(0, start + ready), theirs.substr(0, start + ready)) << round;
    }
  }
}

TEST(Codec, ALazySnappyPageRefusesDamageEveryTime) {
  Random random(4);
  std::string stream = random_snappy_stream(random, 12'000);
  size_t size = 0;
  ASSERT_TRUE(snappy::GetUncompressedLength(stream.data(), stream.size(), &size));
  stream.pop_back();
  const std::unique_ptr<LazyBytes> lazy = LazyBytes::make(Codec::kSnappy, share(padded(stream)), size);
  EXPECT_THROW(lazy->fill(lazy->bytes().view, size), Error);
  EXPECT_THROW(lazy->fill(lazy->bytes().view, size), Error);
}

TEST(Codec, RefusesLzoAndUnknownCodecsByName) {
  EXPECT_EQ(refusal_of([] { decompressed(Codec::kLzo, "", 0); }), "the codec LZO is not supported");
  EXPECT_EQ(refusal_of([] { decompressed(Codec{42}, "x", 1); }), "the codec 42 is not supported");
}

TEST(PageChecksum, IsTheCrc32OfGzip) {
  EXPECT_EQ(page_checksum("123456789"), 0xCBF43926);
  EXPECT_EQ(page_checksum(""), 0);
}

}  // namespace
}  // namespace parquetfs::parquet::encoding_model
