#include "core/value/packed_column.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/error.h"

namespace parquetfs::inline value {
namespace {

template <typename T>
void pack_array(const Array<T>& array, Buffer& out) {
  const auto size = static_cast<uint64_t>(array.size());
  char* to = out.extend(sizeof size + size * sizeof(T));
  store(to, size);
  if (size > 0) std::memcpy(to + sizeof size, array.data(), size * sizeof(T));
}

template <typename T>
void unpack_array(const char*& cursor, Array<T>& array) {
  const auto size = load<uint64_t>(cursor);
  cursor += sizeof size;
  if (size == 0) return array.clear();
  array.resize(size);
  std::memcpy(array.data(), cursor, size * sizeof(T));
  cursor += size * sizeof(T);
}

void pack_texts(std::span<const std::string_view> texts, size_t most_bytes, Buffer& out) {
  size_t total = 0;
  for (const std::string_view text : texts) total += text.size();
  if (out.size() + total > most_bytes) past_limit("its text is far longer than its pages");
  char* sizes = out.extend(texts.size() * sizeof(uint32_t) + total);
  char* bytes = sizes + texts.size() * sizeof(uint32_t);
  for (const std::string_view text : texts) {
    store(std::exchange(sizes, sizes + sizeof(uint32_t)), static_cast<uint32_t>(text.size()));
    bytes = std::ranges::copy(text, bytes).out;
  }
}

}  // namespace

void pack_column(Column& column, size_t most_bytes, Buffer& out) {
  store(out.extend(sizeof(uint32_t)), static_cast<uint32_t>(column.size));
  pack_array(column.valid, out);
  if (column.type->is_nested()) {
    pack_array(column.offsets, out);
    for (Column& child : column.children) pack_column(child, most_bytes, out);
    return;
  }
  column.flatten();
  const Storage storage = column.type->storage();
  if (storage == Storage::kBytes) return pack_texts({column.data<std::string_view>(), column.size}, most_bytes, out);
  out.append({column.values.data(), column.size * width_of(storage)});
}

bool unpack_column(const char*& cursor, Column& out) {
  out.size = load<uint32_t>(std::exchange(cursor, cursor + sizeof(uint32_t)));
  unpack_array(cursor, out.valid);
  if (out.type->is_nested()) {
    unpack_array(cursor, out.offsets);
    bool has_text = false;
    for (Column& child : out.children) has_text |= unpack_column(cursor, child);
    return has_text;
  }
  const Storage storage = out.type->storage();
  out.values.resize(out.size * width_of(storage));
  if (storage != Storage::kBytes) {
    std::memcpy(out.values.data(), std::exchange(cursor, cursor + out.values.size()), out.values.size());
    return false;
  }
  const char* sizes = std::exchange(cursor, cursor + out.size * sizeof(uint32_t));
  for (size_t i = 0; i < out.size; ++i) {
    const auto size = load<uint32_t>(sizes + i * sizeof(uint32_t));
    out.data<std::string_view>()[i] = {std::exchange(cursor, cursor + size), size};
  }
  return true;
}

}  // namespace parquetfs::inline value
