#include "views/write/safeguards.h"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "core/base/error.h"
#include "core/parquet/write/file_options.h"
#include "core/table/plain/hive_names.h"
#include "core/table/plain/sources.h"
#include "core/table/schema/merged_schema.h"
#include "core/value/cast.h"
#include "core/value/geometry/spatial.h"
#include "core/value/parse/ddl.h"
#include "views/meta/report/plain_text.h"
#include "views/path/names.h"

namespace parquetfs::views {
namespace {

bool is_partition_column(const table::Snapshot& table, const Field& field) {
  return std::ranges::any_of(table.partition_columns,
                             [&](const table::PartitionColumn& column) { return column.field.name == field.name; });
}

std::string names_only_in(std::span<const Field> one, std::span<const Field> other) {
  std::string names;
  for (const Field& field : one) {
    if (std::ranges::count(other, field.name, &Field::name) == 0) names += (names.empty() ? "" : ", ") + field.name;
  }
  return names;
}

/// It would become a second column, which Spark and DuckDB cannot tell from the first.
void refuse_other_case(std::span<const Field> stored, std::span<const Field> added,
                       const write::Destination& destination) {
  for (const Field& field : added) {
    if (std::ranges::count(stored, field.name, &Field::name) > 0) continue;
    const auto twin =
        std::ranges::find_if(stored, [&](const Field& old) { return same_letters(old.name, field.name); });
    if (twin == stored.end()) continue;
    refused("{}: its column '{}' is spelt '{}' in the new rows; nothing was added", destination.path.native(),
            twin->name, field.name);
  }
}

/// The new rows' columns as the files will store them.
std::vector<Field> added_fields(std::span<const Field> fields, const table::Snapshot& table) {
  std::vector<Field> added(fields.begin(), fields.end());
  std::erase_if(added, [&](const Field& field) { return is_partition_column(table, field); });
  for (Field& field : added) field.type = parquet::written_type(field.type);
  return added;
}

/// The declared fields that read each stored field, as a scan matches them: by name, or else by its letters.
std::multimap<const Field*, const Field*> readers_of(std::span<const Field> stored, std::span<const Field> declared) {
  std::multimap<std::string_view, const Field*> by_name;
  for (const Field& field : stored) by_name.emplace(field.name, &field);
  std::multimap<const Field*, const Field*> readers;
  for (const Field& field : declared) {
    if (const auto exact = by_name.lower_bound(field.name); exact != by_name.end() && exact->first == field.name) {
      readers.emplace(exact->second, &field);
      by_name.erase(exact);
    } else {
      const auto alike = std::ranges::find_if(stored, [&](const Field& old) {
        return same_letters(old.name, field.name) && std::ranges::count(declared, old.name, &Field::name) == 0;
      });
      if (alike != stored.end()) readers.emplace(&*alike, &field);
    }
  }
  return readers;
}

/// Adds the dotted names of the struct fields, at any depth, that `declared` leaves out.
void add_lost_fields(const Type& stored, const Type& declared, const std::string& prefix,
                     std::vector<std::string>& lost) {
  if (stored.kind != declared.kind) return;  // As a string, a nested value is its whole JSON.
  if (stored.kind == Kind::kList || stored.kind == Kind::kMap) {
    for (size_t i = 0; i < stored.children.size(); ++i) {
      add_lost_fields(stored.children[i].type, declared.children[i].type, prefix, lost);
    }
  }
  if (stored.kind != Kind::kStruct) return;
  const auto readers = readers_of(stored.children, declared.children);
  for (const Field& field : stored.children) {
    const std::string name = prefix + field.name;
    if (const auto reader = readers.find(&field); reader != readers.end()) {
      add_lost_fields(field.type, reader->second->type, name + ".", lost);
    } else if (std::ranges::count(lost, name) == 0) {
      lost.push_back(name);
    }
  }
}

/// The selected files that a write may replace, through whatever links or mounts it reads them.
std::vector<size_t> own_files(const Selection& selection, const write::Destination& destination) {
  if (!destination.table || destination.mode == write::WriteMode::kAppend || selection.snapshot->store->costs().remote)
    return {};
  const auto identity = [](const table::DataFile& file) {
    const write::Stamp stamp = write::stamp_of(write::resolved(file.path())).value_or(write::Stamp());
    return std::tuple(stamp.inode, stamp.size, stamp.mtime_ns);
  };
  std::set<std::tuple<uint64_t, uint64_t, int64_t>> stored;
  for (const table::DataFile& file : destination.table->files) stored.insert(identity(file));
  std::vector<size_t> files = selection.files();
  std::erase_if(files, [&](size_t file) { return !stored.contains(identity(selection.snapshot->files[file])); });
  return files;
}

std::string_view ways_out(const Selection& selection) {
  return selection.notes.empty() ? "write to another DEST, or give --allow-fewer-rows"
                                 : "--select looks mistyped, so first use a spelling from the note";
}

/// The table that the first so many of the later steps make.
Selection first_steps(Selection selection, size_t count) {
  selection.steps.later.resize(count);
  return selection;
}

/// `rows` are those of the source's files. `@explode` adds rows, which would hide any that are dropped, so the rows are
/// counted on either side of it too.
void refuse_dropped_rows(const TableSource& source, uint64_t rows, const std::string& path) {
  const auto refuse_fewer = [&](uint64_t kept, std::string_view dropper) {
    if (kept >= rows) return;
    refused("{}: is its own source, so the {} that {} would be lost; {}", path, counted(rows - kept, "row"), dropper,
            ways_out(source.selection));
  };
  // Even a group of one row keeps only the columns that are named, and `@all` then means few of them.
  const auto is_grouping = [](const Stage& stage) { return std::holds_alternative<Stage::Group>(stage.work); };
  if (source.pipeline && std::ranges::any_of(source.pipeline->stages, is_grouping)) {
    refused("{}: is its own source, so the rows that --select groups would be lost; {}", path,
            ways_out(source.selection));
  }
  const std::vector<Step>& steps = source.selection.steps.later;
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto* explode = std::get_if<Step::Explode>(&steps[i].form);
    if (explode == nullptr) continue;
    Selection before = first_steps(source.selection, i);
    refuse_fewer(before.count(source.io), "--select drops");
    Expression length = explode->list;
    length.operations.push_back({.call = exec::Call{exec::Call::Function::kLength}});
    before.steps.add_filter({{std::move(length), scan::Operator::kGt, {"0"}}});
    refuse_fewer(before.count(source.io), "@explode finds no element in");
    rows = first_steps(source.selection, i + 1).count(source.io);
  }
  refuse_fewer(source.rows->count(source.io), "--select drops");
}

}  // namespace

bool replaces_source(const TableSource& source, const write::Destination& destination) {
  return !own_files(source.selection, destination).empty();
}

void refuse_loss_of_source(const TableSource& source, const write::Destination& destination, bool allow_fewer_rows) {
  const Selection& selection = source.selection;
  const table::Snapshot& snapshot = *selection.snapshot;
  if (!destination.table || destination.mode == write::WriteMode::kAppend || snapshot.store->costs().remote) return;
  const std::vector<size_t> selected = selection.files();
  const bool may_drop_rows = allow_fewer_rows && selection.notes.empty();
  const bool is_whole = destination.mode == write::WriteMode::kOverwrite;
  const std::string& path = destination.path.native();

  std::map<write::Path, bool> is_selected;
  for (const table::DataFile& file : snapshot.files) is_selected[write::resolved(file.path())] = false;
  for (const size_t file : selected) is_selected[write::resolved(snapshot.files[file].path())] = true;
  // What is replaced together: the whole table, or a partition.
  const auto unit_of = [&](const table::DataFile& file) {
    return std::string(is_whole ? "" : table::parent_of(file.name()));
  };
  std::set<std::string> own_units;
  std::vector<const table::DataFile*> unread;
  for (const table::DataFile& file : destination.table->files) {
    const auto found = is_selected.find(write::resolved(file.path()));
    const bool is_read = found != is_selected.end() && found->second;
    if (is_read || (is_whole && found != is_selected.end())) own_units.insert(unit_of(file));
    if (!is_read) unread.push_back(&file);
  }
  if (own_units.empty()) return;

  for (const table::DataFile* file : unread) {
    if (!own_units.contains(unit_of(*file))) continue;
    const bool is_filtered_out = is_selected.contains(write::resolved(file->path()));
    if (is_filtered_out && may_drop_rows) continue;
    refused("{}: the source, with any --select, is only a part of it, so the rows of {} would be lost; {}", path,
            file->name(), is_filtered_out ? ways_out(selection) : "write to another DEST");
  }
  const auto schema = table::stored_schema(source.io, snapshot, selected);
  if (schema->failure) throw Error(*schema->failure);
  if (!schema->unreadable.empty()) {
    refused("{}: is its own source, so the corrupt file {} that was ignored would be lost; write to another DEST", path,
            snapshot.files[schema->unreadable.front()].name());
  }
  if (!may_drop_rows) refuse_dropped_rows(source, schema->rows, path);
}

void guard_changed_columns(const TableSource& source, const write::Destination& destination, const TakeNote& note) {
  if (!source.pipeline) return;
  std::multimap<std::string_view, std::string_view> written_as;  // Of the columns that are written whole and unchanged.
  for (size_t i = 0; i < source.rows->fields().size(); ++i) {
    const scan::ColumnRef* origin = source.pipeline->origin_of(i);
    if (origin != nullptr && origin->path.empty()) written_as.emplace(origin->root.name, source.rows->fields()[i].name);
  }
  if (destination.mode == write::WriteMode::kOverwritePartitions) {
    for (const table::PartitionColumn& column : destination.table->partition_columns) {
      const std::string& key = column.field.name;
      const auto [first, last] = written_as.equal_range(key);
      if (std::any_of(first, last, [&](const auto& entry) { return entry.second == key; })) continue;
      refused(
          "{}: is its own source, and --select does not keep its partition column '{}', so rows could take the place "
          "of "
          "others; use --mode overwrite",
          destination.path.native(), key);
    }
  }
  std::string changed;
  for (const Field& field : first_steps(source.selection, 0).fields(source.io)) {
    if (!written_as.contains(field.name)) add_item(changed, field.name);
  }
  if (!changed.empty()) note("the table replaces itself, and --select drops or changes: " + changed);
}

void note_copy_inside_source(const TableSource& source, const write::Destination& destination, const TakeNote& note) {
  if (source.folder.empty()) return;
  const write::Path folder = write::resolved(source.folder);
  const write::Path inside = destination.path.lexically_relative(folder);
  const auto is_partition = [](const write::Path& name) { return table::is_partition_name(name.native()); };
  // `.` and `..` are hidden names too, which covers the folder itself and all that is outside it.
  const auto is_hidden = [](const write::Path& name) { return table::is_hidden_name(name.native()); };
  if (std::ranges::any_of(inside, is_hidden)) return;
  if (!destination.is_one_file && std::ranges::all_of(inside, is_partition)) return;
  note(fmt::format("{} is inside the source table {}, so other programs may read it as more rows of that table",
                   destination.path.native(), folder.native()));
}

write::KeptTable keep_old_table(const write::Destination& destination, std::string_view why) {
  write::KeptTable kept{write::kept_path(destination.path)};
  const std::string from = shell_word(kept.path.native());
  const std::string to = shell_word(destination.path.native());
  // Run a second time, the command must not remove the table that it restored.
  const std::string clear = destination.is_one_file ? "" : fmt::format("test -d {} && rm -rf {} && ", from, to);
  kept.notes = {fmt::format("{}, so the old table is kept as {}", why, from),
                fmt::format("to restore it: {}mv {} {}", clear, from, to),
                fmt::format("to remove it: rm -rf {}", from)};
  if (table::parse_partition_name(destination.path.filename().native())) {
    kept.notes.emplace_back(
        "it lies inside the whole table, where another program's pattern with ** would read it too");
  }
  return kept;
}

write::KeptTable keep_for_lost_columns(const TableSource& source, const write::Destination& destination) {
  const Selection& selection = source.selection;
  const table::Snapshot& snapshot = *selection.snapshot;
  if (source.io.options().schema.empty()) return {};
  const auto schema = table::stored_schema(source.io, snapshot, own_files(selection, destination));
  Type declared = Type::of(Kind::kStruct);
  declared.children = *snapshot.declared;
  for (const table::PartitionColumn& column : snapshot.partition_columns) declared.children.push_back(column.field);
  std::vector<std::string> lost;
  for (const table::MergedSchema::Group& group : schema->groups) {
    Type stored = Type::of(Kind::kStruct);
    stored.children = group.schema->fields;
    add_lost_fields(stored, declared, "", lost);
  }
  if (lost.empty()) return {};

  std::string names;
  for (const std::string& name : lost) names += (names.empty() ? "" : ", ") + name;
  return keep_old_table(destination, "--schema leaves out " + names);
}

std::vector<Field> stored_fields(const table::MergedSchema& schema, const table::Snapshot& table) {
  if (schema.failure) throw Error(*schema.failure);
  std::vector<Field> fields(schema.fields.begin(), schema.fields.end());
  std::erase_if(fields, [&](const Field& field) { return is_partition_column(table, field); });
  return fields;
}

void refuse_clash(const table::MergedSchema& schema, std::span<const Field> fields,
                  const write::Destination& destination, const TakeNote& note) {
  const std::vector<Field> stored = stored_fields(schema, *destination.table);
  std::set<std::string_view> readable;
  for (const Field& field : stored) {
    if (find_unreadable(field.type) == nullptr) readable.insert(field.name);
  }
  const std::vector<Field> added = added_fields(fields, *destination.table);
  refuse_other_case(stored, added, destination);

  // The merged type hides what would clash with a third, such as durations in two units.
  std::deque<std::vector<Field>> old;
  table::FieldMerger merger;
  for (const table::MergedSchema::Group& group : schema.groups) {
    std::erase_if(old.emplace_back(group.schema->fields),
                  [&](const Field& field) { return !readable.contains(field.name); });
    merger.add(old.back(), "the table");
  }
  merger.add(added, "the new rows");
  for (const Field& field : merger.fields()) {
    if (const Type* clash = find_unreadable(field.type)) {
      throw Error(Fault::kRefused, clash->note + "; nothing was added")
          .in_file(destination.path.native())
          .in_column(field.name);
    }
  }
  if (const std::string names = names_only_in(added, stored); !names.empty()) {
    note("new to the table, and null in its old rows: " + names);
  }
  if (const std::string names = names_only_in(stored, added); !names.empty()) {
    note("missing from the new rows, and null in them: " + names);
  }
}

namespace {

/// What a child of `type` merges to, in the merged type.
const Type& merged_child(const Type& type, size_t child, const Type& merged) {
  if (type.kind != merged.kind) return type.children[child].type;
  if (type.kind != Kind::kStruct) return merged.children[child].type;
  return std::ranges::find(merged.children, type.children[child].name, &Field::name)->type;
}

/// Whether `test` holds for any part of a type, with what that merges to.
bool any_part(const Type& type, const Type& merged, bool (*test)(const Type&, const Type&)) {
  for (size_t i = 0; i < type.children.size(); ++i) {
    if (any_part(type.children[i].type, merged_child(type, i, merged), test)) return true;
  }
  return test(type, merged);
}

bool may_not_fit(const Type& type, const Type& merged) {
  if (type.duration_scale && merged.duration_scale) return type.duration_scale != merged.duration_scale;
  return merged.kind == Kind::kFloat && (type.kind == Kind::kDecimal || (type.kind == Kind::kInt && type.bits == 64));
}

bool becomes_float(const Type& type, const Type& merged) {
  return type.kind == Kind::kInt && merged.kind == Kind::kFloat;
}

bool loses_geometry(const Type& type, const Type& merged) {
  return type.kind == Kind::kGeometry && merged.kind == Kind::kBinary;
}

bool mixes_systems(const Type& type, const Type& merged) {
  return type.kind == Kind::kGeometry && merged.kind == Kind::kGeometry && !spatial_of(merged);
}

void check_fit(const Column& column, const Type& merged) {
  for (size_t i = 0; i < column.type->children.size(); ++i) {
    check_fit(column.children[i], merged_child(*column.type, i, merged));
  }
  if (!may_not_fit(*column.type, merged)) return;
  std::vector<uint32_t> all(column.size);
  std::iota(all.begin(), all.end(), 0);
  Column copy;
  take(column, all, copy);
  cast_column(copy, merged);
}

exec::TakeBatch fit_check(std::span<const Field> fields, std::span<const Field> merged, const std::string& table) {
  std::vector<std::pair<size_t, Field>> at_risk;
  for (size_t i = 0; i < fields.size(); ++i) {
    const auto twin = std::ranges::find(merged, fields[i].name, &Field::name);
    if (twin != merged.end() && any_part(fields[i].type, twin->type, may_not_fit)) at_risk.emplace_back(i, *twin);
  }
  return [at_risk = std::move(at_risk), table](const Batch& batch) {
    for (const auto& [place, field] : at_risk) {
      try {
        check_fit(batch.columns[place], field.type);
      } catch (const Error& error) {
        throw Error(error.fault(), error.cause() + ", which the old and the new rows merge to; nothing was added")
            .in_file(table)
            .in_column(field.name);
      }
    }
  };
}

}  // namespace

exec::TakeBatch check_merged_values(const IoContext& io, std::span<const Field> added, std::span<const Field> stored,
                                    const write::Destination& destination, const TakeNote& note) {
  const std::vector<Field> old(stored.begin(), stored.end());
  const std::vector<Field> fresh(added.begin(), added.end());
  table::FieldMerger merger;
  merger.add(old, "the table");
  merger.add(fresh, "the new rows");
  std::vector<Field> merged = merger.fields();
  // Names that come twice cannot be told apart here.
  const auto is_unique = [&](const Field& field) { return std::ranges::count(merged, field.name, &Field::name) == 1; };
  std::vector<Field> shared;
  std::string at_risk;
  for (size_t i = 0; i < old.size(); ++i) {
    if (!is_unique(old[i])) continue;
    shared.push_back(merged[i]);
    if (any_part(old[i].type, merged[i].type, may_not_fit))
      at_risk += (at_risk.empty() ? "" : ",") + escape(old[i].name);
    const auto twin = std::ranges::find(added, old[i].name, &Field::name);
    if (twin != added.end() &&
        (any_part(old[i].type, merged[i].type, becomes_float) || any_part(twin->type, merged[i].type, becomes_float))) {
      note(
          fmt::format("'{}' is {} in the table but {} in the new rows, so it reads as {}; Spark may refuse such a "
                      "table until it is rewritten",
                      old[i].name, type_name(old[i].type), type_name(twin->type), type_name(merged[i].type)));
    }
    if (any_part(old[i].type, merged[i].type, loses_geometry)) {
      note(
          fmt::format("'{}' is plain binary in the new rows, so the table's geometries read as that too", old[i].name));
    }
    if (any_part(old[i].type, merged[i].type, mixes_systems)) {
      note(fmt::format("'{}' has another coordinate reference system, or other edges, than in the table", old[i].name));
    }
  }
  const std::string& path = destination.path.native();
  if (!at_risk.empty()) {
    const TableSource table(io, {path}, at_risk);
    exec::read_in_order(io, *table.rows, fit_check(table.rows->fields(), shared, path));
  }
  return fit_check(added, shared, path);
}

}  // namespace parquetfs::views
