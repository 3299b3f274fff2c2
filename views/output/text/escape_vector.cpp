#include "core/base/vector_target.h"
#include "views/output/text/escape.h"

HWY_BEFORE_NAMESPACE();
// Only what is compiled for the same instruction set can inline the scanner.
#include "views/output/text/escaper.h"

namespace parquetfs::views::format {
namespace {

template <size_t kBytes>
class VectorScanner {
 public:
  static constexpr size_t kBlock = kBytes;

  template <Special kSet>
  static uint64_t find(const char* block, size_t size) {
    uint64_t found = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < kBlock; at += kLanes) found |= bits_of(members<kSet>(load_bytes(block + at))) << at;
    return size < kBlock ? found & ((uint64_t{1} << size) - 1) : found;
  }

  static void copy(char* out, const char* block) {
#pragma GCC unroll 4
    for (size_t at = 0; at < kBlock; at += kLanes) {
      hn::StoreU(load_bytes(block + at), Bytes(), reinterpret_cast<uint8_t*>(out + at));
    }
  }

  /// Text is UTF-8 when continuation bytes stand just where lead bytes call for them, and no lead is forbidden.
  [[gnu::noinline]] static bool is_utf8(std::string_view text) {
    uint64_t called_for = 0;
    for (size_t at = 0; at < text.size(); at += kLanes) {
      const Vector bytes =
          hn::IfThenElseZero(hn::FirstN(Bytes(), std::min(text.size() - at, kLanes)), load_bytes(&text[at]));
      const uint64_t past_ascii = bits_of(above(bytes, 0x7F));
      if ((past_ascii | called_for) == 0) continue;
      const uint64_t leads = bits_of(above(bytes, 0xBF));
      const uint64_t continuations = past_ascii & ~leads;
      called_for |= leads << 1 | bits_of(above(bytes, 0xDF)) << 2 | bits_of(above(bytes, 0xEF)) << 3;
      const uint64_t misplaced = (called_for ^ continuations) & ((uint64_t{1} << kLanes) - 1);
      if ((misplaced | bits_of(forbidden(bytes, load_bytes(&text[at] + 1)))) != 0) return false;
      called_for >>= kLanes;
    }
    return called_for == 0;
  }

 private:
  using Bytes = hn::CappedTag<uint8_t, 32>;
  using Vector = hn::Vec<Bytes>;
  using Mask = hn::Mask<Bytes>;
  static constexpr size_t kLanes = hn::MaxLanes(Bytes());

  static Vector load_bytes(const char* from) { return hn::LoadU(Bytes(), reinterpret_cast<const uint8_t*>(from)); }
  static Mask equal(Vector bytes, uint8_t byte) { return hn::Eq(bytes, hn::Set(Bytes(), byte)); }
  static Mask above(Vector bytes, uint8_t byte) { return hn::Gt(bytes, hn::Set(Bytes(), byte)); }

  static uint64_t bits_of(Mask mask) {
    uint8_t bits[8] = {};
    hn::StoreMaskBits(Bytes(), mask, bits);
    return load<uint32_t>(bits);
  }

  static Mask forbidden(Vector leads, Vector seconds) {
    const Mask from_90 = above(seconds, 0x8F);
    const Mask from_a0 = above(seconds, 0x9F);
    const Mask never = hn::Or(above(leads, 0xF4), hn::Or(equal(leads, 0xC0), equal(leads, 0xC1)));
    const Mask too_low = hn::Or(hn::AndNot(from_a0, equal(leads, 0xE0)), hn::AndNot(from_90, equal(leads, 0xF0)));
    const Mask too_high = hn::Or(hn::And(from_a0, equal(leads, 0xED)), hn::And(from_90, equal(leads, 0xF4)));
    return hn::Or(never, hn::Or(too_low, too_high));
  }

  /// Looks each byte up by its low four bits, in a table of the set's first member with those bits.
  template <Special kSet>
  static Mask in_table(Vector bytes) {
    alignas(16) static constexpr auto kTable = [] {
      std::array<uint8_t, 16> table{1};
      for (uint8_t byte = 0x7F; byte > 0; --byte) {
        if (is_special(kSet, byte)) table[byte % 16] = byte;
      }
      return table;
    }();
    const Vector low_bits = hn::And(bytes, hn::Set(Bytes(), 0x0F));
    return hn::Eq(bytes, hn::TableLookupBytes(hn::LoadDup128(Bytes(), kTable.data()), low_bits));
  }

  template <Special kSet>
  static Mask members(Vector bytes) {
    if constexpr (kSet == Special::kCsv) {
      return hn::Or(in_table<kSet>(bytes), equal(bytes, '|'));
    } else if constexpr (kSet == Special::kQuote || kSet == Special::kTsv) {
      return in_table<kSet>(bytes);
    } else {
      const hn::RebindToSigned<Bytes> with_sign;
      const Mask low = kSet == Special::kJson
                           ? hn::Lt(bytes, hn::Set(Bytes(), ' '))
                           : hn::RebindMask(Bytes(), hn::Lt(hn::BitCast(with_sign, bytes), hn::Set(with_sign, ' ')));
      return hn::Or(low, hn::Or(equal(bytes, '"'), equal(bytes, '\\')));
    }
  }
};

}  // namespace

EscapeKernels vector_escape_kernels(Escaping escaping) {
  return escape_kernels_of<VectorScanner<32>, VectorScanner<64>>(escaping);
}

}  // namespace parquetfs::views::format
HWY_AFTER_NAMESPACE();
