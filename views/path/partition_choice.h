#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "core/table/catalog/listing.h"
#include "views/path/steps.h"

namespace parquetfs::views {

/// What the names of a path say about the files that it needs, before any of them is listed. A name that is a mistake
/// says nothing. The choices that it makes keep the context.
class PathChoice {
 public:
  /// `names` are those that follow the table's own folder.
  explicit PathChoice(std::span<const std::string_view> names);

  bool is_empty() const { return names_.empty(); }
  /// Forgets the names that are about other columns, so that paths which differ only in those share a listing.
  void keep_only(std::span<const table::PartitionColumn> columns);

  /// `surveyed_key` is as in table::PartitionChoice.
  table::Part of_folders(const IoContext& io, table::Coverage coverage, const std::string& surveyed_key = {}) const;
  /// For a log that takes a choice.
  table::Part of_log(const IoContext& io, table::Coverage coverage) const;

 private:
  struct Name {
    std::string text;
    std::optional<Alternatives> filter;  ///< What it means as a step, if that is a filter.
    bool may_filter = true;              ///< No step before it has ended the filters that go to the scan.

    /// The one column that it is about, as a folder or as a step. Empty if there is none.
    std::string key() const;
  };

  static std::optional<std::vector<size_t>> choose(const IoContext& io, const std::vector<Name>& names,
                                                   const table::PartitionNames& level, bool just_one);
  std::string text() const;

  std::vector<Name> names_;
  bool has_shard_ = false;
  bool has_real_name_ = false;  ///< A folder on the path is no step.
};

}  // namespace parquetfs::views
