#include "core/write/commit/partition_folders.h"

#include <algorithm>

#include "core/table/plain/hive_names.h"
#include "core/value/parse/parse.h"
#include "core/value/print/print.h"

namespace parquetfs::write {

PartitionFolders::PartitionFolders(const Destination& destination, std::vector<Field> columns)
    : destination_(destination), columns_(std::move(columns)) {
  if (!destination.keeps_rows() || destination.is_sampled() || columns_.empty()) return;
  for (const table::DataFile& file : destination.table->files) {
    const std::string path = file.name();
    for (const std::string_view name : table::folder_names(path)) learn(name, in_table_);
  }
}

std::string PartitionFolders::respell(std::string_view folder) {
  std::string path;
  for (const std::string_view name : table::folder_names(folder)) {
    const std::optional<std::string> known =
        destination_.is_sampled() ? find_in_sampled(path, name) : find(in_table_, name);
    path.append(known ? *known : name).append("/");
  }
  return path;
}

std::optional<PartitionFolders::Key> PartitionFolders::key_of(std::string_view name) const {
  std::optional<table::PartitionName> partition = table::parse_partition_name(name);
  if (!partition) return std::nullopt;
  const auto column = std::ranges::find(columns_, partition->key, &Field::name);
  const std::optional<Value> value =
      column == columns_.end() ? std::nullopt : parse_value(column->type, partition->value);
  return Key{partition->key, value ? value_text(column->type, *value) : partition->value};
}

void PartitionFolders::learn(std::string_view name, Spellings& spellings) const {
  if (std::optional<Key> key = key_of(name)) spellings.try_emplace(*std::move(key), name);
}

std::optional<std::string> PartitionFolders::find(const Spellings& spellings, std::string_view name) const {
  const std::optional<Key> key = key_of(name);
  const auto known = key ? spellings.find(*key) : spellings.end();
  return known == spellings.end() ? std::nullopt : std::optional(known->second);
}

/// The very name, or else a neighbour's spelling, or else one that the sample met: a new year has no months yet.
std::optional<std::string> PartitionFolders::find_in_sampled(const std::string& parent, std::string_view name) {
  if (is_taken(destination_.path / parent / name)) return std::string(name);
  if (std::optional<std::string> known = find(spellings_in(parent), name)) return known;
  const size_t depth = table::folder_names(parent).size();
  for (const auto& [folder, names] : destination_.sampled_partitions) {
    if (table::folder_names(folder).size() != depth) continue;
    if (std::optional<std::string> known = find(spellings_in(folder), name)) return known;
  }
  return std::nullopt;
}

const PartitionFolders::Spellings& PartitionFolders::spellings_in(const std::string& folder) {
  if (const auto known = in_folder_.find(folder); known != in_folder_.end()) return known->second;
  Spellings& spellings = in_folder_[folder];
  const auto learn_all = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) learn(name, spellings);
  };
  if (const auto seen = destination_.sampled_partitions.find(folder); seen != destination_.sampled_partitions.end()) {
    learn_all(seen->second);
  } else {
    std::vector<std::string> names = names_in(destination_.path / folder);
    std::ranges::sort(names);
    learn_all(names);
  }
  return spellings;
}

}  // namespace parquetfs::write
