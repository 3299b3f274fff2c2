#include "core/table/plain/hive_names.h"

#include "core/base/text.h"

namespace parquetfs::table {

bool is_partition_name(std::string_view name) {
  const size_t equals = name.find('=');
  return equals != std::string_view::npos && equals > 0;
}

std::optional<PartitionName> parse_partition_name(std::string_view name) {
  if (!is_partition_name(name)) return std::nullopt;
  const size_t equals = name.find('=');
  return PartitionName{percent_decoded(name.substr(0, equals)), percent_decoded(name.substr(equals + 1))};
}

bool is_hidden_name(std::string_view name) { return name.starts_with('_') || name.starts_with('.'); }

bool is_engine_part(std::string_view name) {
  return name.starts_with("part-") || name.starts_with("data_") || (!name.empty() && name[0] >= '0' && name[0] <= '9');
}

std::vector<std::string_view> folder_names(std::string_view path) {
  std::vector<std::string_view> names;
  for (size_t slash = 0; (slash = path.find('/')) != std::string_view::npos; path.remove_prefix(slash + 1)) {
    names.push_back(path.substr(0, slash));
  }
  return names;
}

}  // namespace parquetfs::table
