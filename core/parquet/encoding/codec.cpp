#include "core/parquet/encoding/codec.h"

#include <brotli/decode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <snappy.h>
#include <zstd.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <new>
#include <optional>

#include "core/base/bytes.h"
#include "core/base/error.h"

namespace parquetfs::parquet {
namespace {

/// The size that the input expands to; nothing if it is damaged, or is only known not to fit.
using Expanded = std::optional<size_t>;
using Expander = Expanded (*)(std::string_view in, std::span<char> out);

/// A library's working memory, which each thread makes once.
template <auto kCreate, auto kDestroy>
auto* context_of_thread() {
  thread_local const std::unique_ptr<std::remove_pointer_t<decltype(kCreate())>, decltype(kDestroy)> context(kCreate(),
                                                                                                             kDestroy);
  if (context == nullptr) throw std::bad_alloc();
  return context.get();
}

Expanded expand_uncompressed(std::string_view in, std::span<char> out) {
  if (in.size() == out.size()) std::copy(in.begin(), in.end(), out.begin());
  return in.size();
}

/// What follows the length at the start of a Snappy stream. Nothing unless that length is `size`.
std::optional<std::string_view> snappy_elements(std::string_view in, size_t size) {
  if (size_t stated = 0; !snappy::GetUncompressedLength(in.data(), in.size(), &stated) || stated != size) {
    return std::nullopt;
  }
  const auto* last_of_length = std::ranges::find_if(in, [](char byte) { return static_cast<uint8_t>(byte) < 0x80; });
  return std::string_view(last_of_length + 1, in.end());
}

Expanded expand_snappy(std::string_view in, std::span<char> out) {
  if (const auto elements = snappy_elements(in, out.size())) {
    return SnappyExpander(*elements, out).finish() ? out.size() : Expanded();
  }
  size_t stated = 0;
  return snappy::GetUncompressedLength(in.data(), in.size(), &stated) ? stated : Expanded();
}

Expanded expand_zstd(std::string_view in, std::span<char> out) {
  auto* context = context_of_thread<ZSTD_createDCtx, ZSTD_freeDCtx>();
  const size_t size = ZSTD_decompressDCtx(context, out.data(), out.size(), in.data(), in.size());
  return ZSTD_isError(size) != 0 ? Expanded() : size;
}

/// A page may hold several members, and some writers wrap theirs as zlib does.
Expanded expand_gzip(std::string_view in, std::span<char> out) {
  auto* context = context_of_thread<libdeflate_alloc_decompressor, libdeflate_free_decompressor>();
  const auto expand_member = in.starts_with("\x1f\x8b") ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex;
  size_t size = 0;
  while (!in.empty()) {
    size_t consumed = 0;
    size_t produced = 0;
    if (expand_member(context, in.data(), in.size(), out.data() + size, out.size() - size, &consumed, &produced) !=
        LIBDEFLATE_SUCCESS) {
      return std::nullopt;
    }
    in.remove_prefix(consumed);
    size += produced;
  }
  return size;
}

Expanded expand_brotli(std::string_view in, std::span<char> out) {
  size_t size = out.size();
  const auto result = BrotliDecoderDecompress(in.size(), reinterpret_cast<const uint8_t*>(in.data()), &size,
                                              reinterpret_cast<uint8_t*>(out.data()));
  return result == BROTLI_DECODER_RESULT_SUCCESS ? size : Expanded();
}

Expanded expand_lz4_block(std::string_view in, std::span<char> out) {
  if (std::max(in.size(), out.size()) > std::numeric_limits<int>::max()) return std::nullopt;
  const int size =
      LZ4_decompress_safe(in.data(), out.data(), static_cast<int>(in.size()), static_cast<int>(out.size()));
  return size < 0 ? Expanded() : static_cast<size_t>(size);
}

std::optional<size_t> take_hadoop_length(std::string_view& in) {
  if (in.size() < sizeof(uint32_t)) return std::nullopt;
  const uint32_t length = __builtin_bswap32(load<uint32_t>(in.data()));
  in.remove_prefix(sizeof(uint32_t));
  return length;
}

/// Fills `frame` from the LZ4 blocks at the front of `in`, each of which follows its compressed length.
bool fill_hadoop_frame(std::string_view& in, std::span<char> frame) {
  while (!in.empty()) {
    const auto length = take_hadoop_length(in);
    if (!length || *length > in.size()) return false;
    const Expanded size = expand_lz4_block(in.substr(0, *length), frame);
    if (!size) return false;
    in.remove_prefix(*length);
    frame = frame.subspan(*size);
    if (frame.empty()) break;
  }
  return frame.empty();
}

/// Fills `out` from Hadoop's frames, each of which follows its uncompressed length.
bool fill_from_hadoop_frames(std::string_view in, std::span<char> out) {
  while (!in.empty()) {
    const auto length = take_hadoop_length(in);
    if (!length || *length > out.size() || !fill_hadoop_frame(in, out.first(*length))) return false;
    out = out.subspan(*length);
  }
  return out.empty();
}

/// Nothing in a file says which framing the deprecated codec has.
Expanded expand_lz4_of_either_framing(std::string_view in, std::span<char> out) {
  return fill_from_hadoop_frames(in, out) ? out.size() : expand_lz4_block(in, out);
}

Expander expander_for(Codec codec) {
  switch (codec) {
    case Codec::kUncompressed: return expand_uncompressed;
    case Codec::kSnappy: return expand_snappy;
    case Codec::kGzip: return expand_gzip;
    case Codec::kBrotli: return expand_brotli;
    case Codec::kLz4: return expand_lz4_of_either_framing;
    case Codec::kZstd: return expand_zstd;
    case Codec::kLz4Raw: return expand_lz4_block;
    default: unsupported("the codec {} is not supported", name_of(codec));
  }
}

[[noreturn]] void refuse_stream(Codec codec, size_t size) {
  corrupt("the {} data is damaged, or expands to more than {} bytes", name_of(codec), size);
}

Buffer expand_snappy_front(std::string_view in, size_t size, size_t wanted) {
  Buffer out(std::min(wanted, size));
  SnappyExpander expander(snappy_elements(in, size).value_or(""), {out.data(), out.size()});
  expander.expand_to(out.size());
  out.resize(expander.written());
  return out;
}

Buffer expand_zstd_front(std::string_view in, size_t wanted) {
  auto* context = context_of_thread<ZSTD_createDCtx, ZSTD_freeDCtx>();
  ZSTD_DCtx_reset(context, ZSTD_reset_session_only);
  Buffer out(wanted);
  ZSTD_inBuffer input{in.data(), in.size(), 0};
  ZSTD_outBuffer output{out.data(), out.size(), 0};
  out.resize(ZSTD_isError(ZSTD_decompressStream(context, &output, &input)) != 0 ? 0 : output.pos);
  return out;
}

}  // namespace

size_t compressed_front_size(Codec codec, size_t compressed_size, size_t size, size_t wanted) {
  if (codec != Codec::kSnappy && codec != Codec::kZstd) return 0;
  // zstd gives nothing of a block until it has all of it, and the start of any stream compresses worse than the rest.
  const size_t spare = codec == Codec::kZstd ? ZSTD_BLOCKSIZE_MAX : 512;
  const size_t share = (wanted + spare) * compressed_size / std::max<size_t>(size, 1);
  return std::min(compressed_size, share + share / 8 + spare / 4);
}

Buffer decompress_front(Codec codec, std::string_view front, size_t size, size_t wanted) {
  if (codec == Codec::kSnappy) return expand_snappy_front(front, size, wanted);
  return codec == Codec::kZstd ? expand_zstd_front(front, std::min(wanted, size)) : Buffer(0);
}

void decompress(Codec codec, std::string_view compressed, std::span<char> out) {
  const Expander expand = expander_for(codec);
  // Writers may store no values as no bytes, which is not a stream of any codec.
  const Expanded size = compressed.empty() ? 0 : expand(compressed, out);
  if (!size) refuse_stream(codec, out.size());
  if (*size != out.size()) {
    corrupt("the {} data holds {} bytes, but the page header says {}", name_of(codec), *size, out.size());
  }
}

std::unique_ptr<LazyBytes> LazyBytes::make(Codec codec, const SharedBytes& compressed, size_t size) {
  const auto elements = codec == Codec::kSnappy ? snappy_elements(compressed.view, size) : std::nullopt;
  if (!elements || size < 2 * kStep) return nullptr;
  return std::make_unique<LazyBytes>(SharedBytes{*elements, compressed.owner}, Buffer(size));
}

LazyBytes::LazyBytes(SharedBytes elements, Buffer room)
    : compressed_(std::move(elements.owner)),
      expander_(elements.view, {room.data(), room.size()}),
      bytes_(share(std::move(room))) {}

size_t LazyBytes::fill(std::string_view part, size_t wanted) const {
  const auto start = static_cast<size_t>(part.data() - bytes_.view.data());
  const size_t size = bytes_.view.size();
  const size_t end = start + std::min(wanted, part.size());
  if (ready_ < end) {
    const Lock lock(mutex_);
    if (ready_ < end) {
      const bool finishes = end + 2 * kStep >= size;
      is_damaged_ = is_damaged_ || !(finishes ? expander_.finish() : expander_.expand_to(end + kStep));
      if (is_damaged_) refuse_stream(Codec::kSnappy, size);
      if (finishes) compressed_.reset();
      // Readers load past what they use, and must not meet the bytes that are being written.
      ready_ = finishes ? size : expander_.written() - kPadding;
    }
  }
  return std::min(ready_ - start, part.size());
}

uint32_t page_checksum(std::string_view page) { return libdeflate_crc32(0, page.data(), page.size()); }

}  // namespace parquetfs::parquet
