#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/base/vector_support.h"

namespace parquetfs::parquet {

/// The vector kernel of spread_over_slots(), for values of `kWords` times four bytes: 1, 2 or 4. It works from the last
/// slot down, and leaves `slots` and `present` at what is still to do. Only when vectors_supported().
template <size_t kWords>
void spread_words(void* values, const uint8_t* valid, size_t& slots, size_t& present, const void* filler);

/// Moves the `present` values at the front of a padded array out to the slots that are valid.
template <typename T>
void spread_over_slots(T* values, const uint8_t* valid, size_t slots, size_t present, T filler) {
  if (present < slots && vectors_supported()) spread_words<sizeof(T) / 4>(values, valid, slots, present, &filler);
  for (size_t slot = slots; slot > present;) {
    --slot;
    present -= valid[slot];
    // Indexing, where a condition would become a branch that scattered nulls defeat.
    const std::array<T, 2> choices{filler, values[present]};
    values[slot] = choices[valid[slot]];
  }
}

}  // namespace parquetfs::parquet
