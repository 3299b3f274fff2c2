#include "core/table/glue/hive_table.h"

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/table/catalog/logged_table.h"
#include "core/table/catalog/table_stores.h"
#include "core/table/packing.h"
#include "core/table/plain/hive_names.h"
#include "core/table/plain/sources.h"
#include "core/table/plain/walk.h"
#include "core/value/parse/ddl.h"
#include "core/value/parse/parse.h"

namespace parquetfs::table {
namespace {

constexpr std::string_view kHudiFolder = ".hoodie";
constexpr std::string_view kHudiPartitionFile = ".hoodie_partition_metadata";

/// Hive spells types as Spark's DDL does, but puts no quotes around the name of a struct's field, whatever it holds.
std::string as_ddl(std::string_view type) {
  std::string ddl;
  while (!type.empty()) {
    const size_t end = std::min(type.find_first_of("<,:"), type.size() - 1);
    const std::string_view name = trimmed(type.substr(0, end));
    ddl += type[end] == ':' && !name.starts_with('`') ? fmt::format("`{}`:", name) : type.substr(0, end + 1);
    type.remove_prefix(end + 1);
  }
  return ddl;
}

Field field_of(const HiveTable::Column& column) {
  try {
    std::vector<Field> parsed = parse_ddl("c " + as_ddl(column.type));
    if (parsed.size() == 1) return {column.name, std::move(parsed.front().type)};
  } catch (const Error&) {
    // The message below says it better.
  }
  return {column.name, Type::unreadable(fmt::format("the Hive type '{}' is not supported", column.type))};
}

[[noreturn]] void refuse_other_table(std::string_view folder, std::string_view format) {
  refused("it is registered as plain Parquet, but {} holds the files of {}, some of whose rows may be deleted", folder,
          format);
}

/// A crawler may take the files of a Delta, Iceberg or Hudi table for a Hive table's.
void refuse_if_of_other_table(const IoContext& io, io::Store& store, const std::string& folder,
                              const io::FileInfo& entry) {
  if (entry.name() == kHudiFolder || entry.name().starts_with(kHudiPartitionFile)) refuse_other_table(folder, "Hudi");
  if (const auto format = log_format_marked_by(io, store, entry)) refuse_other_table(folder, name_of(*format));
}

/// What its values say of the rows of one partition.
class PartitionFacts final : public FileFacts {
 public:
  PartitionFacts(std::span<const PartitionColumn> keys, std::span<const PartitionValue> values)
      : keys_(keys), values_(values) {}

  std::optional<uint64_t> rows() const override { return std::nullopt; }

  Bounds bounds(FieldPath column) const override {
    for (size_t i = 0; i < keys_.size(); ++i) {
      const Value& value = values_[i].compared;
      if (column.size() != 1 || column.front()->name != keys_[i].field.name) continue;
      if (!values_[i].present || keys_[i].compare_as.kind == Kind::kFloat) break;  // NaN is no bound.
      return {value, value, is_null(value), !is_null(value)};
    }
    return {};
  }

 private:
  std::span<const PartitionColumn> keys_;
  std::span<const PartitionValue> values_;
};

/// Finds the data files below some folders. Safe from any thread, once it has read ahead.
class DataFinder {
 public:
  DataFinder(const IoContext& io, io::Store& store) : io_(io), store_(store) {}

  /// Learns all that is below a folder in a few requests, and not in one for each partition.
  void read_ahead(const std::string& folder) {
    for (io::ListedFolder& listed : store_.list_all(io_, folder + '/')) ahead_[listed.path] = std::move(listed.entries);
  }

  /// As Athena does, it goes into subfolders, and takes every file that is not hidden or empty for data.
  /// Empty if nothing is there.
  std::optional<std::vector<io::FileInfo>> files_at(const std::string& location) const {
    std::vector<io::FileInfo> files;
    if (add_files(location, 0, files)) return files;
    // A partition is empty until its folder is made. Spark lets it name one file instead.
    std::optional<io::FileInfo> file = store_.stat(io_, location);
    if (file && file->is_folder) fail(Fault::kStale, "{}: the folder changed while it was listed", location);
    // Hadoop would find files here that are under other keys.
    if (!file && (has_glob_syntax(location) || location.rfind("//") > location.find("//"))) {
      refused("there is nothing at {}; a pattern or a doubled `/` in a location is not supported", location);
    }
    if (file && file->size > 0) files.push_back(*file);
    return file ? std::optional(std::move(files)) : std::nullopt;
  }

 private:
  /// Returns whether the folder is there.
  bool add_files(const std::string& folder, size_t depth, std::vector<io::FileInfo>& files) const {
    if (depth > kMaxFolderDepth) past_limit("{}: folders nest past the limit of {}", folder, kMaxFolderDepth);
    std::vector<io::FileInfo> entries;
    try {
      const auto known = ahead_.find(folder);
      entries = known != ahead_.end() ? known->second : store_.list(io_, folder);
    } catch (const Error& error) {
      if (error.fault() != Fault::kStale || depth > 0) throw;
      return false;
    }
    for (const io::FileInfo& entry : entries) refuse_if_of_other_table(io_, store_, folder, entry);
    for (io::FileInfo& entry : entries) {
      if (is_hidden_name(entry.name())) continue;
      if (entry.is_folder) {
        add_files(entry.path, depth + 1, files);
      } else if (entry.size > 0) {
        files.push_back(std::move(entry));
      }
    }
    return true;
  }

  const IoContext& io_;
  io::Store& store_;
  std::unordered_map<std::string, std::vector<io::FileInfo>> ahead_;
};

/// The files of one partition.
struct PartitionFiles {
  PartitionFiles(MemoryBudget& budget, FileGroup of) : group(std::move(of)), packed(budget), held(budget) {}

  void find(const DataFinder& finder, const std::string& location) {
    const std::optional<std::vector<io::FileInfo>> found = finder.files_at(location);
    is_missing = !found;
    if (is_missing) return;
    const std::vector<io::FileInfo>& files = *found;
    const bool is_one_file = files.size() == 1 && files.front().path == location;
    group.path_prefix = is_one_file ? location.substr(0, location.rfind('/') + 1) : location + '/';
    for (const io::FileInfo& file : files) {
      const std::string_view tail = std::string_view(file.path).substr(group.path_prefix.size());
      records.push_back(packed.add({tail, file.size, file.mtime_ns, file.version}));
      newest_ns = std::max(newest_ns, file.mtime_ns);
      hash += VersionHash().add(group.name_prefix).add(file.identity()).value();  // Files come in any order.
    }
    held.grow(sizeof(*this) + group.memory_size() + records.capacity() * sizeof(PackedRecord));
  }

  FileGroup group;
  std::vector<PackedRecord> records;
  bool is_missing = false;
  int64_t newest_ns = 0;
  uint64_t hash = 0;
  PackedFiles packed;
  Reservation held;
};

class HiveLog final : public TableLog {
 public:
  HiveLog(const IoContext& io, std::shared_ptr<io::Store> store, HiveTable table)
      : store_(std::move(store)), table_(std::move(table)), held_(io.budget()) {
    for (const HiveTable::Column& column : table_.columns) {
      const auto is_namesake = [&](const HiveTable::Column& key) { return same_letters(key.name, column.name); };
      if (std::ranges::none_of(table_.keys, is_namesake)) fields_.push_back(field_of(column));
      definition_.add(column.name).add(column.type);
    }
    for (const HiveTable::Column& key : table_.keys) {
      const Field& field = fields_.emplace_back(field_of(key));
      if (field.type.is_nested() || field.type.kind == Kind::kUnreadable)
        unsupported("the partition key '{}' is of the type '{}', which is not supported", key.name, key.type);
      keys_.push_back({field, field.type});
      definition_.add("key").add(key.name).add(key.type);
    }
    for (const auto& [values, partition] : table_.partitions) {
      for (const std::string& value : values) definition_.add(value);
      definition_.add(partition.location).add(partition.other_format);
      held_.grow(2 * sizeof(partition) + partition.location.size() + values.size() * sizeof(std::string));
    }
  }

  std::string source() const override { return table_.source; }
  std::vector<io::FileInfo> evidence() const override {
    return {{.path = table_.source, .version = std::to_string(definition_.value())}};
  }
  bool takes_choice() const override { return true; }
  bool has_versions() const override { return false; }

  Snapshot read(const IoContext& io, const VersionChoice& /*choice*/, const FileChoice& choose) const override {
    try {
      Snapshot snapshot{.store = store_,
                        .partition_columns = keys_,
                        .mtime_ns = table_.mtime_ns,
                        .declared = std::make_shared<const std::vector<Field>>(fields_),
                        .matching = {.by = parquet::Matching::By::kNameOrLetters, .floors_times = true}};
      add_chosen_files(io, choose ? choose(snapshot) : nullptr, snapshot);
      return snapshot;
    } catch (Error& error) {
      throw error.in_file(table_.source);
    }
  }

  CurrentVersion current(const IoContext& /*io*/) const override { return {}; }
  std::vector<Commit> history(const IoContext& /*io*/) const override { return {}; }

 private:
  /// Its files are named as if they lay in the usual `key=value` folders, wherever they are.
  /// A value that is not of its key's type is left absent.
  FileGroup group_of(const std::vector<std::string>& values) const {
    if (values.size() != keys_.size())
      corrupt("a partition has {} values, but the table has {} partition keys", values.size(), keys_.size());
    const auto breaks_name = [](char c, bool) { return c == '/' || c == '%' || static_cast<uint8_t>(c) < ' '; };
    FileGroup group;
    for (size_t i = 0; i < values.size(); ++i) {
      const Field& key = keys_[i].field;
      const std::optional<Value> value = values[i] == kNullPartition      ? Value()
                                         : key.type.kind == Kind::kBinary ? Value(values[i])
                                                                          : parse_value(key.type, values[i]);
      group.partition.push_back({value.has_value(), value.value_or(Value()), value.value_or(Value())});
      group.name_prefix += percent_encoded(key.name + '=' + values[i], breaks_name) + '/';
    }
    return group;
  }

  void add_chosen_files(const IoContext& io, const RuleOut& rule_out, Snapshot& snapshot) const {
    const auto chosen = std::make_shared<std::deque<PartitionFiles>>();
    std::vector<std::string> locations;
    for (const auto& [values, partition] : table_.partitions) {
      FileGroup group = group_of(values);
      if (rule_out && rule_out(PartitionFacts(keys_, group.partition))) continue;
      for (size_t i = 0; i < values.size(); ++i) {
        const Field& key = keys_[i].field;
        if (group.partition[i].present) continue;
        corrupt("the value '{}' of the partition key '{}' is no {}", values[i], key.name, type_name(key.type));
      }
      if (!partition.other_format.empty())
        unsupported("its partition {} is stored with {}, and only Parquet is supported", group.name_prefix,
                    partition.other_format);
      if (partition.location.empty()) corrupt("its partition {} has no location", group.name_prefix);
      locations.push_back(remote_path_of(partition.location));
      chosen->emplace_back(io.budget(), std::move(group));
    }
    refuse_parts_of_other_tables(io, locations);
    DataFinder finder(io, *store_);
    if (!table_.location.empty() && is_most_of_location(locations)) finder.read_ahead(table_.location);
    parallel_for(io, locations.size(), [&](size_t i) { (*chosen)[i].find(finder, locations[i]); });
    if (const auto missing = std::ranges::find_if(*chosen, &PartitionFiles::is_missing); missing != chosen->end()) {
      log(LogLevel::kWarning, fmt::format("{}: {} of its locations, such as {}, do not exist, and give no rows",
                                          table_.source, std::ranges::count_if(*chosen, &PartitionFiles::is_missing),
                                          locations[static_cast<size_t>(missing - chosen->begin())]));
    }

    uint64_t hash = 0;
    for (const PartitionFiles& partition : *chosen) {
      for (const PackedRecord record : partition.records) snapshot.files.emplace_back(record, &partition.group);
      snapshot.mtime_ns = std::max(snapshot.mtime_ns, partition.newest_ns);
      hash += partition.hash;
    }
    std::ranges::sort(snapshot.files, is_named_before);
    snapshot.storage = {chosen};
    snapshot.version = fmt::format("-{:x}", hash);
  }

  /// Looks for a log in the table's own folder, and where the partition folders and `data` above each location end.
  /// What is in a location itself shows when that is listed.
  void refuse_parts_of_other_tables(const IoContext& io, const std::vector<std::string>& locations) const {
    const std::string own = table_.location + '/';
    std::set<std::string_view> above;
    if (table_.partitions.empty() && !table_.location.empty()) above.insert(own);
    for (const std::string& location : locations) {
      if (!table_.location.empty() && location.starts_with(own)) above.insert(own);
      const auto name_of_folder = [](std::string_view folder) {
        return trimmed(folder.substr(parent_of(folder).size()), "/");
      };
      for (std::string_view folder = location;
           !parent_of(folder).ends_with("://") && is_inner_folder_name(name_of_folder(folder));) {
        folder = parent_of(folder);
        if (!is_partition_name(name_of_folder(folder))) above.insert(folder);
      }
    }
    const std::vector folders(above.begin(), above.end());
    parallel_for(io, folders.size(), [&](size_t i) {
      if (const auto format = visible_log_format_at(io, *store_, folders[i]))
        refuse_other_table(folders[i], name_of(*format));
    });
  }

  bool is_most_of_location(const std::vector<std::string>& locations) const {
    constexpr size_t kFewFolders = 16;
    const std::string folder = table_.location + '/';
    const auto inside = static_cast<size_t>(
        std::ranges::count_if(locations, [&](const std::string& location) { return location.starts_with(folder); }));
    return inside > kFewFolders && 2 * inside > table_.partitions.size();
  }

  const std::shared_ptr<io::Store> store_;
  const HiveTable table_;
  std::vector<Field> fields_;  ///< The keys come last.
  std::vector<PartitionColumn> keys_;
  VersionHash definition_;
  Reservation held_;
};

}  // namespace

std::shared_ptr<const TableLog> open_hive_table(const IoContext& io, std::shared_ptr<io::Store> store,
                                                HiveTable table) {
  return std::make_shared<const HiveLog>(io, std::move(store), std::move(table));
}

}  // namespace parquetfs::table
