#include "views/write/write_job.h"

#include <algorithm>

#include "core/io/http/url.h"
#include "core/io/stores.h"
#include "core/parquet/write/kept_keys.h"
#include "core/table/catalog/source_names.h"
#include "core/table/schema/merged_schema.h"
#include "core/write/layout/table_writer.h"
#include "views/meta/report/plain_text.h"
#include "views/output/written_fields.h"
#include "views/write/deletion.h"
#include "views/write/safeguards.h"
#include "views/write/write_options.h"

namespace parquetfs::views {
namespace {

std::shared_ptr<io::Store> remote_store_of(const std::vector<std::string>& sources, const ReadOptions& options) {
  if (std::ranges::none_of(sources, io::store_kind_of)) return nullptr;
  table::absolute_sources(sources);  // Refuses a mix.
  return table::store_of(sources, options);
}

bool are_text(const std::vector<std::string>& sources) {
  const auto text = std::ranges::find_if(sources, import::is_text_source);
  if (text == sources.end()) return false;
  const auto table = std::ranges::find_if_not(sources, import::is_text_source);
  if (table == sources.end()) return true;
  if (std::error_code missing; io::scheme_of(*table).empty() && !std::filesystem::exists(*table, missing)) {
    not_found("{}: no such file or folder", *table);
  }
  import::refuse_text_with_table(*text, table::shown_source(*table));
}

write::Path checked_destination(const std::string& typed, const WriteOptions& options, bool is_text) {
  if (typed.empty()) fail(Fault::kUsage, "DEST is empty");
  if (typed == "-") fail(Fault::kUsage, "DEST cannot be standard output; see `parquetfs cat SOURCE @all.parquet`");
  if (!io::scheme_of(typed).empty()) fail(Fault::kUsage, "DEST must be a local path, not a URL");
  if (is_text && options.deleted) fail(Fault::kUsage, "--delete is for Parquet, and the source is text");
  if (!is_text && !options.text_option.empty()) {
    fail(Fault::kUsage, "{} is for text, and the source is not a text file", options.text_option);
  }
  check_layout_options(options, write::names_one_file(typed));
  return write::resolved(typed);
}

/// Booleans and times are text to a reader of folders, but new text must be read as the text that named them was.
bool is_partitioned_by_text(const table::Snapshot& table, size_t partition) {
  std::vector types{Type::of(Kind::kBool)};
  for (const int digits : {6, 9}) {
    types.insert(types.end(), {Type::time(digits), Type::timestamp(digits, false), Type::timestamp(digits, true)});
  }
  const auto prints_so = [&](const table::DataFile& file) {
    return std::ranges::any_of(
        types, [&](const Type& type) { return spelt_alike(type, file.partition()[partition]).has_value(); });
  };
  const auto has_value = [&](const table::DataFile& file) { return !is_null(file.partition()[partition].shown); };
  return table.partition_columns[partition].by_spelling && std::ranges::any_of(table.files, has_value) &&
         !std::ranges::all_of(table.files, prints_so);
}

/// What a partitioned write of no rows leaves: no folder could name the partition columns.
bool is_flat_and_empty(const IoContext& io, const table::Snapshot& table) {
  if (!table.partition_columns.empty()) return false;
  const auto schema = table::merged_schema(io, table);
  return schema->rows == 0 && schema->unreadable.empty();
}

bool derives_columns(const WriteOptions& options) {
  const std::string lists =
      options.sort_by.value_or("") + options.zorder_by + options.partition_by.value_or("") + options.bloom.value_or("");
  return lists.find('~') != std::string::npos;
}

ReadOptions plain_options(const ReadOptions& given) {
  return {.threads = given.threads,
          .memory = given.memory / shares::kOldTable.parts,
          .ignore_corrupt_files = given.ignore_corrupt_files};
}

}  // namespace

WriteJob::WriteJob(Runtime& runtime, std::vector<std::string> sources, const std::string& destination,
                   WriteOptions options, TakeNote note)
    : io_(runtime),
      sources_(std::move(sources)),
      options_(std::move(options)),
      note_(std::move(note)),
      remote_store_(remote_store_of(sources_, runtime.options())),
      remote_text_(remote_store_ ? import::remote_text_files(io_, remote_store_, sources_)
                                 : std::vector<import::TextFile>()),
      is_text_(!remote_text_.empty() || are_text(sources_)),
      is_one_file_(write::names_one_file(destination)),
      plain_runtime_(plain_options(runtime.options())),
      work_(checked_destination(destination, options_, is_text_), note_) {
  if (!options_.deleted) return;
  check_deletion(sources_, work_.destination(), options_, runtime.options());
  options_.mode = write::WriteMode::kDelete;
  options_.replaces_source = true;
}

WriteTotals WriteJob::run() {
  try {
    work_.acquire();
    const bool replaces = options_.mode != write::WriteMode::kError && options_.mode != write::WriteMode::kAppend;
    if (replaces && write::is_taken(work_.destination())) work_.exclude_table_writers();
    const WriteTotals totals = options_.deleted ? delete_rows() : write();
    // Removing an old table can take long, and abandon() can no longer shorten that once the job is being destroyed.
    const Lock held(work_.mutex());
    if (work_.is_published()) work_.remove();
    return totals;
  } catch (const std::exception&) {
    work_.refuse_if_taken_over();
    throw;
  }
}

/// Every footer is read: any one file or folder can decide the type that new text is read as.
void WriteJob::inspect_destination() {
  destination_ = write::inspect_destination(plain_io_, work_, is_one_file_, options_.mode);
  if (destination_.keeps_rows() && !options_.partition_by.value_or("").empty() &&
      is_flat_and_empty(plain_io_, *destination_.table)) {
    write::Destination replaced =
        write::inspect_destination(plain_io_, work_, is_one_file_, write::WriteMode::kOverwrite);
    // Another program may have added rows since the first look.
    if (replaced.table && is_flat_and_empty(plain_io_, *replaced.table)) destination_ = std::move(replaced);
  }
  if (destination_.keeps_rows()) {
    old_schema_ = table::merged_schema(plain_io_, *destination_.table);
    old_fields_ = stored_fields(*old_schema_, *destination_.table);
  }
  plain_runtime_.caches().clear();
}

WriteTotals WriteJob::write() {
  inspect_destination();
  is_text_ ? open_text() : open_table();
  for (;;) {
    if (const std::optional<WriteTotals> totals = attempt()) return *totals;
  }
}

WriteTotals WriteJob::delete_rows() {
  destination_ = write::inspect_destination(plain_io_, work_, is_one_file_, options_.mode);
  if (!destination_.stamp) not_found("{}: no such file or folder", sources_.front());
  if (!destination_.table) refused("{}: holds no Parquet files", sources_.front());
  plain_runtime_.caches().clear();
  const std::unique_ptr<write::Staging> staging =
      is_one_file_ ? write::stage_file(work_, destination_) : write::stage_folder(work_, destination_, {});
  const Deletion deletion =
      stage_deletion(io_, options_, destination_, *staging, note_, [this](double share) { progress_ = share; });
  if (deletion.rows == 0) return {};
  guard_index(deletion.lost_index);
  commit(*staging);
  return {deletion.rows, staging->files(), staging->bytes(), deletion.removed_files};
}

void WriteJob::open_table() {
  const TableSource source(io_, sources_, options_.select, remote_store_);
  std::ranges::for_each(source.selection.notes, note_);
  refuse_loss_of_source(source, destination_, options_.allow_fewer_rows);
  destination_.kept = keep_for_lost_columns(source, destination_);
  options_.replaces_source = replaces_source(source, destination_);
  if (options_.replaces_source) guard_changed_columns(source, destination_, note_);
  if (!options_.replaces_source) note_copy_inside_source(source, destination_, note_);
  options_.file.source_columns = source.table_columns();
  options_.source = source.rows->metadata();
  std::ranges::for_each(options_.source.losses, note_);
  table_ = source.rows;
}

std::vector<Field> WriteJob::expected_fields() const {
  std::vector<Field> fields = old_fields_;
  if (!destination_.keeps_rows()) return fields;
  const table::Snapshot& table = *destination_.table;
  for (size_t i = 0; i < table.partition_columns.size(); ++i) {
    if (is_partitioned_by_text(table, i)) fields.push_back(table.partition_columns[i].field);
  }
  return fields;
}

void WriteJob::open_text() {
  import::TextOptions text = options_.text;
  text.expected = expected_fields();
  text.progress = [this](double share) { progress_ = share; };
  // Folders add no column to a table unasked.
  std::optional<std::vector<std::string>> wanted;
  if (!old_fields_.empty() && options_.select.empty()) {
    std::ranges::transform(old_fields_, std::back_inserter(wanted.emplace()), &Field::name);
    for (const table::PartitionColumn& column : destination_.table->partition_columns)
      wanted->push_back(column.field.name);
  }
  text_.emplace(io_, sources_, remote_text_.empty() ? import::local_text_files(io_, sources_) : remote_text_,
                std::move(text), std::move(wanted), note_);
}

std::optional<WriteTotals> WriteJob::attempt() {
  try {
    is_reading_ = false;
    rows_taken_ = 0;
    const std::string& temp_dir = io_.options().temp_dir;
    return write_rows(text_ ? text_->rows(options_.select, temp_dir.empty() ? work_.path().native() : temp_dir,
                                          [this] { is_reading_ = true; })
                            : table_);
  } catch (const exec::FieldsChanged&) {
    return std::nullopt;
  } catch (const Error&) {
    // For --select or a function, a name or a type is a mistake only if the rest of the text does not make it right.
    if (!text_ || (options_.select.empty() && !derives_columns(options_)) || is_reading_ || !text_->read_to_end())
      throw;
    return std::nullopt;
  }
}

std::optional<WriteTotals> WriteJob::write_rows(exec::RowsPtr source) {
  OptionColumns columns(std::move(source), !options_.select.empty());
  write::Layout layout = choose_layout(options_, columns, destination_, note_);
  const std::span<const Field> fields = columns.written_fields();
  layout.file.found_binary = [this](const std::string& column) {
    if (!old_fields_.empty()) {
      throw Error(Fault::kRefused, "the new rows hold text that is not UTF-8; nothing was added")
          .in_file(destination_.path.native())
          .in_column(column);
    }
    options_.file.binary.insert(column);
    note_(fmt::format("'{}' holds text that is not UTF-8, so it is written as binary", column));
  };
  if (!old_fields_.empty()) refuse_clash(*old_schema_, fields, destination_, note_);
  std::vector<Field> partition_columns;
  partition_columns.reserve(layout.partition_by.size());
  for (const size_t place : layout.partition_by) partition_columns.push_back(fields[place]);

  const std::unique_ptr<write::Staging> staging =
      is_one_file_ ? write::stage_file(work_, destination_)
                   : write::stage_folder(work_, destination_, std::move(partition_columns));
  const exec::TakeBatch check_merged =
      old_fields_.empty() ? nullptr : check_merged_values(plain_io_, fields, old_fields_, destination_, note_);
  const auto check = [&, check_derived = columns.check()](const Batch& batch) {
    if (check_merged) check_merged(batch);
    if (check_derived) check_derived(batch);
    rows_taken_ += batch.rows;
  };
  const exec::TakeProgress progress = [this](double share) { progress_ = share; };
  is_reading_ = true;
  // Text tells its own progress, by bytes.
  const std::optional<uint64_t> rows =
      write::write_table(io_, *columns.rows(), layout, *staging, check, text_ ? nullptr : progress);
  if (!rows) {
    note_(fmt::format(
        "the source's files are not in one order together, so the copy declares none; --sort-by {} sorts it",
        shell_word(sort_list(fields, layout.file.sorted_by))));
    options_.source.sorted_by.clear();
  }
  // A column that turned out to be binary is a string in the files that were finished before.
  if (!rows || (!is_one_file_ && options_.file.binary != layout.file.binary)) return std::nullopt;
  if (*rows == 0 && !old_fields_.empty()) return WriteTotals{};
  if (const auto& keys = layout.file.keys) guard_index(keys->lost_index(staging->files(), *rows, layout.keeps_order()));

  commit(*staging);
  if (const std::string why = write::spark_refusal(fields, *rows > 0 ? layout.partition_by : std::vector<size_t>());
      !why.empty()) {
    note_("Spark will refuse these files: " + why);
  }
  if (!staging->empty_partition().empty()) {
    note_(fmt::format("Spark cannot open a table that has the folder {}, which is for empty text",
                      staging->empty_partition()));
  }
  return WriteTotals{*rows, staging->files(), staging->bytes()};
}

void WriteJob::commit(write::Staging& staging) {
  std::error_code gone;
  const write::Path working_folder = std::filesystem::current_path(gone);
  const auto is_working_folder = [&] { return std::filesystem::equivalent(working_folder, ".", gone); };
  const bool was_working_folder = is_working_folder();
  const Lock held(work_.mutex());
  staging.commit(IoContext(io_.runtime(), work_.stop()));
  if (was_working_folder && !is_working_folder()) {
    note_("the working folder was replaced; `cd .` takes a shell into the new one");
  }
}

void WriteJob::guard_index(std::string_view lost) {
  if (lost.empty()) return;
  const std::string why = fmt::format(
      "pandas stored its index '{}' as a range, in no column, and these files cannot keep it "
      "(to_parquet(index=True) makes it a column)",
      lost);
  if (options_.replaces_source && destination_.kept.path.empty()) {
    destination_.kept = keep_old_table(destination_, why);
  } else {
    note_(why);
  }
}

std::optional<double> WriteJob::progress() const {
  const double share = progress_;
  return share < 0 ? std::nullopt : std::optional(share);
}

bool WriteJob::abandon() {
  work_.request_stop();
  std::unique_lock held(work_.mutex());
  if (work_.is_published()) return false;
  work_.remove();
  held.release();
  return true;
}

}  // namespace parquetfs::views
