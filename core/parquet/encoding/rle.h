#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/base/memory.h"

namespace parquetfs::parquet {

/// Unpacks `count` values, from the one numbered `first`, out of `width`-bit values packed lowest bit first.
/// T is uint8_t, uint32_t or uint64_t, and has at least `width` bits. Works in whole groups of eight values, so both
/// `packed` and `out` must be padded.
template <typename T>
void unpack_bits(const char* packed, size_t width, size_t first, size_t count, T* out);

inline size_t packed_size(size_t count, size_t width) { return (count * width + 7) / 8; }

/// The hybrid of runs and bit-packed groups that holds levels, dictionary indices and booleans.
/// The data, with no length or width in front, lies in padded memory. Asking for more than it holds throws.
class RleDecoder {
 public:
  RleDecoder() = default;
  /// Throws unless `bit_width` is 0 to 32. A width of 0 gives zeros without end, whatever the data.
  RleDecoder(std::string_view data, int bit_width);

  /// `out` is padded: junk may be written past `count`. Throws if a value is not below `limit`.
  void read(size_t count, uint32_t* out, uint64_t limit);
  void read(size_t count, uint8_t* out, uint32_t limit);
  void skip(size_t count);
  /// Skips `count` values and returns true if they all lie in one run of `value`; otherwise consumes none.
  bool skip_run_of(uint32_t value, size_t count);
  /// Whether the data ends with the current run, and that has whole groups.
  bool is_used_up() const { return data_.empty() && (packed_ == nullptr || (position_ + left_) % 8 == 0); }

 private:
  template <typename T>
  void read_as(size_t count, T* out, uint64_t limit);
  /// Between runs of width 1: reads whole ones, up to `count` values, and returns how many values that was.
  size_t read_short_runs_of_bits(size_t count, uint8_t* out);
  void start_run();

  std::string_view data_;  ///< What follows the current run.
  size_t width_ = 0;
  size_t left_ = 0;               ///< Values in the current run that are not consumed.
  const char* packed_ = nullptr;  ///< The current run's bits, or null if it repeats `repeated_`.
  size_t position_ = 0;           ///< The number of the next value in `packed_`.
  uint32_t repeated_ = 0;
};

/// Adds levels as a data page holds them: their length in bytes, then runs and bit-packed groups. Adds nothing if the
/// greatest level is 0.
void append_levels(const Array<uint8_t>& levels, uint8_t greatest, Buffer& out);

/// Adds the bit width that a dictionary of `entries` needs, then runs and bit-packed groups.
void append_dictionary_ids(const Array<uint32_t>& ids, size_t entries, Buffer& out);

/// At least 1: some readers fail on a width of 0.
unsigned dictionary_id_bits(size_t entries);

}  // namespace parquetfs::parquet
