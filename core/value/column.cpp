#include "core/value/column.h"

#include <array>
#include <cstring>
#include <numeric>

#include "core/base/error.h"

namespace parquetfs::inline value {
namespace {

bool has_offsets(const Type& type) { return type.kind == Kind::kList || type.kind == Kind::kMap; }

/// Calls `use` with the harmless value of the type that holds `storage`.
template <typename Use>
void with_blank(Storage storage, Use use) {
  switch (storage) {
    case Storage::kInt128: return use(Int128{0});
    case Storage::kDouble: return use(0.0);
    case Storage::kBytes: return use(empty_text());
    default: return use(int64_t{0});
  }
}

template <typename T>
T* extend_values(Column& column, size_t count) {
  return reinterpret_cast<T*>(column.values.extend(count * sizeof(T)));
}

void append_nulls(Column& column, size_t count) {
  if (count > 0 && column.valid.empty()) column.valid.assign(column.size, 1);
  std::fill_n(column.valid.extend(count), count, 0);
  column.size += count;
  if (has_offsets(*column.type)) {
    if (column.offsets.empty()) column.offsets.push_back(0);
    const uint32_t end = column.offsets[column.offsets.size() - 1];
    std::fill_n(column.offsets.extend(count), count, end);
  } else if (column.type->is_nested()) {
    for (Column& child : column.children) append_nulls(child, count);
  } else {
    with_blank(column.type->storage(),
               [&]<typename T>(T blank) { std::fill_n(extend_values<T>(column, count), count, blank); });
  }
}

std::shared_ptr<const Dictionary> dictionary_of_one(const Type& type, const Value& value) {
  auto dictionary = std::make_shared<Dictionary>();
  dictionary->uses = UINT32_MAX;  // Work on the one entry always pays.
  Column& entries = dictionary->entries;
  entries.reset(type);
  append_value(entries, value);
  append_blank_entry(entries);
  return dictionary;
}

template <typename T>
void gather(const T* __restrict from, std::span<const uint32_t> slots, T* __restrict out) {
#pragma GCC unroll 4
  for (const uint32_t slot : slots) *out++ = from[slot];
}

/// Slots to take, and whether any of them is kNoSlot.
struct Picks {
  std::span<const uint32_t> slots;
  bool has_gaps = false;

  template <typename T>
  void copy(const T* from, T gap, T* out) const {
    if (!has_gaps) return gather(from, slots, out);
    for (const uint32_t slot : slots) *out++ = slot == kNoSlot ? gap : from[slot];
  }
};

void take_validity(const Column& from, Picks picks, Column& out) {
  if (from.valid.empty() && !picks.has_gaps) return;
  out.valid.resize(out.size);
  if (from.valid.empty()) {
    std::ranges::transform(picks.slots, out.valid.data(), [](uint32_t slot) { return slot != kNoSlot; });
    return;
  }
  picks.copy(from.valid.data(), uint8_t{0}, out.valid.data());
  if (std::memchr(out.valid.data(), 0, out.size) == nullptr) out.valid.clear();
}

/// Fills in the offsets of `out`, and returns the children's slots that they count.
Array<uint32_t> take_offsets(const Column& from, std::span<const uint32_t> slots, Column& out) {
  Array<uint32_t> elements;
  out.offsets.assign(1, 0);
  for (const uint32_t slot : slots) {
    if (slot != kNoSlot) {
      const size_t count = from.offsets[slot + 1] - from.offsets[slot];
      if (elements.size() + count >= kNoSlot) past_limit("the lists of one batch hold too many elements");
      uint32_t* added = elements.extend(count);
      std::iota(added, added + count, from.offsets[slot]);
    }
    out.offsets.push_back(static_cast<uint32_t>(elements.size()));
  }
  return elements;
}

/// `out` is freshly reset.
void take_picks(const Column& from, Picks picks, Column& out) {
  out.type = from.type;
  out.size = picks.slots.size();
  take_validity(from, picks, out);
  if (from.type->is_nested()) {
    Array<uint32_t> elements;
    if (has_offsets(*from.type)) {
      elements = take_offsets(from, picks.slots, out);
      picks = {{elements.data(), elements.size()}};
    }
    for (size_t i = 0; i < from.children.size(); ++i) take_picks(from.children[i], picks, out.children[i]);
  } else if (from.dictionary) {
    out.dictionary = from.dictionary;
    picks.copy(from.indices.data(), static_cast<uint32_t>(from.dictionary->entries.size), out.indices.extend(out.size));
  } else {
    with_blank(from.type->storage(),
               [&]<typename T>(T blank) { picks.copy(from.data<T>(), blank, extend_values<T>(out, out.size)); });
  }
}

/// A branch-free pass, so that it runs on vectors.
bool has_gaps(std::span<const uint32_t> slots) {
  constexpr size_t kBlock = 16;
  const size_t whole = slots.size() / kBlock * kBlock;
  uint32_t found = 0;
  for (size_t i = 0; i < whole; ++i) found |= slots[i] == kNoSlot ? 1 : 0;
  return found != 0 || std::ranges::count(slots.subspan(whole), kNoSlot) > 0;
}

}  // namespace

std::string_view empty_text() {
  static constexpr std::array<char, kPadding> kZeros{};
  return {kZeros.data(), 0};
}

void Column::reset(const Type& new_type) {
  type = &new_type;
  size = 0;
  valid.clear();
  values.clear();
  dictionary.reset();
  indices.clear();
  offsets.clear();
  arena.clear();
  keep.clear();
  children.resize(new_type.children.size());
  for (size_t i = 0; i < children.size(); ++i) children[i].reset(new_type.children[i].type);
}

void Column::flatten() {
  if (!dictionary) return;
  values.clear();
  with_blank(type->storage(), [&]<typename T>(T) {
    gather(dictionary->entries.data<T>(), {indices.data(), size}, extend_values<T>(*this, size));
  });
  if (type->storage() == Storage::kBytes) keep.push_back(dictionary);
  dictionary.reset();
  indices.clear();
}

Value value_at(const Column& column, size_t slot) {
  if (column.is_null(slot)) return {};
  switch (column.type->storage()) {
    case Storage::kInt128: return column.at<Int128>(slot);
    case Storage::kDouble: return column.at<double>(slot);
    case Storage::kBytes: return std::string(column.at<std::string_view>(slot));
    default: break;
  }
  const auto bits = column.at<int64_t>(slot);
  return column.type->is_uint64() ? Int128{static_cast<uint64_t>(bits)} : Int128{bits};
}

void append_value(Column& column, const Value& value) {
  if (is_null(value)) return append_nulls(column, 1);
  if (!column.valid.empty()) column.valid.push_back(1);
  ++column.size;
  switch (column.type->storage()) {
    case Storage::kInt128: *extend_values<Int128>(column, 1) = std::get<Int128>(value); break;
    case Storage::kDouble: *extend_values<double>(column, 1) = std::get<double>(value); break;
    case Storage::kBytes:
      *extend_values<std::string_view>(column, 1) = column.arena.copy(std::get<std::string>(value));
      break;
    default: *extend_values<int64_t>(column, 1) = static_cast<int64_t>(std::get<Int128>(value));
  }
}

void append_blank_entry(Column& entries) {
  with_blank(entries.type->storage(), [&]<typename T>(T blank) { *extend_values<T>(entries, 1) = blank; });
}

void fill_column(const Type& type, const Value& value, size_t count, Column& out) {
  out.reset(type);
  if (is_null(value)) return append_nulls(out, count);
  out.size = count;
  out.dictionary = dictionary_of_one(type, value);
  out.indices.assign(count, 0);
}

void take(const Column& from, std::span<const uint32_t> slots, Column& out) {
  out.reset(*from.type);
  take_picks(from, {slots, has_gaps(slots)}, out);
}

}  // namespace parquetfs::inline value
