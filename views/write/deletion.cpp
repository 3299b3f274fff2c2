#include "views/write/deletion.h"

#include <algorithm>
#include <compare>
#include <map>
#include <set>

#include "core/base/error.h"
#include "core/io/http/url.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/parquet/write/file_writer.h"
#include "core/parquet/write/kept_keys.h"
#include "views/path/columns.h"
#include "views/path/names.h"
#include "views/path/slips.h"
#include "views/path/steps.h"
#include "views/write/sources.h"

namespace parquetfs::views {
namespace {

/// Any other step starts with a word of its own, such as `@head`.
bool is_filter_step(std::string_view name) {
  const std::string_view word = name.substr(0, name.find_first_of("~=<>!."));
  const bool is_column = !word.starts_with('@') || word == kFileColumn || word == kRowColumn ||
                         whole_number<size_t>(word.substr(1)).has_value();
  return is_column && is_step(name);
}

void check_filters(std::string_view filters) {
  try {
    const std::vector<std::string_view> names = split_path(filters);
    if (names.empty()) not_found("it needs a filter, such as user_id=7");
    Steps steps;
    for (const std::string_view name : names) {
      if (!is_filter_step(name)) not_found("'{}' is not a filter, such as user_id=7{}", name, slip_hint(name));
      steps.add(name);
    }
  } catch (const Error& error) {
    fail(Fault::kUsage, "--delete: {}", error.what());
  }
}

/// The codec of most of the file's bytes. Hadoop's framing of LZ4 is not written, since the format has given it up.
parquet::Codec main_codec(const parquet::Footer& footer) {
  std::map<parquet::Codec, int64_t> bytes;
  for (size_t group = 0; group < footer.row_groups.size(); ++group) {
    if (footer.row_groups[group].rows == 0) continue;
    for (size_t leaf = 0; leaf < footer.schema->leaves.size(); ++leaf) {
      const parquet::Chunk chunk = footer.chunk(group, leaf);
      bytes[chunk.codec] += chunk.uncompressed_size;
    }
  }
  const auto most = std::ranges::max_element(bytes, {}, [](const auto& entry) { return entry.second; });
  if (most == bytes.end() || most->first == parquet::Codec::kLzo) return parquet::Compression().codec;
  return most->first == parquet::Codec::kLz4 ? parquet::Codec::kLz4Raw : most->first;
}

/// A type does not tell whether its binary has a fixed length. `route` leads to the parent of the fields.
void find_fixed_lengths(const parquet::FileSchema& schema, std::span<const Field> fields,
                        std::span<const parquet::Shape> shapes, parquet::FieldRoute route,
                        std::map<parquet::FieldRoute, int32_t>& lengths) {
  route.push_back(0);
  for (size_t i = 0; i < fields.size(); route.back() = ++i) {
    const Type& type = fields[i].type;
    if (type.is_nested() && type.kind != Kind::kVariant) {
      find_fixed_lengths(schema, type.children, shapes[i].children, route, lengths);
    } else if (type.kind == Kind::kBinary && type.note.empty()) {
      const parquet::Leaf& leaf = schema.leaves[shapes[i].first_leaf];
      const bool is_fixed = leaf.physical == parquet::Physical::kFixedLenByteArray && leaf.type_length > 0;
      if (is_fixed) lengths.emplace(route, static_cast<int32_t>(leaf.type_length));
    }
  }
}

/// Which rows of one file match.
struct FileMatches {
  const table::DataFile* file = nullptr;
  std::shared_ptr<const parquet::Footer> footer;
  std::vector<bool> is_match;  ///< For each row.
  uint64_t count = 0;
};

/// Gives a file's batches, in order, to a writer, less the rows that match. Row groups end where they did, since it is
/// within each of them that a declared order holds.
class RowSieve {
 public:
  RowSieve(const FileMatches& matches, parquet::FileWriter& writer) : matches_(matches), writer_(writer) {}

  void add(const Batch& batch) {
    if (batch.rows > matches_.is_match.size() - row_) fail(Fault::kStale, "it changed during the write");
    for (size_t first = 0; first < batch.rows;) {
      for (; row_ == group_end_; group_end_ += matches_.footer->row_groups[next_group_++].rows) writer_.end_group();
      const size_t count = std::min<uint64_t>(batch.rows - first, group_end_ - row_);
      add_some(batch, first, count);
      first += count;
    }
  }

 private:
  void add_some(const Batch& batch, size_t first, size_t count) {
    slots_.clear();
    for (size_t slot = first; slot < first + count; ++slot) {
      if (!matches_.is_match[row_++]) slots_.push_back(static_cast<uint32_t>(slot));
    }
    if (slots_.size() == count) return writer_.add(batch, first, count);
    if (slots_.empty()) return;
    Batch kept{slots_.size()};
    for (const Column& column : batch.columns) take(column, slots_, kept.columns.emplace_back());
    writer_.add(kept, 0, kept.rows);
  }

  const FileMatches& matches_;
  parquet::FileWriter& writer_;
  uint64_t row_ = 0;
  uint64_t group_end_ = 0;
  size_t next_group_ = 0;
  std::vector<uint32_t> slots_;
};

/// Holds the matches of one file at a time, as they come from the scan.
class Deleter {
 public:
  Deleter(const IoContext& io, const WriteOptions& options, const write::Destination& destination,
          write::Staging& staging, const TakeNote& note)
      : io_(io),
        options_(options),
        destination_(destination),
        staging_(staging),
        note_(note),
        as_stored_({.threads = io.options().threads, .memory = io.options().memory, .calendar = io.options().calendar}),
        matching_(io, {destination.path.native()}, fmt::format("{}/{},{}", *options.deleted, kFileColumn, kRowColumn)) {
  }

  Deletion run(const exec::TakeProgress& progress) && {
    std::ranges::for_each(matching_.selection.notes, note_);
    if (!matching_.selection.notes.empty()) {
      refused("--delete: '{}' looks mistyped, so nothing was changed; use a spelling from the note", *options_.deleted);
    }
    exec::read_in_order(
        io_, *matching_.rows, [this](const Batch& batch) { add_matches(batch); }, progress);
    end_file();
    remove_emptied();
    return std::move(done_);
  }

 private:
  void add_matches(const Batch& batch) {
    for (size_t slot = 0; slot < batch.rows; ++slot) {
      const auto name = batch.columns[0].at<std::string_view>(slot);
      if (current_.file == nullptr || std::is_neq(current_.file->compare_name(name))) {
        end_file();
        current_ = no_matches(file_named(name));
      }
      current_.is_match.at(static_cast<size_t>(batch.columns[1].at<int64_t>(slot))) = true;
      ++current_.count;
    }
  }

  /// A real file or folder wins over a filter of the very name, and leads to another table.
  const table::DataFile& file_named(std::string_view name) const {
    const table::DataFile& file = *table::first_named_from(matching_.selection.snapshot->files, name);
    if (file.path() != (destination_.is_one_file ? destination_.path : destination_.path / name)) {
      refused("--delete: '{}' names {}, and is not a filter; nothing was changed", *options_.deleted, file.path());
    }
    return file;
  }

  std::shared_ptr<const parquet::Footer> footer_of(const table::DataFile& file) const {
    return parquet::load_footer(io_, *destination_.table->store, file.info());
  }

  FileMatches no_matches(const table::DataFile& file) const {
    std::shared_ptr<const parquet::Footer> footer = footer_of(file);
    std::vector<bool> is_match(footer->rows);
    return {&file, std::move(footer), std::move(is_match)};
  }

  void end_file() {
    if (current_.file == nullptr) return;
    done_.rows += current_.count;
    if (current_.count == current_.is_match.size()) {
      emptied_.push_back(current_.file);
    } else {
      rewrite(current_);
    }
  }

  void rewrite(const FileMatches& matches) {
    try {
      copy_other_rows(matches);
    } catch (Error& error) {
      error.in_file(matches.file->path());
      throw;
    }
  }

  void copy_other_rows(const FileMatches& matches) {
    const IoContext io(as_stored_);
    const TableSource source(io, {matches.file->path()}, "");
    const KeptMetadata& kept = source.rows->metadata();
    std::ranges::for_each(kept.losses, note_);
    parquet::FileOptions layout = options_.file;
    layout.compression = options_.compression.value_or(parquet::Compression{main_codec(*matches.footer)});
    layout.bloom = kept.bloom;
    layout.sorted_by = kept.sorted_by;
    layout.keys = kept.keys;
    layout.keeps_types = true;
    const table::Snapshot& alone = *source.selection.snapshot;
    const auto stored = parquet::load_footer(io, *alone.store, alone.files.front().info())->schema;
    find_fixed_lengths(*stored, stored->fields, stored->shapes, {}, layout.fixed_lengths);

    const std::unique_ptr<write::OutputFile> output = staging_.replace(matches.file->name());
    const std::span<const Field> fields = source.rows->fields();
    parquet::FileWriter writer(io.pool(), {fields.begin(), fields.end()}, std::move(layout),
                               [&](std::string_view bytes) { output->write(bytes); });
    const uint64_t left = matches.is_match.size() - matches.count;
    if (left > 0) {
      RowSieve sieve(matches, writer);
      exec::read_in_order(io, *source.rows, [&](const Batch& batch) { sieve.add(batch); });
      if (writer.rows() != left) fail(Fault::kStale, "it changed during the write");
      if (const std::string_view lost = kept.keys->lost_index(1, left, true); !lost.empty()) done_.lost_index = lost;
    }
    writer.finish();
    output->close();
  }

  /// The schemas of the emptied files that no other file has.
  std::vector<std::vector<Field>> schemas_at_stake() const {
    std::set<std::string> paths;
    std::vector<std::vector<Field>> schemas;
    for (const table::DataFile* file : emptied_) {
      paths.insert(file->path());
      const std::vector<Field> fields = footer_of(*file)->schema->fields;
      if (std::ranges::count(schemas, fields) == 0) schemas.push_back(fields);
    }
    for (const table::DataFile& file : destination_.table->files) {
      if (schemas.empty()) break;
      try {
        if (!paths.contains(file.path())) std::erase(schemas, footer_of(file)->schema->fields);
      } catch (const Error& error) {
        if (!error.is_lasting()) throw;  // Otherwise it tells nobody the table's columns.
      }
    }
    return schemas;
  }

  /// An empty file stays for each schema that would go otherwise, so that the table keeps its columns and their types.
  void remove_emptied() {
    std::vector<std::vector<Field>> schemas = schemas_at_stake();
    for (const table::DataFile* file : emptied_) {
      const std::shared_ptr<const parquet::Footer> footer = schemas.empty() ? nullptr : footer_of(*file);
      if (footer && std::erase(schemas, footer->schema->fields) > 0) {
        rewrite({file, footer});
      } else {
        staging_.remove(file->name());
        ++done_.removed_files;
      }
    }
  }

  const IoContext io_;
  const WriteOptions& options_;
  const write::Destination& destination_;
  write::Staging& staging_;
  const TakeNote& note_;
  Runtime as_stored_;  ///< The options that change types are for the filters alone.
  const TableSource matching_;
  FileMatches current_;
  std::vector<const table::DataFile*> emptied_;  ///< The files in which every row matches.
  Deletion done_;
};

}  // namespace

void check_deletion(const std::vector<std::string>& sources, const write::Path& destination,
                    const WriteOptions& options, const ReadOptions& read) {
  check_filters(*options.deleted);
  const std::pair<std::string_view, bool> misfits[] = {
      {"--select", !options.select.empty()},
      {"--sort-by", options.sort_by.has_value()},
      {"--zorder-by", !options.zorder_by.empty()},
      {"--partition-by", options.partition_by.has_value()},
      {"--bloom", options.bloom.has_value()},
      {"--file-size", options.file_size.has_value()},
      {"--file-rows", options.file_rows.has_value()},
      {"--schema", !read.schema.empty()},
      {"--mode append", options.mode == write::WriteMode::kAppend},
      {"--mode overwrite-partitions", options.mode == write::WriteMode::kOverwritePartitions},
  };
  for (const auto& [option, is_given] : misfits) {
    if (is_given) fail(Fault::kUsage, "{} does not go with --delete, which only takes rows out of files", option);
  }
  if (read.ignore_corrupt_files) {
    fail(Fault::kUsage, "--ignore-corrupt-files does not go with --delete, since such a file may hold rows that match");
  }
  if (sources.size() > 1 || !io::scheme_of(sources.front()).empty() ||
      write::resolved(sources.front()) != destination) {
    fail(Fault::kUsage, "--delete changes a table in place, so DEST must be the one SOURCE; --select filters a copy");
  }
}

Deletion stage_deletion(const IoContext& io, const WriteOptions& options, const write::Destination& destination,
                        write::Staging& staging, const TakeNote& note, const exec::TakeProgress& progress) {
  return Deleter(io, options, destination, staging, note).run(progress);
}

}  // namespace parquetfs::views
