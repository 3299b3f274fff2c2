#include "core/write/commit/partition_folders.h"

#include <algorithm>

#include "core/table/plain/hive_names.h"
#include "core/value/parse/parse.h"
#include "core/value/print/print.h"

namespace parquetfs::write {

PartitionFolders::PartitionFolders(const Destination& destination, std::vector<Field> columns)
    : columns_(std::move(columns)) {
  if (!destination.keeps_rows() || columns_.empty()) return;
  for (const table::DataFile& file : destination.table->files) {
    const std::string path = file.name();
    for (const std::string_view name : table::folder_names(path)) {
      if (std::optional<Key> key = key_of(name)) spellings_.try_emplace(*std::move(key), name);
    }
  }
}

std::string PartitionFolders::respell(std::string_view folder) const {
  std::string path;
  for (const std::string_view name : table::folder_names(folder)) {
    const std::optional<Key> key = key_of(name);
    const auto known = key ? spellings_.find(*key) : spellings_.end();
    path.append(known == spellings_.end() ? name : known->second).append("/");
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

}  // namespace parquetfs::write
