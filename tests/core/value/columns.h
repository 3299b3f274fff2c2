#pragma once

#include <string>
#include <vector>

#include "core/value/column.h"
#include "core/value/parse/parse.h"
#include "core/value/print/print.h"

// Small columns for tests, written as text with "null" for null.

namespace parquetfs::inline value {

using Texts = std::vector<std::string>;

inline Value value_of(const Type& type, const std::string& text) {
  return text == "null" ? Value() : parse_value(type, text).value();
}

inline Column column_of(const Type& type, const Texts& texts) {
  Column column;
  column.reset(type);
  for (const std::string& text : texts) append_value(column, value_of(type, text));
  return column;
}

/// The index one past the entries is a null.
inline Column indexed_column_of(const Type& type, const Texts& entries, const std::vector<uint32_t>& indices) {
  auto dictionary = std::make_shared<Dictionary>();
  dictionary->entries = column_of(type, entries);
  append_blank_entry(dictionary->entries);
  Column column;
  column.reset(type);
  column.size = indices.size();
  column.dictionary = dictionary;
  column.indices.append(indices);
  for (const uint32_t index : indices) column.valid.push_back(index < entries.size() ? 1 : 0);
  return column;
}

/// For a list or a map, which takes its keys from `elements`. Slots in `nulls` are null, and must be empty.
inline Column lists_of(const Type& type, Column elements, const std::vector<uint32_t>& offsets,
                       const std::vector<size_t>& nulls) {
  Column column;
  column.reset(type);
  column.size = offsets.size() - 1;
  column.offsets.append(offsets);
  column.valid.assign(column.size, 1);
  for (const size_t slot : nulls) column.valid[slot] = 0;
  column.children[0] = std::move(elements);
  return column;
}

inline Texts texts_of(const Column& column) {
  Texts texts;
  for (size_t slot = 0; slot < column.size; ++slot) {
    texts.push_back(column.is_null(slot) ? "null" : value_text(*column.type, value_at(column, slot)));
  }
  return texts;
}

}  // namespace parquetfs::inline value
