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
