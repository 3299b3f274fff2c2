#include "core/table/deletes/equality_deletes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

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

}  // namespace

void RowKeyMaker::append_scalars(const Column& column, size_t row) {
  if (column.type->is_nested()) {
    for (const Column& field : column.children) append_scalars(field, row);
    return;
  }
  bytes_.push_back(column.is_null(row) ? 0 : 1);
  if (column.is_null(row)) return;
  switch (column.type->storage()) {
    case Storage::kInt128: return append_bytes_of(bytes_, column.at<Int128>(row));
    case Storage::kDouble: {
      const auto number = column.at<double>(row);
      return append_bytes_of(bytes_, std::isnan(number) ? std::numeric_limits<double>::quiet_NaN() : number);
    }
    case Storage::kBytes: {
      const auto text = column.at<std::string_view>(row);
      append_bytes_of(bytes_, static_cast<uint32_t>(text.size()));
      return bytes_.append(text);
    }
    default: return append_bytes_of(bytes_, column.at<int64_t>(row));
  }
}

std::span<const RowKey> RowKeyMaker::keys_of(const Batch& batch) {
  bytes_.clear();
  ends_.clear();
  for (size_t row = 0; row < batch.rows; ++row) {
    for (const Column& column : batch.columns) append_scalars(column, row);
    ends_.push_back(bytes_.size());
  }
  keys_.clear();
  size_t start = 0;
  for (const size_t end : ends_) {
    const std::string_view key(bytes_.data() + start, end - start);
    keys_.push_back({key, std::hash<std::string_view>()(key)});
    start = end;
  }
  return keys_;
}

size_t KeySet::slot_of(const RowKey& key) const {
  const size_t last = slots_.size() - 1;
  for (size_t slot = key.hash & last;; slot = (slot + 1) & last) {
    const RowKey& there = slots_[slot];
    if (there.bytes.empty() || (there.hash == key.hash && there.bytes == key.bytes)) return slot;
  }
}

void KeySet::make_room(size_t keys) {
  const size_t wanted = keys + keys / 3 + 1;
  if (wanted <= slots_.size()) return;
  const Array<RowKey> old(std::move(slots_));
  slots_.assign(std::bit_ceil(wanted), {});
  for (const RowKey& key : old) {
    if (!key.bytes.empty()) slots_[slot_of(key)] = key;
  }
}

void KeySet::add(const RowKey& key) {
  make_room(size_ + 1);
  RowKey& slot = slots_[slot_of(key)];
  if (slot.bytes.empty()) ++size_;
  slot = key;
}

void KeySet::add_all(const KeySet& other) {
  // Keys that come in the order of their hashes would pile up in a table that is still growing.
  make_room(size_ + other.size_);
  for (const RowKey& key : other.slots_) {
    if (!key.bytes.empty()) add(key);
  }
}

namespace {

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

/// The sets to look up each of `rows` keys in. Streaming writers leave thousands of small ones, which go into `merged`:
/// so a set costs the lesser of its own size and the rows.
std::vector<const KeySet*> sets_to_probe(std::span<const EqualityDeletes* const> deletes, uint64_t rows,
                                         KeySet& merged) {
  std::vector<const KeySet*> sets;
  for (const EqualityDeletes* one : deletes) {
    if (deletes.size() > 1 && one->keys().size() < rows) {
      merged.add_all(one->keys());
    } else {
      sets.push_back(&one->keys());
    }
  }
  if (merged.size() > 0) sets.push_back(&merged);
  return sets;
}

}  // namespace

EqualityDeletes::EqualityDeletes(const IoContext& io, const Snapshot& snapshot, const DeleteFile& file)
    : columns_(file.equal_on) {
  const std::shared_ptr<const parquet::Footer> footer = parquet::load_footer(io, *snapshot.store, file.info);
  try {
    parquet::Binder binder(*footer->schema, snapshot.matching);
    for (const Field& column : columns_) check_key_column(column, binder.bind(column));
  } catch (Error& error) {
    throw error.in_file(file.info.path);
  }
  RowKeyMaker maker;
  parquet::read_file_rows(io, *snapshot.store, file.info, columns_, snapshot.matching,
                          [&](const Batch& batch, uint64_t) {
                            for (const RowKey& key : maker.keys_of(batch)) {
                              if (keys_.contains(key)) continue;
                              keys_.add({arena_.copy(key.bytes), key.hash});
                              key_bytes_ += key.bytes.size();
                            }
                            if (memory_size() > io.budget().limit())
                              past_limit("its deleted values need a larger --memory");
                          });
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
                     const parquet::FileRowGroup& group, std::vector<const EqualityDeletes*> deletes, RowMask& mask) {
  const parquet::Matching matching = matching_with_partition(snapshot, file);
  const parquet::RowGroup& stored = group.footer->row_groups[group.number];
  RowKeyMaker maker;
  while (!deletes.empty()) {
    const std::vector<Field>& columns = deletes.front()->columns();
    const auto alike =
        std::ranges::partition(deletes, [&](const EqualityDeletes* one) { return one->columns() != columns; });
    KeySet merged;
    const std::vector<const KeySet*> sets = sets_to_probe(alike, stored.rows, merged);
    parquet::read_group_rows(io, group, columns, matching, [&](const Batch& batch, uint64_t first_row) {
      const std::span<const RowKey> keys = maker.keys_of(batch);
      for (const KeySet* set : sets) {
        for (size_t i = 0; i < keys.size(); ++i) {
          if (set->contains(keys[i])) mask.set(first_row - stored.first_row + i);
        }
      }
    });
    deletes.erase(alike.begin(), alike.end());
  }
}

}  // namespace parquetfs::table
