#include "views/write/text_table.h"

#include <algorithm>
#include <filesystem>

#include "core/base/error.h"
#include "core/import/types/reading.h"
#include "core/io/local/local_store.h"
#include "core/parquet/write/file_writer.h"
#include "core/table/catalog/source_names.h"
#include "core/table/plain/partitions.h"
#include "core/table/plain/sources.h"
#include "core/value/parse/ddl.h"
#include "core/write/commit/staging.h"
#include "views/output/written_fields.h"
#include "views/path/columns.h"

namespace parquetfs::views {
namespace {

bool is_pipe(const std::string& path) {
  std::error_code missing;
  return path == "-" || std::filesystem::is_other(path, missing);
}

/// Names the files as a list or a glob of Parquet files would. One that is named alone has no folders.
table::Snapshot list_files(const IoContext& io, std::vector<std::string> sources,
                           const std::vector<std::string>& paths) {
  table::Snapshot table{.store = io::local_store(), .version = "text"};
  const bool is_alone = paths.size() == 1 && paths == sources;
  std::erase_if(sources, is_pipe);
  const std::string base =
      is_alone || sources.empty() ? "" : table::common_folder(io, *table.store, table::absolute_sources(sources));
  for (const std::string& path : paths) {
    const std::string whole = table::absolute_sources({path}).front();
    const bool has_folders = !base.empty() && whole.starts_with(base) && !is_pipe(path);
    table.files.push_back(
        {.info = {.path = path}, .name = whole.substr(has_folders ? base.size() : table::parent_of(whole).size())});
  }
  table.declared = std::make_shared<const std::vector<Field>>();  // There are no footers to ask.
  table::add_hive_partitions(io, table);
  table.declared.reset();
  return table;
}

const Field* field_named(std::span<const Field> fields, std::string_view name) {
  const auto found = std::ranges::find_if(fields, [&](const Field& field) { return same_letters(field.name, name); });
  return found == fields.end() ? nullptr : &*found;
}

/// Reads a key's values as the field's type. Changes nothing, and returns the file, if one is not of that type.
const table::DataFile* retype(table::Snapshot& table, size_t key, const Field& field, const std::string& date_format) {
  std::vector<Value> values;
  for (const table::DataFile& file : table.files) {
    const auto* text = std::get_if<std::string>(&file.partition[key].shown);
    std::optional<Value> value =
        text ? import::read_value({.type = field.type, .date_format = date_format}, *text) : Value();
    if (!value) return &file;
    values.push_back(*std::move(value));
  }
  table.partition_columns[key] = {{field.name, field.type}, field.type};
  for (size_t i = 0; i < values.size(); ++i) table.files[i].partition[key] = {true, values[i], values[i]};
  return nullptr;
}

}  // namespace

TextTable::TextTable(const IoContext& io, const std::vector<std::string>& sources, import::TextOptions options,
                     std::optional<std::vector<std::string>> wanted, TakeNote note)
    : io_(io), wanted_(std::move(wanted)), note_(each_once(std::move(note))) {
  const std::vector<std::string> paths = import::text_paths(io, sources);
  listed_ = list_files(io, sources, paths);
  for (const table::PartitionColumn& column : listed_.partition_columns)
    options.folder_keys.push_back(column.field.name);
  text_ = import::open_text(io, paths, options, note_);

  const std::string& schema = io.options().schema;
  const std::vector<Field> declared = schema.empty() ? std::vector<Field>() : parse_ddl(schema);
  for (size_t key = 0; key < options.folder_keys.size(); ++key) {
    const std::string& name = options.folder_keys[key];
    for (table::DataFile& file : listed_.files)
      file.partition[key].present = true;  // Null where it has no such folder.
    if (text_->has_column(name)) continue;
    if (const Field* field = field_named(declared, name)) {
      if (const table::DataFile* misfit = retype(listed_, key, *field, options.date_format)) {
        refused("{}: column '{}': its folder's '{}' does not fit {}, which --schema asks for", misfit->info.path, name,
                std::get<std::string>(misfit->partition[key].shown), type_name(field->type));
      }
    } else if (const Field* expected = field_named(options.expected, name)) {
      retype(listed_, key, *expected, options.date_format);
    }
  }
  choose_columns();
}

void TextTable::choose_columns() {
  table_ = listed_;
  for (size_t key = listed_.partition_columns.size(); key-- > 0;) {
    const std::string& name = listed_.partition_columns[key].field.name;
    if (text_->has_column(name)) {
      note_(fmt::format("column '{0}' comes from the text, and not from its {0}= folders", name));
    } else if (wanted_ && std::ranges::none_of(*wanted_, [&](const auto& one) { return same_letters(one, name); })) {
      note_(fmt::format("the table has no column '{0}', so the {0}= folders give none; --select @all adds it", name));
    } else {
      continue;
    }
    table_.partition_columns.erase(table_.partition_columns.begin() + key);
    for (table::DataFile& file : table_.files) file.partition.erase(file.partition.begin() + key);
  }

  TableQuery keys{std::make_shared<const table::Snapshot>(table_),
                  {.columns = Columns({}, table_.partition_columns).all()}};
  const std::vector<Field> key_fields = prepare_written_fields(keys);
  folder_values_.clear();
  for (const table::DataFile& file : keys.snapshot->files) {
    std::vector<Value>& values = folder_values_.emplace_back();
    for (const scan::ColumnRef& column : keys.query.columns) values.push_back(file.partition[column.partition].shown);
  }

  own_columns_.clear();
  fields_.clear();
  for (size_t i = 0; i < text_->fields().size(); ++i) {
    if (field_named(key_fields, text_->fields()[i].name) != nullptr) continue;
    own_columns_.push_back(i);
    fields_.push_back(text_->fields()[i]);
  }
  fields_.insert(fields_.end(), key_fields.begin(), key_fields.end());
}

bool TextTable::read_text(const import::TextSource::TakeFileBatch& take) {
  const bool fits = text_->read_files([&](size_t file, Batch& batch) {
    Batch own{batch.rows};
    for (const size_t column : own_columns_) own.columns.push_back(std::move(batch.columns[column]));
    take(file, own);
  });
  // A key of JSON may first appear in the last row.
  const auto is_in_text = [&](const table::PartitionColumn& column) { return text_->has_column(column.field.name); };
  if (fits && std::ranges::none_of(table_.partition_columns, is_in_text)) return true;
  choose_columns();
  return false;
}

bool TextTable::read(const exec::TakeBatch& take) {
  return read_text([&](size_t file, Batch& batch) {
    for (const Value& value : folder_values_[file]) {
      const Type& type = fields_[batch.columns.size()].type;
      fill_column(type, value, batch.rows, batch.columns.emplace_back());
    }
    take(batch);
  });
}

std::shared_ptr<const table::Snapshot> TextTable::convert(write::WorkFolder& work,
                                                          const write::Destination& destination) {
  const parquet::FileOptions quick{.compression = {.level = 1}, .row_group_rows = 100'000};
  const auto path_of = [&](size_t file) { return work.path() / fmt::format("text-{}", file); };
  std::vector<size_t> converted;
  for (bool is_done = false; !is_done;) {
    converted.clear();
    std::unique_ptr<write::Staging> staging;
    std::unique_ptr<write::OutputFile> output;
    std::optional<parquet::FileWriter> writer;
    const auto finish = [&] {
      writer->finish();
      output->close();
    };
    const auto start = [&](size_t file) {
      if (writer) finish();
      staging = write::stage_file(work, destination, path_of(converted.emplace_back(file)));
      output = staging->create("");
      writer.emplace(io_.pool(), std::vector(fields_.begin(), fields_.begin() + own_columns_.size()), quick,
                     [&](std::string_view bytes) { output->write(bytes); });
    };
    start(0);  // Even with no rows, it gives the columns.
    is_done = read_text([&](size_t file, Batch& batch) {
      if (file != converted.back()) start(file);
      writer->add(batch, 0, batch.rows);
    });
    if (is_done) finish();
  }
  auto table = std::make_shared<table::Snapshot>(table_);
  table->files.clear();
  for (const size_t file : converted) {
    table->files.emplace_back(table_.files[file]).info = table::stat_source(io_, *table->store, path_of(file));
  }
  return table;
}

}  // namespace parquetfs::views
