#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/parquet/read/binding.h"
#include "core/scan/query.h"

namespace parquetfs::scan {

/// Where files of one schema keep what a ColumnRef names.
struct BoundColumn {
  parquet::Binding binding;                 ///< Already inside the structs that the ref's path starts with.
  std::span<const ColumnRef::Access> rest;  ///< The path from its first map on, or to a field that is a default.

  /// The leaf whose statistics are this column's, if it is one scalar for each row.
  std::optional<uint32_t> scalar_leaf() const;
};

/// A query's columns, found in one file schema. The query must outlive it.
class BoundQuery {
 public:
  BoundQuery(const Query& query, std::shared_ptr<const parquet::FileSchema> schema, const parquet::Matching& matching);
  BoundQuery(const BoundQuery&) = delete;
  BoundQuery& operator=(const BoundQuery&) = delete;

  std::vector<BoundColumn> columns;
  std::vector<std::vector<BoundColumn>> conditions;  ///< By filter.

  // Each ascends. A stored column that shares a partition column's name is in none, since it is seldom read.
  std::vector<uint32_t> output_leaves;
  std::vector<uint32_t> filter_leaves;
  /// Every leaf that any read may take.
  std::vector<uint32_t> all_leaves;

 private:
  BoundColumn bind(parquet::Binder& binder, const ColumnRef& ref, const Type& type, std::vector<uint32_t>& leaves);

  std::shared_ptr<const parquet::FileSchema> schema_;
  std::deque<Field> partition_fields_;
};

}  // namespace parquetfs::scan
