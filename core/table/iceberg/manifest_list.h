#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/table/iceberg/avro.h"
#include "core/table/iceberg/metadata.h"

namespace parquetfs::table::iceberg {

/// The values of one partition field among all the files of a manifest.
struct FieldSummary {
  std::optional<std::string> lower, upper;
  bool may_have_null = true;
  bool may_have_nan = true;

  bool operator==(const FieldSummary&) const = default;
};

/// A record of a manifest list. Format 1 may give only the path.
struct ListedManifest {
  std::string path;
  std::optional<int64_t> size;
  std::optional<int32_t> spec_id;
  bool holds_deletes = false;
  int64_t sequence = 0;
  std::optional<int64_t> version_id;  ///< That added it.
  std::optional<uint64_t> live_files, live_rows;
  std::vector<FieldSummary> partitions;  ///< One for each of the spec's fields, or none.

  size_t memory_size() const;
  bool operator==(const ListedManifest&) const = default;
};

std::vector<ListedManifest> parse_manifest_list(AvroFile& file);

/// `record` is of a manifest list, or a manifest's `data_file`.
void refuse_if_encrypted(const AvroValue& record, std::string_view path);

/// The live files of a manifest, or of a snapshot.
struct FileCounts {
  struct Count {
    Int128 files = 0, rows = 0;
  };
  Count data, deletes;

  /// What the list does not say counts as 0.
  static FileCounts of(const ListedManifest& listed);
  FileCounts& operator+=(const FileCounts& other);
};

// An Avro file that is cut at the end of a block is still valid. Only the snapshot's summary can tell that its manifest
// list was. But a summary is optional, and its totals are running sums that one careless commit spoils for good.

/// A snapshot's live files, beside what its summary says of them.
class Totals {
 public:
  Totals(const Version& version, const FileCounts& found);

  /// What the manifests lack, in words. Empty unless the summary gives good reason to think that they lack anything.
  std::string shortfall() const;
  /// Whether the parent's summary is off by just as much, so that the totals are at fault and not this snapshot's list.
  bool inherits_error_of(const Totals& parent) const;

 private:
  struct Total {
    std::optional<Int128> stated;
    Int128 found = 0;

    std::optional<Int128> excess() const { return stated ? std::optional(*stated - found) : std::nullopt; }
  };

  struct Tally {
    Total files, rows;

    std::string shortfall(std::string_view kind) const;
  };

  Tally data_, deletes_;
  Int128 added_files_ = 0;
};

}  // namespace parquetfs::table::iceberg
