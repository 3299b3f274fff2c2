#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/memory.h"
#include "core/base/runtime.h"
#include "core/value/value.h"
#include "views/output/text/text_format.h"
#include "views/stream/producer.h"

namespace parquetfs::views {

/// One field of a report's row. It prints as a view would print that value, so numbers are bare in JSON.
struct Cell {
  Cell() = default;
  Cell(std::string text) : type(Type::of(Kind::kString)), value(std::move(text)) {}
  Cell(std::string_view text) : Cell(std::string(text)) {}
  Cell(const char* text) : Cell(std::string(text)) {}
  Cell(bool truth) : type(Type::of(Kind::kBool)), value(Int128{truth ? 1 : 0}) {}
  template <std::integral T>
  Cell(T number) : type(Type::integer(64, std::is_signed_v<T>)), value(Int128{number}) {}
  Cell(double number) : type(Type::floating(64)), value(number) {}
  Cell(Type scalar_type, Value scalar) : type(std::move(scalar_type)), value(std::move(scalar)) {}
  template <typename T>
  Cell(const std::optional<T>& known) : Cell(known ? Cell(*known) : Cell()) {}

  Type type;
  Value value;
};

/// Takes a cell for each of the report's labels.
using AddRecord = std::function<void(const std::vector<Cell>&)>;

/// A report that is a table. Its parts, such as one for each file, are made on demand and from any thread.
struct Records {
  std::vector<std::string> labels;
  size_t parts = 1;
  std::function<void(const IoContext& io, size_t part, const AddRecord& add)> make_part;
};

std::shared_ptr<const Producer> records_producer(Records records, TextFormat format);

/// The name less its `.csv`, `.tsv` or `.jsonl`, and that format. Empty if it ends otherwise.
std::optional<std::pair<std::string_view, TextFormat>> split_table_suffix(std::string_view name);

}  // namespace parquetfs::views
