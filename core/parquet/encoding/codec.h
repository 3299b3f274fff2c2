#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "core/base/memory.h"
#include "core/base/mutex.h"
#include "core/parquet/encoding/snappy_block.h"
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

/// A page that is decompressed only as far as it is read. Some damage shows only at the end of a stream, so it is for
/// pages whose checksum has been verified. Safe from any thread.
class LazyBytes {
 public:
  /// Null if decompress() would do as well.
  static std::unique_ptr<LazyBytes> make(Codec codec, const SharedBytes& compressed, size_t size);
  LazyBytes(SharedBytes elements, Buffer room);

  /// All of the page. Only what fill() has returned may be read.
  const SharedBytes& bytes() const { return bytes_; }
  /// Fills the first `wanted` bytes of a part of bytes(), or all of it if it is shorter. Returns how many are filled
  /// now; the kPadding that follow them are final too. Throws at damage.
  size_t fill(std::string_view part, size_t wanted) const;

 private:
  static constexpr size_t kStep = size_t{8} << 10;

  mutable Mutex mutex_;
  mutable std::shared_ptr<const Buffer> compressed_ GUARDED_BY(mutex_);
  mutable SnappyExpander expander_ GUARDED_BY(mutex_);
  mutable bool is_damaged_ GUARDED_BY(mutex_) = false;
  mutable std::atomic<size_t> ready_ = 0;
  const SharedBytes bytes_;
};

/// As LazyBytes::fill(), for bytes that may be whole already.
inline size_t filled(const LazyBytes* lazy, std::string_view part, size_t wanted) {
  return lazy != nullptr ? lazy->fill(part, wanted) : part.size();
}

/// The CRC-32 that a page header holds, of the page's bytes as they are stored.
uint32_t page_checksum(std::string_view page);

}  // namespace parquetfs::parquet
