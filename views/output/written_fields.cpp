#include "views/output/written_fields.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/parquet/write/kept_keys.h"
#include "core/value/parse/parse.h"
#include "core/value/print/print.h"

namespace parquetfs::views {
namespace {

std::optional<Type> type_of_folders(const table::Snapshot& snapshot, size_t partition) {
  const table::PartitionColumn& column = snapshot.partition_columns[partition];
  if (column.field.type.kind != Kind::kString || column.by_spelling) return std::nullopt;
  for (const Type& type : {column.compare_as, Type::floating(64)}) {
    const auto fits = [&](const table::DataFile& file) {
      return spelt_alike(type, file.partition()[partition]).has_value();
    };
    if (std::ranges::all_of(snapshot.files, fits)) return type;
  }
  return std::nullopt;
}

void drop_ids(Field& field) {
  field.id.reset();
  std::ranges::for_each(field.type.children, drop_ids);
}

/// Gives a field that repeats another's name the first number after it that makes a name not yet among `names`.
void rename_repeat(Field& field, std::set<std::string>& names) {
  const std::string repeated = field.name;
  for (size_t n = 1; !names.insert(field.name).second; ++n) field.name = fmt::format("{}_{}", repeated, n);
}

/// Only a column that is the table's own, whole and once, keeps its id.
std::vector<Field> written_result(const Pipeline& pipeline) {
  std::set<std::string> names;
  for (const Field& field : pipeline.fields) names.insert(field.name);
  std::set<std::string> seen_names;
  std::set<ColumnId> seen_columns;
  std::vector<Field> fields = pipeline.fields;
  for (size_t i = 0; i < fields.size(); ++i) {
    Field& field = fields[i];
    field.type.numeral = false;
    if (!seen_names.insert(field.name).second) rename_repeat(field, names);
    const std::optional<scan::ColumnRef>& stored = pipeline.columns[pipeline.result[i]].stored;
    if (!stored || !stored->path.empty() || !seen_columns.insert(pipeline.result[i]).second) drop_ids(field);
  }
  return fields;
}

/// A query of the columns that the result's hold unchanged, in their places. `@row` stands in for the others, since
/// no footer says anything of it.
scan::Query query_of_origins(const TableQuery& bound, std::span<const Field> fields) {
  scan::Query query{.filters = bound.query.filters, .limit = bound.query.limit, .shard = bound.query.shard};
  for (size_t i = 0; i < fields.size(); ++i) {
    const scan::ColumnRef* origin = bound.pipeline->origin_of(i);
    query.columns.push_back(origin != nullptr ? *origin
                                              : scan::ColumnRef{scan::ColumnRef::Origin::kRowNumber, fields[i].name,
                                                                Field{fields[i].name, Type::integer(64)}});
  }
  return query;
}

}  // namespace

WrittenRows::WrittenRows(const IoContext& io, TableQuery bound, KeepLayout layout)
    : fields_(prepare_written_fields(bound)) {
  if (!bound.pipeline) {
    rows_ = scan_ = std::make_shared<scan::Scan>(io, bound.snapshot, std::move(bound.query));
    metadata_ = keep_metadata(io, *bound.snapshot, *scan_, fields_, layout);
    return;
  }
  const scan::Scan origins(io, bound.snapshot, query_of_origins(bound, fields_));
  metadata_ = keep_metadata(io, *bound.snapshot, origins, fields_, layout);
  if (!bound.pipeline->keeps_order()) metadata_.sorted_by.clear();
  if (metadata_.keys && !bound.pipeline->stages.empty()) {
    auto keys = std::make_shared<parquet::KeptKeys>(*metadata_.keys);
    keys->mark_rearranged();
    metadata_.keys = std::move(keys);
  }
  rows_ = run_pipeline(io, std::move(bound));
}

uint64_t WrittenRows::count(const IoContext& io) const {
  return scan_ ? scan_->count(io) : scan::count_rows(io, *rows_);
}

std::optional<Value> spelt_alike(const Type& type, const table::PartitionValue& value) {
  if (!value.present) return std::nullopt;
  if (is_null(value.shown)) return Value();
  const auto& text = std::get<std::string>(value.shown);
  std::optional<Value> parsed = parse_value(type, text);
  return parsed && value_text(type, *parsed) == text ? parsed : std::nullopt;
}

void type_partition(TableQuery& bound, scan::ColumnRef& column) {
  const std::optional<Type> type = type_of_folders(*bound.snapshot, column.partition);
  if (!type) return;
  auto snapshot = std::make_shared<table::Snapshot>(*bound.snapshot);
  for (const auto& [file, partition] : snapshot->edit_partitions()) {
    const Value value = spelt_alike(*type, partition[column.partition]).value_or(Value());
    partition.push_back({true, value, value});
  }
  column.root.type = *type;
  column.partition = snapshot->partition_columns.size();
  snapshot->partition_columns.push_back({column.root, *type});
  bound.snapshot = std::move(snapshot);
}

std::vector<Field> prepare_written_fields(TableQuery& bound) {
  if (bound.pipeline) return written_result(*bound.pipeline);
  std::set<std::string> names;
  for (const scan::ColumnRef& column : bound.query.columns) names.insert(column.label);
  std::map<std::pair<std::string, size_t>, size_t> uses;
  std::vector<Field> fields;
  for (scan::ColumnRef& column : bound.query.columns) {
    if (column.origin == scan::ColumnRef::Origin::kPartition) type_partition(bound, column);
    const bool is_part = !column.path.empty();
    Field field{column.label, column.type(), column.root.id, column.root.nullable || is_part};
    field.type.numeral = false;
    if (is_member_type(field.type)) field.type.note.clear();
    const bool is_repeat = uses[{column.label, column.occurrence}]++ > 0;
    if (is_repeat) rename_repeat(field, names);
    if (is_part || is_repeat) drop_ids(field);  // No id may come twice in a file.
    fields.push_back(std::move(field));
  }
  return fields;
}

}  // namespace parquetfs::views
