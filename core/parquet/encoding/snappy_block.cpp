// Pages of numbers and short strings compress to elements of a few bytes each, and whether the next is a literal or a
// copy cannot be predicted. So the usual element is expanded with no branch on its kind or length, as one move of 16
// bytes whose excess the next element overwrites. The rare ones, and those near either end, go through expand_one().
//
// What then limits the speed is that each element's place depends on the tag before it. Vector code therefore parses
// every byte of a stretch as if an element began there, and the loop takes two elements with one dependent load.

#include "core/parquet/encoding/snappy_block.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/base/bytes.h"
#include "core/base/vector_target.h"

namespace parquetfs::parquet {
namespace {

/// The low two bits of an element's first byte. A copy is named by the bytes of its offset.
enum SnappyKind : uint8_t { kLiteral, kCopy1, kCopy2, kCopy4 };

/// A literal of more bytes has its length after the tag.
constexpr size_t kLongestInTag = 60;
constexpr size_t kMove = 16;
constexpr size_t kLongestCopy = 4 * kMove;

/// What a tag says, for the fast loop.
struct SnappyTag {
  uint16_t offset_mask = 0;  ///< Of the two bytes that follow.
  uint16_t offset_high = 0;
  uint16_t length = 0;
  uint16_t least_offset = 0;  ///< For the fast loop to take the element.
};

constexpr auto kSnappyTags = [] {
  constexpr uint16_t kNever = 1;  // Where the offset reads as 0.
  std::array<SnappyTag, 256> tags{};
  for (unsigned tag = 0; tag < tags.size(); ++tag) {
    const auto length = static_cast<uint16_t>((tag & 3) == kCopy1 ? 4 + (tag >> 2 & 7) : 1 + (tag >> 2));
    switch (tag & 3) {
      case kLiteral: tags[tag] = {0, 0, length, length <= kLongestInTag ? uint16_t{0} : kNever}; break;
      case kCopy1: tags[tag] = {0xFF, static_cast<uint16_t>(tag >> 5 << 8), length, length}; break;
      case kCopy2: tags[tag] = {0xFFFF, 0, length, std::min<uint16_t>(length, kMove)}; break;
      default: tags[tag] = {0, 0, length, kNever};
    }
  }
  return tags;
}();

/// Reads all before it writes any, so the two may overlap.
void move_block(char* to, const char* from) { store(to, load<std::array<char, kMove>>(from)); }

/// What follows the first move of the longest copy.
void move_rest(char* to, const char* from) {
#pragma GCC unroll 3
  for (size_t at = kMove; at < kLongestCopy; at += kMove) move_block(to + at, from + at);
}

/// What an element would be that began at each byte of a stretch of the input.
struct ParsedStretch {
  static constexpr size_t kMost = 1024;
  /// The tables are filled in blocks of this, and for one block past the stretch.
  static constexpr size_t kBlock = 32;
  /// The length of an element that is left to expand_one().
  static constexpr uint8_t kRare = 0xFF;

  std::array<uint8_t, kMost + kBlock> lengths;
  std::array<uint16_t, kMost + kBlock> offsets;  ///< 0 for a literal.
  std::array<uint8_t, kMost + kBlock> steps;     ///< To the next element.
  std::array<uint8_t, kMost> double_steps;       ///< To the one after that, unless the length is kMove or more.
};

}  // namespace
}  // namespace parquetfs::parquet

HWY_BEFORE_NAMESPACE();
namespace parquetfs::parquet {
namespace {

/// `size` is a multiple of kBlock. Reads a block and two bytes more.
void parse_stretch(const char* stretch, size_t size, ParsedStretch& out) {
  const hn::CappedTag<uint8_t, ParsedStretch::kBlock> bytes;
  constexpr size_t kLanes = hn::MaxLanes(bytes);
  const auto* in = reinterpret_cast<const uint8_t*>(stretch);
  const auto none = hn::Zero(bytes);
  const auto one = hn::Set(bytes, 1);
  for (size_t at = 0; at < size + ParsedStretch::kBlock; at += kLanes) {
    const auto tag = hn::LoadU(bytes, in + at);
    const auto kind = tag & hn::Set(bytes, 3);
    const auto is_literal = kind == none;
    const auto is_copy1 = kind == one;
    const auto upper = hn::ShiftRight<2>(tag);
    const auto length = hn::IfThenElse(is_copy1, (upper & hn::Set(bytes, 7)) + hn::Set(bytes, 4), upper + one);
    const auto low = hn::IfThenZeroElse(is_literal, hn::LoadU(bytes, in + at + 1));
    const auto high =
        hn::IfThenZeroElse(is_literal, hn::IfThenElse(is_copy1, hn::ShiftRight<5>(tag), hn::LoadU(bytes, in + at + 2)));
    const auto overlaps_move =
        hn::AndNot(is_literal, hn::And(high == none, low < hn::Min(length, hn::Set(bytes, kMove))));
    const auto is_long_literal = hn::And(is_literal, length > hn::Set(bytes, kLongestInTag));
    const auto is_rare = hn::Or(hn::Or(overlaps_move, is_long_literal), kind == hn::Set(bytes, kCopy4));
    hn::StoreU(length | hn::VecFromMask(bytes, is_rare), bytes, &out.lengths[at]);
    hn::StoreInterleaved2(low, high, bytes, reinterpret_cast<uint8_t*>(&out.offsets[at]));
    hn::StoreU(kind + one + hn::IfThenElseZero(is_literal, length), bytes, &out.steps[at]);
  }
  // A table lookup works within 16 bytes, and a short element ends in the same 16 or the next.
  const auto last_lane = hn::Set(bytes, kMove - 1);
  const auto lane = hn::Iota(bytes, 0) & last_lane;
  for (size_t at = 0; at < size; at += kLanes) {
    const auto steps = hn::LoadU(bytes, &out.steps[at]);
    const auto next = (lane + steps) & last_lane;
    const auto next_step = hn::IfThenElse(next == lane + steps, hn::TableLookupBytes(steps, next),
                                          hn::TableLookupBytes(hn::LoadU(bytes, &out.steps[at + kMove]), next));
    hn::StoreU(steps + next_step, bytes, &out.double_steps[at]);
  }
}

}  // namespace
}  // namespace parquetfs::parquet
HWY_AFTER_NAMESPACE();

namespace parquetfs::parquet {

SnappyExpander::SnappyExpander(std::string_view elements, std::span<char> out)
    : in_(elements),
      out_(out),
      // What shrank further consists of long copies, which gain nothing.
      parses_ahead_(vectors_supported() && out.size() / 6 < elements.size()) {}

bool SnappyExpander::expand_to(size_t size) {
  while (written_ < size) {
    if (parses_ahead_) expand_parsed(size);
    expand_usual(size);
    if (written_ < size && (read_ == in_.size() || !expand_one())) return false;
  }
  return true;
}

/// Stops near either end, and before damage.
void SnappyExpander::expand_parsed(size_t size) {
  constexpr size_t kBlock = ParsedStretch::kBlock;
  constexpr size_t kReach = 2 * kLongestCopy;
  if (out_.size() <= kReach) return;
  const size_t out_limit = std::min(size, out_.size() - kReach);
  char* const out = out_.data();
  ParsedStretch parsed;
  while (in_.size() - read_ >= kReach + kBlock && written_ < out_limit) {
    const size_t start = read_;
    const char* const in = in_.data() + start;
    const size_t stretch = std::min(ParsedStretch::kMost, (in_.size() - start - kReach) / kBlock * kBlock);
    parse_stretch(in, stretch, parsed);
    size_t written = written_;
    // Moves the first bytes of an element, unless its offset is too large, and tells whether they were all.
    const auto move_short = [&](size_t place) {
      const size_t offset = parsed.offsets[place];
      const size_t length = parsed.lengths[place];
      if (offset > written) [[unlikely]]
        return false;
      const char* literal = in + place + 1;
      const char* earlier = out + (written - offset);
      asm("" : "+r"(literal), "+r"(earlier));  // Or the compiler would choose between them with a branch.
      move_block(out + written, offset == 0 ? literal : earlier);
      if (length >= kMove) [[unlikely]]
        return false;
      written += length;
      return true;
    };
    size_t at = 0;
    while (at < stretch && written < out_limit) {
      if (move_short(at)) [[likely]] {
        const size_t second = at + parsed.steps[at];
        if (move_short(second)) [[likely]] {
          at += parsed.double_steps[at];
          continue;
        }
        at = second;
      }
      const size_t offset = parsed.offsets[at];
      if (parsed.lengths[at] != ParsedStretch::kRare && offset <= written) {
        move_rest(out + written, offset == 0 ? in + at + 1 : out + (written - offset));
        written += parsed.lengths[at];
        at += parsed.steps[at];
        continue;
      }
      read_ = start + at;
      written_ = written;
      if (!expand_one()) {
        read_ = start + at;
        written_ = written;
        return;
      }
      at = read_ - start;
      written = written_;
    }
    read_ = start + at;
    written_ = written;
  }
}

/// Stops near either end, and before a rare element.
void SnappyExpander::expand_usual(size_t size) {
  if (written_ >= size || in_.size() - read_ <= 2 * kLongestCopy || out_.size() - written_ <= kLongestCopy) return;
  const char* in = in_.data() + read_;
  const char* const in_limit = in_.data() + in_.size() - 2 * kLongestCopy;
  char* const out = out_.data();
  const size_t out_limit = std::min(size, out_.size() - kLongestCopy);
  size_t written = written_;
  size_t tag = static_cast<uint8_t>(*in);
  do {
    const SnappyTag& known = kSnappyTags[tag];
    const size_t offset = (load<uint16_t>(in + 1) & known.offset_mask) | known.offset_high;
    if (offset < known.least_offset || offset > written) [[unlikely]]
      break;

    // Both tags that could come next are loaded, which takes the choice out of the chain of loads.
    const size_t kind = tag & 3;
    const char* after_literal = in + 2 + (tag >> 2);
    const char* after_copy = in + 1 + kind;
    size_t literal_tag = static_cast<uint8_t>(*after_literal);
    size_t copy_tag = static_cast<uint8_t>(*after_copy);
    const char* literal = in + 1;
    const char* from = out + (written - offset);
    // Without this the compiler would move each load behind a branch.
    asm("" : "+r"(after_literal), "+r"(after_copy), "+r"(literal_tag), "+r"(copy_tag), "+r"(literal), "+r"(from));
    in = kind == kLiteral ? after_literal : after_copy;
    tag = kind == kLiteral ? literal_tag : copy_tag;
    from = kind == kLiteral ? literal : from;
    move_block(out + written, from);
    if (known.length > kMove) [[unlikely]]
      move_rest(out + written, from);
    written += known.length;
  } while (in < in_limit && written < out_limit);
  read_ = static_cast<size_t>(in - in_.data());
  written_ = written;
}

bool SnappyExpander::expand_one() {
  const auto tag = static_cast<uint8_t>(in_[read_++]);
  const size_t kind = tag & 3;
  size_t length = kSnappyTags[tag].length;
  if (kind != kLiteral) {
    size_t offset = 0;
    return take_number(kind == kCopy4 ? 4 : kind, offset) && copy(offset | kSnappyTags[tag].offset_high, length);
  }
  if (length > kLongestInTag) {
    if (!take_number(length - kLongestInTag, length)) return false;
    ++length;
  }
  // Whoever has only the front of a stream gets the front of its last literal.
  const size_t taken = std::min({length, in_.size() - read_, out_.size() - written_});
  std::copy_n(in_.data() + read_, taken, out_.data() + written_);
  read_ += taken;
  written_ += taken;
  return taken == length;
}

/// Takes a little-endian number of up to four bytes.
bool SnappyExpander::take_number(size_t bytes, size_t& number) {
  if (bytes > in_.size() - read_) return false;
  number = 0;
  for (size_t i = 0; i < bytes; ++i) number |= size_t{static_cast<uint8_t>(in_[read_++])} << 8 * i;
  return true;
}

/// A copy that is longer than its offset repeats itself.
bool SnappyExpander::copy(size_t offset, size_t length) {
  if (offset == 0 || offset > written_ || length > out_.size() - written_) return false;
  char* to = out_.data() + written_;
  const char* from = to - offset;
  const char* const end = to + length;
  written_ += length;
  if (out_.size() - written_ < kMove) {
    while (to < end) *to++ = *from++;
    return true;
  }
  // Each move doubles the stretch that is right, until whole moves fit in it.
  for (; to < end && static_cast<size_t>(to - from) < kMove; to += to - from) move_block(to, from);
  for (; to < end; to += kMove, from += kMove) move_block(to, from);
  return true;
}

}  // namespace parquetfs::parquet
