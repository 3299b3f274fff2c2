#include "core/table/deletes/equality_deletes.h"

#include <cmath>
#include <limits>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/parquet/read/binding.h"

namespace parquetfs::table {
namespace {

template <typename T>
void append_bytes_of(Buffer& out, T value) {
  store(out.extend(sizeof(T)), value);
}

void append_scalars(const Column& column, size_t row, Buffer& out) {
  if (column.type->is_nested()) {
    for (const Column& field : column.children) append_scalars(field, row, out);
    return;
  }
  out.push_back(column.is_null(row) ? 0 : 1);
  if (column.is_null(row)) return;
  switch (column.type->storage()) {
    case Storage::kInt128: return append_bytes_of(out, column.at<Int128>(row));
    case Storage::kDouble: {
      const auto number = column.at<double>(row);
      return append_bytes_of(out, std::isnan(number) ? std::numeric_limits<double>::quiet_NaN() : number);
    }
    case Storage::kBytes: {
      const auto text = column.at<std::string_view>(row);
      append_bytes_of(out, static_cast<uint32_t>(text.size()));
      return out.append(text);
    }
    default: return append_bytes_of(out, column.at<int64_t>(row));
  }
}

/// Each follows its size. The batch's columns are scalars and structs.
void append_keys(const Batch& batch, Buffer& out) {
  for (size_t row = 0; row < batch.rows; ++row) {
    const size_t start = out.size();
    out.extend(sizeof(uint32_t));
    for (const Column& column : batch.columns) append_scalars(column, row, out);
    const size_t size = out.size() - start - sizeof(uint32_t);
    if (!std::in_range<uint32_t>(size)) past_limit("the values by which a row is deleted are past the limit of 4 GiB");
    store(&out[start], static_cast<uint32_t>(size));
  }
}

std::string_view key_after_size(const char* size) { return {size + sizeof(uint32_t), load<uint32_t>(size)}; }

std::string_view take_key(std::string_view& keys) {
  const std::string_view key = key_after_size(keys.data());
  keys.remove_prefix(sizeof(uint32_t) + key.size());
  return key;
}

uint64_t hash_of_key(std::string_view key) { return std::hash<std::string_view>()(key); }

/// The part of a slot that says where its entry is.
constexpr uint64_t kEntryBits = (uint64_t{1} << 44) - 1;

/// A column that a delete file lacked would read as null, and so delete rows that it never listed.
void check_key_column(const Field& field, const parquet::Binding& binding) {
  if (binding.is_missing() && field.type.kind != Kind::kNull) {
    corrupt("the equality delete file lacks its column '{}'", field.name);
  }
  if (!field.type.is_nested()) return;
  if (field.type.kind != Kind::kStruct || binding.children.empty()) {
    unsupported("rows cannot be deleted by '{}', which is stored as {}", field.name, type_name(*binding.stored));
  }
  for (size_t i = 0; i < binding.children.size(); ++i) check_key_column(field.type.children[i], binding.children[i]);
}

/// A data file need not store a column that it is partitioned by.
parquet::Matching matching_with_partition(const Snapshot& snapshot, const DataFile& file) {
  parquet::Matching matching = snapshot.matching.with(file.defaults());
  for (size_t i = 0; i < file.partition().size(); ++i) {
    const std::optional<int32_t> id = snapshot.partition_columns[i].field.id;
    if (id && file.partition()[i].present) matching.defaults[*id] = {file.partition()[i].compared};
  }
  return matching;
}

}  // namespace

EqualityDeletes::EqualityDeletes(const IoContext& io, const Snapshot& snapshot, const io::FileInfo& file,
                                 std::span<const Field> columns) {
  const std::shared_ptr<const parquet::Footer> footer = parquet::load_footer(io, *snapshot.store, file);
  try {
    parquet::Binder binder(*footer->schema, snapshot.matching);
    for (const Field& column : columns) check_key_column(column, binder.bind(column));
  } catch (Error& error) {
    throw error.in_file(file.path);
  }
  parquet::read_file_rows(io, *snapshot.store, file, columns, snapshot.matching, [&](const Batch& batch, uint64_t) {
    append_keys(batch, keys_);
    if (keys_.size() > io.budget().limit()) past_limit("its deleted values need a larger --memory");
  });
}

size_t EqualityIndex::slot_of(std::string_view key, uint64_t hash) const {
  const size_t last = slots_.size() - 1;
  for (size_t slot = hash & last;; slot = (slot + 1) & last) {
    const uint64_t there = slots_[slot];
    if (there == 0 || ((there ^ hash) <= kEntryBits && key_after_size(&entries_[there & kEntryBits]) == key)) {
      return slot;
    }
  }
}

void EqualityIndex::double_slots() {
  const size_t count = 2 * slots_.size();
  slots_ = {};
  slots_.assign(count, 0);
  for (std::string_view rest = view_of(entries_); !rest.empty();) {
    rest.remove_prefix(sizeof(uint32_t));
    const size_t place = entries_.size() - rest.size();
    const std::string_view key = take_key(rest);
    const uint64_t hash = hash_of_key(key);
    slots_[slot_of(key, hash)] = (hash & ~kEntryBits) | place;
  }
}

void EqualityIndex::add(const std::shared_ptr<const EqualityDeletes>& file, size_t number) {
  for (std::string_view keys = file->keys(); !keys.empty();) {
    if (size_ >= slots_.size() / 4 * 3) double_slots();
    const std::string_view key = take_key(keys);
    const uint64_t hash = hash_of_key(key);
    uint64_t& slot = slots_[slot_of(key, hash)];
    if (slot == 0) {
      entries_.extend(sizeof(uint32_t));
      slot = (hash & ~kEntryBits) | entries_.size();
      append_bytes_of(entries_, static_cast<uint32_t>(key.size()));
      entries_.append(key);
      ++size_;
    }
    store(&entries_[(slot & kEntryBits) - sizeof(uint32_t)], static_cast<uint32_t>(number));
  }
}

bool EqualityIndex::lists(std::string_view key, size_t first) const {
  const uint64_t slot = slots_[slot_of(key, hash_of_key(key))];
  return slot != 0 && load<uint32_t>(&entries_[(slot & kEntryBits) - sizeof(uint32_t)]) >= first;
}

std::string identity_of(std::span<const Field> columns) {
  std::string identity;
  for (const Field& column : columns) {
    identity += fmt::format("{} {} {}({})", column.id.value_or(-1), column.name, type_name(column.type),
                            identity_of(column.type.children));
  }
  return identity;
}

void mark_equal_rows(const IoContext& io, const Snapshot& snapshot, const DataFile& file,
                     const parquet::FileRowGroup& group, DeleteFiles deletes, const EqualityIndex& index,
                     RowMask& mask) {
  const uint64_t start = group.footer->row_groups[group.number].first_row;
  Buffer keys;
  parquet::read_group_rows(io, group, deletes.series->equal_on, matching_with_partition(snapshot, file),
                           [&](const Batch& batch, uint64_t first_row) {
                             keys.clear();
                             append_keys(batch, keys);
                             std::string_view rest = view_of(keys);
                             for (uint64_t row = first_row - start; !rest.empty(); ++row) {
                               if (index.lists(take_key(rest), deletes.first)) mask.set(row);
                             }
                           });
}

}  // namespace parquetfs::table
