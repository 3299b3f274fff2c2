#include "core/parquet/read/audit.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/value/print/print.h"

namespace parquetfs::parquet {
namespace {

/// The first slot whose value meets the test, or the column's size. A null slot holds a value that is safe to test.
template <typename T, typename Test>
size_t find_slot(const Column& column, size_t slot, Test test) {
  const auto search = [&](auto value_of) {
    // Nulls may be scattered, so the one branch is on both conditions together.
    while (slot < column.size && (int{test(value_of(slot))} & int{!column.is_null(slot)}) == 0) ++slot;
    return slot;
  };
  if (!column.dictionary) return search([values = column.data<T>()](size_t i) { return values[i]; });
  const T* entries = column.dictionary->entries.data<T>();
  return search([entries, indices = column.indices.data()](size_t i) { return entries[indices[i]]; });
}

template <typename T>
size_t find_integer_outside(const Bounds& bounds, const Column& column, size_t first) {
  const Int128 min = std::get<Int128>(bounds.min);
  const auto width = static_cast<UInt128>(std::get<Int128>(bounds.max)) - static_cast<UInt128>(min);
  return find_slot<T>(column, first,
                      [=](T value) { return static_cast<UInt128>(value) - static_cast<UInt128>(min) > width; });
}

size_t find_float_outside(const Bounds& bounds, const Column& column, size_t first) {
  const double min = std::get<double>(bounds.min);
  const double max = std::get<double>(bounds.max);
  return find_slot<double>(column, first, [=, no_nan = !bounds.may_have_nan](double value) {
    return (int{value < min} | int{value > max} | int{no_nan && std::isnan(value)}) != 0;
  });
}

size_t find_bytes_outside(const Bounds& bounds, const Column& column, size_t first) {
  const std::string_view min = std::get<std::string>(bounds.min);
  const std::string_view max = std::get<std::string>(bounds.max);
  if (column.type->kind == Kind::kDecimal) {
    return find_slot<std::string_view>(column, first, [=](std::string_view value) {
      return std::is_lt(compare_signed_bytes(value, min)) || std::is_gt(compare_signed_bytes(value, max));
    });
  }
  return find_slot<std::string_view>(column, first, [=](std::string_view value) { return value < min || value > max; });
}

size_t find_value_outside(const Bounds& bounds, const Column& column, size_t first) {
  if (!bounds.may_have_value) {
    while (first < column.size && column.is_null(first)) ++first;
    return first;
  }
  if (is_null(bounds.min) || is_null(bounds.max)) return column.size;
  switch (column.type->storage()) {
    case Storage::kDouble: return find_float_outside(bounds, column, first);
    case Storage::kBytes: return find_bytes_outside(bounds, column, first);
    case Storage::kInt128: return find_integer_outside<Int128>(bounds, column, first);
    default:
      return column.type->is_uint64() ? find_integer_outside<uint64_t>(bounds, column, first)
                                      : find_integer_outside<int64_t>(bounds, column, first);
  }
}

}  // namespace

std::optional<std::string> find_outside(const Bounds& bounds, const Column& column, size_t first) {
  if (column.type->kind == Kind::kNull) return std::nullopt;
  if (!bounds.may_have_null && !column.valid.empty() &&
      std::find(column.valid.begin() + first, column.valid.end(), 0) != column.valid.end()) {
    return "a null";
  }
  const size_t slot = find_value_outside(bounds, column, first);
  if (slot == column.size) return std::nullopt;
  return "the value " + brief_text(*column.type, value_at(column, slot));
}

bool StatisticsAudit::covers(const Dictionary& dictionary) const {
  if (!chunk_) return true;
  return dictionary.derived<bool>(this,
                                  [&] { return std::make_shared<bool>(!find_outside(*chunk_, dictionary.entries)); });
}

void StatisticsAudit::check(size_t page, const Column& column, size_t first) const {
  const auto require_inside = [&](const Bounds& bounds, std::string_view source) {
    if (const std::optional<std::string> found = find_outside(bounds, column, first)) {
      corrupt("{} cannot be right: the page holds {}; --no-skipping reads without statistics", source, *found);
    }
  };
  if (page < pages_.size()) require_inside(pages_[page], "the column index");
  if (!chunk_) return;
  const bool only_nulls_can_tell = column.dictionary && chunk_->may_have_value && covers(*column.dictionary);
  if (only_nulls_can_tell) return require_inside({.may_have_null = chunk_->may_have_null}, "the footer's statistics");
  require_inside(*chunk_, "the footer's statistics");
}

}  // namespace parquetfs::parquet
