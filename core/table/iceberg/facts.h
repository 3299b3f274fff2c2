#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/table/iceberg/manifest.h"
#include "core/table/snapshot.h"

// What Iceberg's metadata proves of the rows in a manifest, in a partition and in a file.

namespace parquetfs::table::iceberg {

/// Of all the files in a manifest, from its list. The arguments must outlive it.
class SummaryFacts final : public FileFacts {
 public:
  SummaryFacts(const PartitionSpec& spec, const ListedManifest& listed);

  std::optional<uint64_t> rows() const override { return std::nullopt; }
  Bounds bounds(FieldPath column) const override;
  bool may_hold(FieldPath column, const Value& value) const override;

 private:
  const PartitionSpec& spec_;
  std::span<const FieldSummary> summaries_;
};

/// Of all the files in a partition. The spec must outlive it.
class PartitionFacts final : public FileFacts {
 public:
  PartitionFacts(const PartitionSpec& spec, PartitionKey key) : spec_(spec), values_(values_of(key)) {}

  std::optional<uint64_t> rows() const override { return std::nullopt; }
  Bounds bounds(FieldPath column) const override;
  bool may_hold(FieldPath column, const Value& value) const override;

 private:
  const PartitionSpec& spec_;
  std::vector<Value> values_;
};

/// Of single files, whose metrics it reads again from their manifests.
class ManifestStatistics final : public Statistics {
 public:
  /// `may_be_imported` is for a table that took in files of other writers, whose metrics were copied from their
  /// footers.
  ManifestStatistics(std::shared_ptr<io::Store> store, bool may_be_imported)
      : store_(std::move(store)), may_be_imported_(may_be_imported) {}

  void visit(const IoContext& io, std::span<const DataFile* const> files, std::span<const FieldPath> columns,
             const Take& take) const override;

 private:
  std::shared_ptr<io::Store> store_;
  bool may_be_imported_;
};

}  // namespace parquetfs::table::iceberg
