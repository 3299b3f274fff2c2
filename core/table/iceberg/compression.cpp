#include "core/table/iceberg/compression.h"

#include <libdeflate.h>
#include <snappy.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>

#include "core/base/bytes.h"
#include "core/base/error.h"

namespace parquetfs::table::iceberg {
namespace {

[[noreturn]] void refuse_damaged(std::string_view codec) { corrupt("its {} data is damaged", codec); }
[[noreturn]] void refuse_too_large() { past_limit("it expands past the limit of {} MiB", kMaxMetadataBytes >> 20); }

/// Offers ever more room until `expand` gives the size that it used. Room that is not written to takes no memory.
template <typename Expand>
std::string_view with_enough_room(size_t stored_size, size_t limit, Buffer& room, Expand expand) {
  for (size_t size = std::max(4 * stored_size + 1024, room.capacity());; size *= 4) {
    if (size > room.capacity()) room = {};
    room.resize(std::min(size, limit));
    if (const std::optional<size_t> used = expand()) return {room.data(), *used};
    if (size >= limit) refuse_too_large();
  }
}

template <typename Context, typename Free>
std::shared_ptr<Context> owned(Context* context, Free free) {
  if (context == nullptr) throw std::bad_alloc();
  return {context, free};
}

std::shared_ptr<libdeflate_decompressor> new_inflater() {
  return owned(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
}

std::string_view inflate(libdeflate_decompressor& context, std::string_view in, size_t limit, Buffer& room,
                         std::string_view codec, decltype(&libdeflate_deflate_decompress) expand) {
  return with_enough_room(in.size(), limit, room, [&]() -> std::optional<size_t> {
    size_t size = 0;
    const libdeflate_result result = expand(&context, in.data(), in.size(), room.data(), room.size(), &size);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return std::nullopt;
    if (result != LIBDEFLATE_SUCCESS) refuse_damaged(codec);
    return size;
  });
}

std::string_view expand_zstandard(ZSTD_DCtx& context, std::string_view in, size_t limit, Buffer& room) {
  return with_enough_room(in.size(), limit, room, [&]() -> std::optional<size_t> {
    const size_t size = ZSTD_decompressDCtx(&context, room.data(), room.size(), in.data(), in.size());
    if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) return std::nullopt;
    if (ZSTD_isError(size) != 0) refuse_damaged("zstandard");
    return size;
  });
}

/// Avro follows the stream with the big-endian CRC-32 of what it expands to.
std::string_view expand_snappy(std::string_view in, size_t limit, Buffer& room) {
  if (in.size() < sizeof(uint32_t)) refuse_damaged("snappy");
  const size_t stored_size = in.size() - sizeof(uint32_t);
  size_t size = 0;
  if (!snappy::IsValidCompressedBuffer(in.data(), stored_size) ||
      !snappy::GetUncompressedLength(in.data(), stored_size, &size)) {
    refuse_damaged("snappy");
  }
  if (size > limit) refuse_too_large();
  room.clear();
  room.resize(size);
  if (!snappy::RawUncompress(in.data(), stored_size, room.data()) ||
      libdeflate_crc32(0, room.data(), size) != __builtin_bswap32(load<uint32_t>(in.data() + stored_size))) {
    refuse_damaged("snappy");
  }
  return view_of(room);
}

}  // namespace

std::string expand_if_gzip(std::string bytes) {
  if (!bytes.starts_with("\x1f\x8b")) return bytes;
  // The last four bytes give the size, which spares expanding a gigabyte to learn it. A file that was cut may end with
  // any number, but deflate has a best ratio.
  constexpr size_t kBestRatio = 1032;
  if (bytes.size() > kMaxMetadataBytes / kBestRatio &&
      load<uint32_t>(&bytes[bytes.size() - sizeof(uint32_t)]) > kMaxMetadataBytes) {
    past_limit("it expands past the limit of {} MiB, or its gzip data is cut short", kMaxMetadataBytes >> 20);
  }
  Buffer room;
  return std::string(inflate(*new_inflater(), bytes, kMaxMetadataBytes, room, "gzip", libdeflate_gzip_decompress));
}

std::string_view BlockExpander::expand(std::string_view codec, std::string_view block, size_t limit) {
  if (codec == "null") return block;
  if (codec == "snappy") return expand_snappy(block, limit, room_);
  if (codec == "deflate") {
    if (!inflater_) inflater_ = new_inflater();
    return inflate(*inflater_, block, limit, room_, codec, libdeflate_deflate_decompress);
  }
  // Some versions of pyiceberg write the table property's spelling.
  if (codec != "zstandard" && codec != "zstd") unsupported("the Avro codec '{}' is not supported", codec);
  if (!zstandard_) zstandard_ = owned(ZSTD_createDCtx(), ZSTD_freeDCtx);
  return expand_zstandard(*zstandard_, block, limit, room_);
}

}  // namespace parquetfs::table::iceberg
