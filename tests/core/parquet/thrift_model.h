#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/parquet/meta/footer.h"
#include "tests/core/parquet/encoding_model.h"

// A writer of Thrift's compact protocol, and of just enough of a footer.

namespace parquetfs::parquet::thrift_model {

using encoding_model::little_endian;
using encoding_model::refusal_of;
using encoding_model::varint;
using encoding_model::zigzag;

struct Item {
  Wire wire;
  std::string bytes;
};
using Items = std::vector<Item>;
using Fields = std::vector<std::pair<int, Item>>;

inline Item flag(bool value) { return {value ? Wire::kTrue : Wire::kFalse, ""}; }
inline Item i32(int64_t value) { return {Wire::kI32, zigzag(value)}; }
inline Item i64(int64_t value) { return {Wire::kI64, zigzag(value)}; }
inline Item binary(const std::string& value) { return {Wire::kBinary, varint(value.size()) + value}; }
template <typename Enum>
Item number_of(Enum value) {
  return i32(static_cast<int32_t>(value));
}

inline Item list(const Items& items) {
  const size_t wire = items.empty() ? 0 : static_cast<size_t>(items[0].wire);
  std::string bytes(1, static_cast<char>(std::min<size_t>(items.size(), 15) << 4 | wire));
  if (items.size() >= 15) bytes += varint(items.size());
  for (const Item& item : items)
    bytes += item.bytes.empty() ? std::string(1, static_cast<char>(item.wire)) : item.bytes;
  return {Wire::kList, bytes};
}

/// The fields of `more` replace those of `fields` with the same id.
inline Item structure(Fields fields, const Fields& more = {}) {
  for (const auto& added : more) {
    std::erase_if(fields, [&](const auto& field) { return field.first == added.first; });
    fields.push_back(added);
  }
  std::string bytes;
  int previous = 0;
  for (const auto& [id, item] : fields) {
    const int step = id - std::exchange(previous, id);
    const bool is_short = step > 0 && step < 16;
    bytes += static_cast<char>((is_short ? step << 4 : 0) | static_cast<int>(item.wire));
    bytes += (is_short ? "" : zigzag(id)) + item.bytes;
  }
  return {Wire::kStruct, bytes + '\0'};
}

inline Item choice(int id, const Fields& fields = {}) { return structure({{id, structure(fields)}}); }

template <typename T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

inline Fields converted(int number) { return {{6, i32(number)}}; }
inline Fields logical(int id, const Fields& parameters = {}) { return {{10, choice(id, parameters)}}; }
inline Fields fixed(int length, Fields annotation = {}) {
  annotation.emplace_back(2, i32(length));
  return annotation;
}
inline Fields decimal(int precision, int scale) { return logical(5, {{1, i32(scale)}, {2, i32(precision)}}); }

inline Item column(const std::string& name, Physical physical, Repetition repetition, const Fields& more = {}) {
  return structure({{1, number_of(physical)}, {3, number_of(repetition)}, {4, binary(name)}}, more);
}
inline Item group(const std::string& name, int children, Repetition repetition, const Fields& more = {}) {
  return structure({{3, number_of(repetition)}, {4, binary(name)}, {5, i32(children)}}, more);
}

/// Footers of one run share their schemas.
inline Runtime& one_run() {
  static Runtime runtime({.threads = 1});
  return runtime;
}

/// A file of one column, "c", in one row group of 10 rows. Each Fields adds to a structure or overrides it.
struct OneChunk {
  Physical physical = Physical::kInt32;
  Fields element;
  Fields statistics;
  Fields metadata;
  Fields chunk;
  Fields row_group;
  Fields file;
  std::string writer = "parquet-mr version 1.15.2 (build 0)";

  std::string thrift() const {
    const Item meta = structure(
        {{1, number_of(physical)}, {5, i64(10)}, {7, i64(100)}, {9, i64(4)}, {12, structure(statistics)}}, metadata);
    const Item rows = structure({{1, list({structure({{3, meta}}, chunk)})}, {3, i64(10)}}, row_group);
    const Item schema =
        list({group("root", 1, Repetition::kRequired), column("c", physical, Repetition::kOptional, element)});
    return structure({{2, schema}, {3, i64(10)}, {4, list({rows})}, {6, binary(writer)}, {7, list({choice(1)})}}, file)
        .bytes;
  }
  Footer footer(uint64_t file_size = 1000) const {
    return {one_run(), share(encoding_model::padded(thrift())), file_size};
  }
};

}  // namespace parquetfs::parquet::thrift_model
