#include "core/exec/aggregate/direct_index.h"

#include <algorithm>

namespace parquetfs::exec {
namespace {

// A cell holds a key's number, or one of these.
constexpr uint32_t kUnknownCell = UINT32_MAX;
constexpr uint32_t kAskedCell = UINT32_MAX - 1;

constexpr size_t kMostCells = size_t{1} << 21;
constexpr size_t kFirstCredit = size_t{1} << 19;
constexpr size_t kCreditForRow = 8;
constexpr size_t kBatchesOfRest = 8;

/// Whether work on each entry is less than work on each row.
bool is_worth_coding(const Dictionary& dictionary, size_t rows, double density) {
  const size_t entries = dictionary.entries.size;
  return entries <= rows / 2 || static_cast<double>(2 * entries) <= static_cast<double>(dictionary.uses) * density;
}

/// Empty, with `least` above `greatest`, if all are null.
IntegerRange range_of_integers(const Column& column) {
  int64_t least = INT64_MAX;
  int64_t greatest = INT64_MIN;
  for (size_t slot = 0; slot < column.size; ++slot) {
    if (column.is_null(slot)) continue;
    least = std::min(least, column.data<int64_t>()[slot]);
    greatest = std::max(greatest, column.data<int64_t>()[slot]);
  }
  return {least, greatest};
}

}  // namespace

DirectIndex::DirectIndex(size_t key_count, size_t most_bytes)
    : axes_(key_count), most_cells_(std::min(kMostCells, most_bytes / sizeof(uint32_t))), credit_(kFirstCredit) {}

bool DirectIndex::find_or_add(std::span<const Column* const> columns, size_t rows, double density, KeyTable& table,
                              Keys& keys, uint32_t* numbers) {
  credit_ = std::min(credit_ + rows * kCreditForRow, 2 * kMostCells);
  if (rest_ > 0) {
    --rest_;
    return false;
  }
  const uint32_t* places = locate(columns, rows, density, keys);
  if (places == nullptr) return false;
  uint32_t* cells = cells_.data();
  uint32_t all = 0;
#pragma GCC unroll 4
  for (size_t row = 0; row < rows; ++row) all |= numbers[row] = cells[places[row]];
  if (all != kUnknownCell) return true;

  missed_.resize(rows);
  size_t missed = 0;
  for (uint32_t row = 0, *to = missed_.data(); row < rows; ++row) {
    to[missed] = row;
    missed += numbers[row] == kUnknownCell ? 1 : 0;
  }
  missed_.resize(missed);

  // The table is asked once for each cell, by the first row that missed it.
  asked_.clear();
  for (const uint32_t row : missed_) {
    if (std::exchange(cells[places[row]], kAskedCell) == kUnknownCell) asked_.push_back(row);
  }
  keys.encode(columns, asked_);
  answers_.resize(asked_.size());
  table.find_or_add(keys.all(), answers_.data());
  for (size_t i = 0; i < asked_.size(); ++i) cells[places[asked_[i]]] = answers_[i];
  for (const uint32_t row : missed_) numbers[row] = cells[places[row]];
  return true;
}

const uint32_t* DirectIndex::locate(std::span<const Column* const> columns, size_t rows, double density, Keys& keys) {
  for (const Column* column : columns) {
    const Dictionary* dictionary = column->dictionary.get();
    if (dictionary ? !is_worth_coding(*dictionary, rows, density) : column->type->storage() != Storage::kInt64)
      return nullptr;
  }
  for (size_t i = 0; i < axes_.size(); ++i) {
    if (axes_[i].is_coded == (columns[i]->dictionary != nullptr)) continue;
    axes_[i] = {.is_coded = !axes_[i].is_coded};
    cells_.clear();
  }
  if (columns.size() == 1 && axes_[0].is_coded) return locate_by_entry(*columns[0]);
  bool suits = true;
  for (size_t i = 0; i < axes_.size() && suits; ++i) {
    if (columns[i]->dictionary != axes_[i].dictionary) suits = learn_dictionary(axes_[i], *columns[i], keys);
  }
  located_.resize(rows);
  uint32_t* cells = located_.data();
  if (suits && (try_locate(columns, rows, cells) || (lay_out(columns) && try_locate(columns, rows, cells))))
    return cells;
  rest_ = kBatchesOfRest;
  return nullptr;
}

/// One key needs no lasting codes: a cell for each entry is as quick to fill as they would be.
const uint32_t* DirectIndex::locate_by_entry(const Column& column) {
  if (cells_.empty() || column.dictionary != axes_[0].dictionary) {
    if (!try_reset(column.dictionary->entries.size + 1)) return nullptr;
    axes_[0].dictionary = column.dictionary;
  }
  return column.indices.data();
}

bool DirectIndex::learn_dictionary(Axis& axis, const Column& column, Keys& keys) {
  const Column* entries = &column.dictionary->entries;
  const size_t most_bytes = most_cells_ * sizeof(uint32_t) / axes_.size();
  if (entries->size > most_bytes / sizeof(Key)) return false;
  if (axis.entries.bytes() > most_bytes) {
    axis = {.is_coded = true};
    cells_.clear();
  }
  keys.encode({&entries, 1}, entries->size);
  axis.places.resize(entries->size + 1);
  axis.entries.find_or_add(keys.all(), axis.places.data());
  for (uint32_t& place : axis.places) ++place;
  axis.places[entries->size] = 0;
  axis.dictionary = column.dictionary;
  return true;
}

bool DirectIndex::try_locate(std::span<const Column* const> columns, size_t rows, uint32_t* __restrict cells) const {
  if (cells_.empty()) return false;
  std::fill_n(cells, rows, 0);
  for (size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[i];
    const Column& column = *columns[i];
    const uint32_t stride = axis.stride;
    if (axis.is_coded) {
      if (axis.entries.size() > axis.span.size) return false;
      const uint32_t* places = axis.places.data();
      const uint32_t* indices = column.indices.data();
      for (size_t row = 0; row < rows; ++row) cells[row] += places[indices[row]] * stride;
      continue;
    }
    const auto* values = column.data<uint64_t>();
    const auto span = axis.span;
    uint64_t is_outside = 0;
    const auto add = [&, span](size_t row, uint64_t valid) {
      const uint64_t offset = values[row] - span.least;
      is_outside |= (offset >= span.size ? 1 : 0) & valid;
      cells[row] += static_cast<uint32_t>((offset + 1) * valid) * stride;
    };
    if (column.valid.empty()) {
      for (size_t row = 0; row < rows; ++row) add(row, 1);
    } else {
      for (size_t row = 0; row < rows; ++row) add(row, column.valid[row]);
    }
    if (is_outside != 0) return false;
  }
  return true;
}

/// Prefers axes that hold the earlier batches too, with room to grow. Failing that, they hold just this one.
bool DirectIndex::lay_out(std::span<const Column* const> columns) {
  std::vector<IntegerRange> roomy;
  std::vector<IntegerRange> tight;
  for (size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[i];
    IntegerRange needed =
        axis.is_coded ? IntegerRange{0, Int128{axis.entries.size()} - 1} : range_of_integers(*columns[i]);
    const Int128 least = static_cast<int64_t>(axis.span.least);
    const IntegerRange old{least, least + axis.span.size - 1};
    if (needed.least > needed.greatest) needed = old;
    tight.push_back(needed);
    if (axis.span.size == 0) {
      const Int128 room = axis.is_coded ? 0 : (needed.greatest - needed.least) / 64;
      roomy.push_back({needed.least - room, needed.greatest + room});
      continue;
    }
    const Int128 room = axis.span.size / 2;
    roomy.push_back({needed.least < old.least ? needed.least - room : old.least,
                     needed.greatest > old.greatest ? needed.greatest + room : old.greatest});
  }
  for (const std::vector<IntegerRange>* ranges : {&roomy, &tight}) {
    UInt128 count = 1;
    for (const IntegerRange& range : *ranges)
      count = std::min<UInt128>(count * static_cast<UInt128>(range.greatest - range.least + 2), UINT32_MAX);
    if (!try_reset(count)) continue;
    uint32_t stride = 1;
    for (size_t i = 0; i < axes_.size(); ++i) {
      const auto [least, greatest] = (*ranges)[i];
      axes_[i].span = {static_cast<uint64_t>(least), static_cast<uint64_t>(greatest - least + 1)};
      axes_[i].stride = stride;
      stride *= static_cast<uint32_t>(axes_[i].span.size + 1);
    }
    return true;
  }
  return false;
}

bool DirectIndex::try_reset(UInt128 cell_count) {
  if (cell_count > std::min(most_cells_, credit_)) return false;
  credit_ -= static_cast<size_t>(cell_count);
  cells_.assign(static_cast<size_t>(cell_count), kUnknownCell);
  return true;
}

void DirectIndex::forget() { cells_ = {}; }

size_t DirectIndex::bytes() const {
  size_t bytes = cells_.capacity() * sizeof(uint32_t);
  for (const Axis& axis : axes_) bytes += axis.entries.bytes();
  return bytes;
}

}  // namespace parquetfs::exec
