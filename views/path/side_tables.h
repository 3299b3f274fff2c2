#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "core/scan/row_steps.h"

// The lists and small tables that `--with` names. Each is read whole, once for each version, and kept in the cache.

namespace parquetfs::views {

/// The values of `--with`, with their paths made absolute. Throws Fault::kUsage if one names nothing.
std::vector<std::string> checked_side_sources(const std::vector<std::string>& typed);

/// What `--with` names at this moment.
std::vector<std::string> side_table_names(const IoContext& io);

/// One version of a side table. Reading it throws Fault::kStale once the file is another.
struct SideTable {
  std::string name;
  std::string path;
  std::string version;
  int64_t mtime_ns = 0;
  bool is_public = false;  ///< Every user may read it.

  /// Throws Fault::kNotFound, with a near name, if `--with` has none of that name now.
  static SideTable find(const IoContext& io, std::string_view name);

  std::vector<std::string> column_names(const IoContext& io) const;
  /// The place of the column that a typed name means.
  std::optional<size_t> find_column(const IoContext& io, std::string_view typed) const;
  /// Throws Fault::kNotFound, with a near name, where find_column() gives nothing.
  size_t column(const IoContext& io, std::string_view typed) const;
  /// That of a header, or else of the typed name of the column that it is derived from.
  size_t column_like(const IoContext& io, const std::string& label, std::string_view source) const;
  /// Its only column, or else column_like() the subject.
  size_t list_column(const IoContext& io, const Field& subject, std::string_view source) const;

  /// The values of a column that are not null, as they are spelt for a subject of that type.
  std::vector<std::string> operands(const IoContext& io, size_t column, const Type& type) const;
  /// `in` or `notin` of those values.
  scan::Predicate predicate(const IoContext& io, size_t column, const Type& type, scan::Operator op) const;
  /// Its rows by a column, read as that type. Throws, naming it, if a key is there twice.
  std::shared_ptr<const scan::LookupTable> keyed_by(const IoContext& io, size_t column, const Type& type) const;
};

}  // namespace parquetfs::views
