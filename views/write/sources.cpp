#include "views/write/sources.h"

#include <algorithm>
#include <filesystem>

#include "core/base/error.h"
#include "core/import/types/reading.h"
#include "core/io/local/local_store.h"
#include "core/table/catalog/source_names.h"
#include "core/table/plain/partitions.h"
#include "core/table/plain/sources.h"
#include "core/value/parse/ddl.h"
#include "views/path/columns.h"
#include "views/path/names.h"
#include "views/path/slips.h"
#include "views/tree/location.h"

namespace parquetfs::views {
namespace {

/// Takes the steps, and returns the columns.
std::vector<std::string> follow_select(std::string_view select, const std::function<bool(std::string_view)>& enter) {
  const std::vector<std::string_view> names = split_path(select);
  size_t entered = 0;
  while (entered < names.size() && enter(names[entered])) ++entered;
  if (entered + 1 < names.size())
    not_found("--select: unknown folder or step '{}'{}", names[entered], slip_hint(names[entered]));
  if (entered == names.size()) return {std::string(kAllColumns)};
  const std::vector<std::string_view> columns = split(names.back(), ",");
  if (std::ranges::count(columns, "") > 0) not_found("--select: a column's name is missing in '{}'", names.back());
  return {columns.begin(), columns.end()};
}

bool is_pipe(const std::string& path) {
  std::error_code missing;
  return path == "-" || std::filesystem::is_other(path, missing);
}

/// Names the files as a list or a glob of Parquet files would. A file that is named alone has no folders.
table::Snapshot list_files(const IoContext& io, std::vector<std::string> sources,
                           const std::vector<import::TextFile>& files) {
  const std::shared_ptr<io::Store>& remote = files.front().remote;
  table::Snapshot table{.store = remote ? remote : io::local_store(), .version = "text"};
  const bool is_alone =
      files.size() == 1 && sources.size() == 1 && files.front().info.path == table::shown_source(sources.front());
  std::erase_if(sources, is_pipe);
  const std::string base =
      is_alone || sources.empty() ? "" : table::common_folder(io, *table.store, table::absolute_sources(sources));
  for (const import::TextFile& file : files) {
    const std::string& path = file.info.path;
    const std::string whole = remote ? path : table::absolute_sources({path}).front();
    const bool has_folders = !base.empty() && whole.starts_with(base) && !is_pipe(path);
    table.add_file(io.budget(), {.path = path},
                   whole.substr(has_folders ? base.size() : table::parent_of(whole).size()));
  }
  table.declared = std::make_shared<const std::vector<Field>>();  // There are no footers to ask.
  table::add_hive_partitions(io, table);
  table.declared.reset();
  return table;
}

const Field* field_named(std::span<const Field> fields, std::string_view name) {
  auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end())
    found = std::ranges::find_if(fields, [&](const Field& field) { return same_letters(field.name, name); });
  return found == fields.end() ? nullptr : &*found;
}

std::string local_folder_of(const table::Snapshot& table) {
  if (table.store->costs().remote || table.files.empty()) return {};
  const std::string path = table.files.front().path();
  const std::string name = table.files.front().name();
  return path.ends_with(name) ? path.substr(0, path.size() - name.size()) : "";
}

/// Reads a key's values as the field's type. Changes nothing, and returns the file, if a value is not of that type.
const table::DataFile* retype(table::Snapshot& table, size_t key, const Field& field, const std::string& date_format) {
  std::vector<Value> values;
  for (const table::DataFile& file : table.files) {
    const auto* text = std::get_if<std::string>(&file.partition()[key].shown);
    std::optional<Value> value =
        text ? import::read_value({.type = field.type, .date_format = date_format}, *text) : Value();
    if (!value) return &file;
    values.push_back(*std::move(value));
  }
  table.partition_columns[key] = {{field.name, field.type}, field.type};
  for (const auto& [file, partition] : table.edit_partitions()) {
    const Value& value = values[static_cast<size_t>(&file - table.files.data())];
    partition[key] = {true, value, value};
  }
  return nullptr;
}

}  // namespace

TableSource::TableSource(const IoContext& context, const std::vector<std::string>& sources, std::string_view select,
                         std::shared_ptr<io::Store> store)
    : io(context) {
  table::ListingCache listings = table::listings_of(sources, io.options(), std::move(store));
  listings.require_data(io, table::shown_source(sources.front()));
  Location location(io, listings);
  const std::vector<std::string> columns =
      follow_select(select, [&](std::string_view name) { return location.enter(name); });
  if (location.listing().of == table::Listing::Of::kNamespace) {
    if (columns.front() != kAllColumns) location.require_table(columns.front());
    refused("{}: is not one table; name one with --select, such as shop/orders", location.listing().own_folder.path);
  }
  if (!location.has_table()) {
    refused("{}: is a folder of tables; name one of them, or join them with --select @recursive",
            table::shown_source(sources.front()));
  }
  selection = location.selection();
  if (location.listing().of == table::Listing::Of::kFolder || location.listing().of == table::Listing::Of::kRecursive)
    folder = local_folder_of(*selection.snapshot);
  TableQuery bound = selection.bind(io, columns, Output::kParquet);
  pipeline = bound.pipeline;
  rows = std::make_shared<WrittenRows>(io, std::move(bound), KeepLayout::kYes);
}

std::vector<Field> TableSource::table_columns() const {
  const auto schema = table::merged_schema(io, *selection.snapshot, selection.files());
  std::vector<Field> columns(schema->fields.begin(), schema->fields.end());
  std::erase_if(columns, [](const Field& column) { return find_unreadable(column.type) != nullptr; });
  return columns;
}

TextTable::TextTable(const IoContext& io, const std::vector<std::string>& sources,
                     const std::vector<import::TextFile>& files, import::TextOptions options,
                     std::optional<std::vector<std::string>> wanted, TakeNote note)
    : io_(io), wanted_(std::move(wanted)), note_(each_once(std::move(note))) {
  listed_ = list_files(io, sources, files);
  for (const table::PartitionColumn& column : listed_.partition_columns)
    options.folder_keys.push_back(column.field.name);
  text_.emplace(io, files, options, note_);

  const std::string& schema = io.options().schema;
  const std::vector<Field> declared = schema.empty() ? std::vector<Field>() : parse_ddl(schema);
  for (size_t key = 0; key < options.folder_keys.size(); ++key) {
    const std::string& name = options.folder_keys[key];
    for (const auto& [file, partition] : listed_.edit_partitions())
      partition[key].present = true;  // Null where it has no such folder.
    if (text_->has_column(name)) continue;
    if (const Field* field = field_named(declared, name)) {
      if (const table::DataFile* misfit = retype(listed_, key, *field, options.date_format)) {
        refused("{}: column '{}': its folder's '{}' does not fit {}, which --schema asks for", misfit->path(), name,
                std::get<std::string>(misfit->partition()[key].shown), type_name(field->type));
      }
    } else if (const Field* expected = field_named(options.expected, name)) {
      retype(listed_, key, *expected, options.date_format);
    }
  }
}

exec::RowsPtr TextTable::rows(std::string_view select, const std::string& spill_folder,
                              const std::function<void()>& on_reading) const {
  auto table = std::make_shared<table::Snapshot>(listed_);
  std::vector<Field> stored(text_->fields().begin(), text_->fields().end());
  for (size_t key = listed_.partition_columns.size(); key-- > 0;) {
    const std::string& name = listed_.partition_columns[key].field.name;
    if (text_->has_column(name)) {
      note_(fmt::format("column '{0}' comes from the text, and not from its {0}= folders", name));
    } else if (wanted_ && std::ranges::none_of(*wanted_, [&](const auto& one) { return same_letters(one, name); })) {
      note_(fmt::format("the table has no column '{0}', so the {0}= folders give none; --select @all adds it", name));
    } else {
      std::erase_if(stored, [&](const Field& stand_in) { return same_letters(stand_in.name, name); });
      continue;
    }
    table->partition_columns.erase(table->partition_columns.begin() + key);
    for (const auto& [file, partition] : table->edit_partitions()) partition.erase(partition.begin() + key);
  }
  table->declared = std::make_shared<const std::vector<Field>>(std::move(stored));

  Selection selection{table};
  const auto take_step = [&](std::string_view name) {
    if (is_step(name)) selection.add_step(io_, name);
    return is_step(name);
  };
  const std::vector<std::string> columns = follow_select(select, take_step);
  TableQuery bound = selection.bind(io_, columns, Output::kParquet);
  std::ranges::for_each(selection.notes, std::cref(note_));
  const std::vector<Field> fields = prepare_written_fields(bound);
  std::vector<Field> scanned(bound.query.columns.size());
  std::ranges::transform(bound.query.columns, scanned.begin(), [](const scan::ColumnRef& column) {
    return Field{column.label, column.type()};
  });
  exec::RowsPtr rows =
      scan::scan_stream(*text_, bound.snapshot, bound.query, bound.pipeline ? scanned : fields, spill_folder);
  if (!bound.pipeline) return rows;
  const auto open = [rows, on_reading](size_t segment, const IoContext& io) {
    on_reading();
    return rows->open(segment, io);
  };
  Pipeline pipeline = *bound.pipeline;
  pipeline.fields = fields;
  return run_pipeline(io_, pipeline, exec::make_rows(scanned, rows->segment_count(), open));
}

bool TextTable::read_to_end() const {
  try {
    exec::read_in_order(io_, *text_, [](const Batch&) {});
    return false;
  } catch (const exec::FieldsChanged&) {
    return true;
  }
}

}  // namespace parquetfs::views
