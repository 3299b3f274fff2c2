#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace parquetfs::table {

struct TinyColumn {
  std::string name;
  std::variant<std::vector<int32_t>, std::vector<int64_t>, std::vector<std::string>> values;
};

inline TinyColumn ints(std::string name, std::vector<int32_t> values) { return {std::move(name), std::move(values)}; }
inline TinyColumn bigints(std::string name, std::vector<int64_t> values) {
  return {std::move(name), std::move(values)};
}
inline TinyColumn texts(std::string name, std::vector<std::string> values) {
  return {std::move(name), std::move(values)};
}

/// The plainest Parquet file there is: required columns, each one uncompressed page, in one row group.
class TinyParquet {
 public:
  explicit TinyParquet(const std::vector<TinyColumn>& columns) {
    std::vector<size_t> starts;
    for (const TinyColumn& column : columns) {
      starts.push_back(bytes.size());
      page(column);
    }
    const size_t footer_start = starts.emplace_back(bytes.size());
    number(1, kI32, 1);
    schema(columns);
    number(1, kI64, rows_);
    list(1, kStruct, 1);
    list(1, kStruct, columns.size());
    for (size_t i = 0; i < columns.size(); ++i) chunk(columns[i], starts[i], starts[i + 1] - starts[i]);
    number(1, kI64, footer_start);
    number(1, kI64, rows_);
    bytes.append(2, kStop);
    plain(bytes, static_cast<int32_t>(bytes.size() - footer_start));
    bytes += "PAR1";
  }

  std::string bytes = "PAR1";

 private:
  // Thrift's compact types. A field is written with the distance from the number of the one before.
  static constexpr char kStop = 0, kI32 = 5, kI64 = 6, kBinary = 8, kList = 9, kStruct = 12;

  template <typename T>
  static void plain(std::string& out, const T& value) {
    if constexpr (std::is_integral_v<T>) {
      out.append(reinterpret_cast<const char*>(&value), sizeof(value));
    } else {
      plain(out, static_cast<int32_t>(value.size()));
      out += value;
    }
  }
  static bool is_text(const TinyColumn& column) { return column.values.index() == 2; }
  static size_t physical_type(const TinyColumn& column) { return is_text(column) ? 6 : column.values.index() + 1; }

  void varint(size_t value) {
    for (; value > 0x7F; value >>= 7) bytes += static_cast<char>(value | 0x80);
    bytes += static_cast<char>(value);
  }
  void field(int distance, char type) { bytes += static_cast<char>(distance << 4 | type); }
  void number(int distance, char type, size_t value) {
    field(distance, type);
    varint(value * 2);
  }
  void text(const std::string& value) {
    varint(value.size());
    bytes += value;
  }
  void list(int distance, char type, size_t size) {
    field(distance, kList);
    field(15, type);
    varint(size);
  }

  void page(const TinyColumn& column) {
    std::string data;
    std::visit(
        [&](const auto& values) {
          rows_ = values.size();
          for (const auto& value : values) plain(data, value);
        },
        column.values);
    for (const size_t value : {size_t{0}, data.size(), data.size()}) number(1, kI32, value);
    field(2, kStruct);
    for (const size_t value : {rows_, size_t{0}, size_t{3}, size_t{3}}) number(1, kI32, value);
    bytes.append(2, kStop).append(data);
  }

  void schema(const std::vector<TinyColumn>& columns) {
    list(1, kStruct, columns.size() + 1);
    field(4, kBinary);
    text("schema");
    number(1, kI32, columns.size());
    bytes += kStop;
    for (const TinyColumn& column : columns) {
      number(1, kI32, physical_type(column));
      number(2, kI32, 0);
      field(1, kBinary);
      text(column.name);
      if (is_text(column)) number(2, kI32, 0);
      bytes += kStop;
    }
  }

  void chunk(const TinyColumn& column, size_t start, size_t size) {
    number(2, kI64, start);
    field(1, kStruct);
    number(1, kI32, physical_type(column));
    list(1, kI32, 1);
    varint(0);
    list(1, kBinary, 1);
    text(column.name);
    number(1, kI32, 0);
    for (const size_t value : {rows_, size, size}) number(1, kI64, value);
    number(2, kI64, start);
    bytes.append(2, kStop);
  }

  size_t rows_ = 0;
};

}  // namespace parquetfs::table
