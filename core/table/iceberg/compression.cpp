#include "core/table/iceberg/compression.h"

#include <libdeflate.h>
#include <snappy.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>

#include "core/base/bytes.h"
#include "core/base/error.h"

namespace parquetfs::table::iceberg {
namespace {

[[noreturn]] void refuse_damaged(std::string_view codec) { corrupt("its {} data is damaged", codec); }
[[noreturn]] void refuse_too_large() { past_limit("it expands past the limit of {} MiB", kMaxMetadataBytes >> 20); }

/// Offers ever more room until `expand` says that it was enough, having cut it to what it used.
template <typename Expand>
std::string with_enough_room(size_t stored_size, size_t limit, Expand expand) {
  for (size_t room = 4 * stored_size + 1024;; room *= 4) {
    std::string out(std::min(room, limit), '\0');
    if (expand(out)) return out;
    if (room >= limit) refuse_too_large();
  }
}

std::string inflate(std::string_view in, size_t limit, std::string_view codec,
                    decltype(&libdeflate_deflate_decompress) expand) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> context(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!context) throw std::bad_alloc();
  return with_enough_room(in.size(), limit, [&](std::string& out) {
    size_t size = 0;
    const libdeflate_result result = expand(context.get(), in.data(), in.size(), out.data(), out.size(), &size);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return false;
    if (result != LIBDEFLATE_SUCCESS) refuse_damaged(codec);
    out.resize(size);
    return true;
  });
}

std::string expand_zstandard(std::string_view in, size_t limit) {
  return with_enough_room(in.size(), limit, [&](std::string& out) {
    const size_t size = ZSTD_decompress(out.data(), out.size(), in.data(), in.size());
    if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) return false;
    if (ZSTD_isError(size) != 0) refuse_damaged("zstandard");
    out.resize(size);
    return true;
  });
}

/// Avro follows the stream with the big-endian CRC-32 of what it expands to.
std::string expand_snappy(std::string_view in, size_t limit) {
  if (in.size() < sizeof(uint32_t)) refuse_damaged("snappy");
  const size_t stored_size = in.size() - sizeof(uint32_t);
  size_t size = 0;
  if (!snappy::IsValidCompressedBuffer(in.data(), stored_size) ||
      !snappy::GetUncompressedLength(in.data(), stored_size, &size)) {
    refuse_damaged("snappy");
  }
  if (size > limit) refuse_too_large();
  std::string out;
  if (!snappy::Uncompress(in.data(), stored_size, &out) ||
      libdeflate_crc32(0, out.data(), out.size()) != __builtin_bswap32(load<uint32_t>(in.data() + stored_size))) {
    refuse_damaged("snappy");
  }
  return out;
}

}  // namespace

std::string expand_if_gzip(std::string bytes) {
  if (!bytes.starts_with("\x1f\x8b")) return bytes;
  return inflate(bytes, kMaxMetadataBytes, "gzip", libdeflate_gzip_decompress);
}

std::string expand_avro_block(std::string_view codec, std::string_view block, size_t limit) {
  if (codec == "null") return std::string(block);
  if (codec == "deflate") return inflate(block, limit, codec, libdeflate_deflate_decompress);
  if (codec == "snappy") return expand_snappy(block, limit);
  // Some versions of pyiceberg write the table property's spelling.
  if (codec == "zstandard" || codec == "zstd") return expand_zstandard(block, limit);
  unsupported("the Avro codec '{}' is not supported", codec);
}

}  // namespace parquetfs::table::iceberg
