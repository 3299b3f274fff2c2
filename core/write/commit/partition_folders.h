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

  /// The path of a folder, ending in `/`, with every name that the table has a spelling for spelt that way. If the
  /// table was listed whole, it is equal for two folders exactly when they have the same values.
  std::string respell(std::string_view folder);

 private:
  using Key = std::pair<std::string, std::string>;  ///< A column, and a value as it prints.
  using Spellings = std::map<Key, std::string>;

  std::optional<Key> key_of(std::string_view name) const;
  void learn(std::string_view name, Spellings& spellings) const;
  std::optional<std::string> find(const Spellings& spellings, std::string_view name) const;
  std::optional<std::string> find_in_sampled(const std::string& parent, std::string_view name);
  const Spellings& spellings_in(const std::string& folder);

  const Destination& destination_;
  std::vector<Field> columns_;
  Spellings in_table_;                          ///< Of a table that was listed whole.
  std::map<std::string, Spellings> in_folder_;  ///< Of a sampled one, as far as they were needed.
};

}  // namespace parquetfs::write
