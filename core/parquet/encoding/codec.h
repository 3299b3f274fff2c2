#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/base/memory.h"
#include "core/parquet/meta/format.h"

namespace parquetfs::parquet {

/// About how much of the input decompress_front() needs for the first `wanted` of `size` bytes; 0 for a codec that
/// cannot stop early.
size_t compressed_front_size(Codec codec, size_t compressed_size, size_t size, size_t wanted);

/// Expands the start of a stream of `size` bytes, until `front` ends or about `wanted` bytes are there. Damage only
/// makes them fewer.
Buffer decompress_front(Codec codec, std::string_view front, size_t size, size_t wanted);

/// Fills exactly `out`, or throws. LZO and unknown codecs are refused by name. Both ranges lie in padded memory.
void decompress(Codec codec, std::string_view compressed, std::span<char> out);

/// The CRC-32 that a page header holds, of the page's bytes as they are stored.
uint32_t page_checksum(std::string_view page);

}  // namespace parquetfs::parquet
