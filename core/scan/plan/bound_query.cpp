#include "core/scan/plan/bound_query.h"

#include <algorithm>

namespace parquetfs::scan {
namespace {

void sort_distinct(std::vector<uint32_t>& leaves) {
  std::ranges::sort(leaves);
  leaves.erase(std::unique(leaves.begin(), leaves.end()), leaves.end());
}

}  // namespace

std::optional<uint32_t> BoundColumn::scalar_leaf() const {
  if (binding.is_missing() || !rest.empty() || binding.type->is_nested()) return std::nullopt;
  if (binding.stored->is_nested() || binding.stored->kind == Kind::kUnreadable) return std::nullopt;
  return binding.shape->first_leaf;
}

BoundQuery::BoundQuery(const Query& query, std::shared_ptr<const parquet::FileSchema> schema,
                       const parquet::Matching& matching)
    : schema_(std::move(schema)) {
  parquet::Binder binder(*schema_, matching);
  for (const ColumnRef& ref : query.columns) columns.push_back(bind(binder, ref, ref.type(), output_leaves));
  for (const Filter& filter : query.filters) {
    std::vector<BoundColumn>& bound = conditions.emplace_back();
    for (const auto& [ref, predicate] : filter.any_of)
      bound.push_back(bind(binder, ref, predicate.type(), filter_leaves));
  }
  sort_distinct(output_leaves);
  sort_distinct(filter_leaves);
  sort_distinct(all_leaves);
}

BoundColumn BoundQuery::bind(parquet::Binder& binder, const ColumnRef& ref, const Type& type,
                             std::vector<uint32_t>& leaves) {
  if (ref.origin == ColumnRef::Origin::kFileName || ref.origin == ColumnRef::Origin::kRowNumber) return {{&type}};
  if (ref.origin == ColumnRef::Origin::kPartition) {
    BoundColumn column{binder.bind(partition_fields_.emplace_back(Field{ref.root.name, type, ref.root.id}))};
    column.binding.collect_leaves(all_leaves);
    return column;
  }
  BoundColumn column{binder.bind(ref.root, ref.occurrence), ref.path};
  while (!column.rest.empty() && column.binding.type->kind == Kind::kStruct && !column.binding.children.empty()) {
    parquet::Binding field = std::move(column.binding.children[column.rest.front().child]);
    if (field.default_value != nullptr) {
      // The struct is read for its nulls alone, since the default does not hold where it is null.
      for (parquet::Binding& other : column.binding.children) other = {other.type};
      column.binding.children[column.rest.front().child] = std::move(field);
      break;
    }
    column = {std::move(field), column.rest.subspan(1)};
  }
  if (column.binding.is_missing_scalar()) return {{.type = &type, .default_value = column.binding.default_value}};
  column.binding.collect_leaves(leaves);
  column.binding.collect_leaves(all_leaves);
  return column;
}

}  // namespace parquetfs::scan
