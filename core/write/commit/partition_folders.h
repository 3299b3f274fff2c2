#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/value/type.h"
#include "core/write/commit/destination.h"

namespace parquetfs::write {

/// Finds a table's partitions by their values, however its writer spelt them: `month=9/` is `month=09/`.
class PartitionFolders {
 public:
  /// `columns` are the table's partition columns, with the types of the rows that are being added.
  PartitionFolders(const Destination& destination, std::vector<Field> columns);

  /// The path of a folder, ending in `/`, with every name that the table has a spelling for spelt that way. It is
  /// equal for two folders exactly when they have the same values.
  std::string respell(std::string_view folder) const;

 private:
  using Key = std::pair<std::string, std::string>;  ///< A column, and a value as it prints.

  std::optional<Key> key_of(std::string_view name) const;

  std::vector<Field> columns_;
  std::map<Key, std::string> spellings_;
};

}  // namespace parquetfs::write
