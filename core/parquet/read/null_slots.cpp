#include "core/parquet/read/null_slots.h"

#include <cstring>

#include "core/base/vector_target.h"

namespace parquetfs::parquet {
namespace {

/// How a vector of words is filled, for one pattern of valid slots.
template <size_t kLanes>
struct SlotPattern {
  std::array<int32_t, kLanes> sources{};  ///< The lane that each takes its word from, or -1 in a null slot.
};

template <size_t kLanes, size_t kWords>
constexpr auto kSlotPatterns = [] {
  std::array<SlotPattern<kLanes>, size_t{1} << kLanes / kWords> patterns{};
  for (size_t bits = 0; bits < patterns.size(); ++bits) {
    int32_t taken = 0;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      patterns[bits].sources[lane] = (bits >> lane / kWords & 1) != 0 ? taken++ : -1;
    }
  }
  return patterns;
}();

}  // namespace
}  // namespace parquetfs::parquet

HWY_BEFORE_NAMESPACE();
namespace parquetfs::parquet {
namespace {

template <size_t kWords>
void spread_vectors(int32_t* words, const uint8_t* valid, size_t& slots, size_t& present, const void* filler) {
  const hn::CappedTag<int32_t, 8> tag;
  constexpr size_t kLanes = hn::MaxLanes(tag);
  constexpr size_t kSlots = kLanes / kWords;
  std::array<int32_t, kLanes> filler_words{};
  for (size_t slot = 0; slot < kSlots; ++slot) std::memcpy(&filler_words[slot * kWords], filler, kWords * 4);
  const auto fillers = hn::LoadU(tag, filler_words.data());
  size_t slot = slots;
  size_t left = present;
  while (slot >= kSlots && slot > left) {
    slot -= kSlots;
    uint64_t flags = 0;
    std::memcpy(&flags, valid + slot, kSlots);
    // These products gather the flags, and their sum, in the top byte.
    left -= flags * 0x0101010101010101 >> 56;
    const auto sources = hn::LoadU(tag, kSlotPatterns<kLanes, kWords>[flags * 0x0102040810204080 >> 56].sources.data());
    const auto is_null = sources < hn::Zero(tag);
    const auto lanes = hn::IndicesFromVec(tag, hn::IfThenZeroElse(is_null, sources));
    const auto spread = hn::TableLookupLanes(hn::LoadU(tag, words + left * kWords), lanes);
    hn::StoreU(hn::IfThenElse(is_null, fillers, spread), tag, words + slot * kWords);
  }
  slots = slot;
  present = left;
}

}  // namespace
}  // namespace parquetfs::parquet
HWY_AFTER_NAMESPACE();

namespace parquetfs::parquet {

template <size_t kWords>
void spread_words(void* values, const uint8_t* valid, size_t& slots, size_t& present, const void* filler) {
  spread_vectors<kWords>(static_cast<int32_t*>(values), valid, slots, present, filler);
}

template void spread_words<1>(void*, const uint8_t*, size_t&, size_t&, const void*);
template void spread_words<2>(void*, const uint8_t*, size_t&, size_t&, const void*);
template void spread_words<4>(void*, const uint8_t*, size_t&, size_t&, const void*);

}  // namespace parquetfs::parquet
