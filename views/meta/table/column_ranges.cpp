#include "views/meta/table/column_ranges.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <span>

#include "core/base/parallel.h"
#include "core/parquet/meta/statistics.h"
#include "core/parquet/read/binding.h"
#include "core/value/cast.h"

namespace parquetfs::views {
namespace {

using LeafPath = std::vector<std::string>;
/// A path, and how many leaves before it in a file have the same one; or a leaf of the table, and its column's
/// number counted down from SIZE_MAX.
using PlacesByPath = std::map<std::pair<LeafPath, size_t>, size_t>;

/// What the table makes of a stored leaf.
struct TableLeaf {
  size_t column = 0;
  std::string name;
  std::optional<Type> type;  ///< Empty if the table does not read it.
  std::optional<int32_t> id;
};

void name_leaves(const parquet::Binding& binding, size_t column, const std::string& name, std::optional<int32_t> id,
                 std::vector<TableLeaf>& leaves) {
  if (binding.is_missing()) return;
  if (!binding.stored->is_nested() && !binding.type->is_nested())
    leaves[binding.shape->first_leaf] = {column, name, *binding.type, id};
  const Type& type = binding.is_json() ? *binding.stored : *binding.type;
  const char* joint = type.kind == Kind::kList ? ".list." : type.kind == Kind::kMap ? ".key_value." : ".";
  for (size_t i = 0; i < binding.children.size(); ++i) {
    name_leaves(binding.children[i], column, name + joint + type.children[i].name, type.children[i].id, leaves);
  }
}

std::vector<TableLeaf> table_leaves(const IoContext& io, const SelectedGroups& groups,
                                    const parquet::FileSchema& schema) {
  std::vector<TableLeaf> leaves(schema.leaves.size());
  const table::Snapshot& snapshot = *groups.snapshot;
  if (!snapshot.declared && snapshot.matching.by == parquet::Matching::By::kName) return leaves;
  const auto table = table::merged_schema(io, snapshot);
  if (table->failure && table->unreadable.empty()) throw Error(*table->failure);
  parquet::Binder binder(schema, snapshot.matching);
  for (size_t i = 0; i < table->fields.size(); ++i) {
    name_leaves(binder.bind(table->fields[i]), i, table->fields[i].name, table->fields[i].id, leaves);
  }
  return leaves;
}

std::vector<size_t> merge_leaves(const IoContext& io, const SelectedGroups& groups, const parquet::FileSchema& schema,
                                 PlacesByPath& places, std::vector<LeafColumn>& columns) {
  const std::vector<TableLeaf> named = table_leaves(io, groups, schema);
  std::map<LeafPath, size_t> occurrences;
  std::vector<size_t> merged;
  for (const parquet::Leaf& leaf : schema.leaves) {
    const auto& [number, name, type, id] = named[merged.size()];
    const auto key =
        type ? std::pair(LeafPath{name}, SIZE_MAX - number) : std::pair(leaf.path, occurrences[leaf.path]++);
    const auto [place, is_new] = places.try_emplace(key, columns.size());
    if (is_new) {
      columns.push_back(type ? LeafColumn{name, *type}
                             : LeafColumn{.name = leaf.name(),
                                          .type = leaf.type,
                                          .is_left_out = groups.snapshot->declared != nullptr});
    }
    LeafColumn& column = columns[place->second];
    if (!type && column.type != leaf.type) {
      column.type = widen(column.type, leaf.type).value_or(Type::unreadable("the files disagree on its type"));
    }
    column.has_default |= id && groups.snapshot->matching.defaults.contains(*id);
    column.repeated |= leaf.max_repetition > 0;
    merged.push_back(place->second);
  }
  return merged;
}

}  // namespace

LeafColumns::LeafColumns(const IoContext& io, const SelectedGroups& groups) {
  PlacesByPath places;
  for (const SelectedFile& file : groups.files) {
    if (file.failure || by_schema_.contains(file.schema)) continue;
    io.check_stop();
    by_schema_[file.schema] = merge_leaves(io, groups, *file.schema, places, columns_);
  }
  const std::vector<table::PartitionColumn>& partitions = groups.snapshot->partition_columns;
  for (size_t i = 0; i < partitions.size(); ++i)
    columns_.push_back({partitions[i].field.name, partitions[i].compare_as, i});
}

namespace {

using State = GroupRange::State;

constexpr size_t kRangesHeld = 100'000;

GroupRange stored_range(const parquet::Footer& footer, size_t row_group, size_t leaf, const Type& type) {
  try {
    return chunk_range(footer, row_group, leaf, footer.chunk(row_group, leaf), type);
  } catch (const Error& error) {
    return unreadable_range(footer, row_group, error);
  }
}

struct SampledGroup {
  const SelectedFile* file = nullptr;
  size_t number = 0;  ///< In its file.
};

std::vector<SampledGroup> locate_sample(const SelectedGroups& groups, std::span<const size_t> sample) {
  std::vector<SampledGroup> located;
  const SelectedFile* file = groups.files.data();
  size_t before = 0;
  for (const size_t group : sample) {
    for (; group >= before + file->row_groups.size(); ++file) before += file->row_groups.size();
    located.push_back({file, file->row_groups[group - before]});
  }
  return located;
}

/// `batch` holds the columns from `first` on.
void add_group_ranges(const SampledGroup& group, const parquet::Footer& footer, const LeafColumns& columns,
                      size_t first, std::span<ColumnRanges> batch) {
  const uint64_t rows = footer.row_groups[group.number].rows;
  for (ColumnRanges& one : batch) {
    const std::optional<size_t> partition = one.column->partition;
    one.ranges.push_back(partition ? partition_range(group.file->file->partition()[*partition], rows)
                                   : GroupRange{.rows = rows});
  }
  const std::vector<size_t>& places = columns.of_file(*group.file);
  for (size_t leaf = 0; leaf < places.size(); ++leaf) {
    if (places[leaf] < first || places[leaf] >= first + batch.size()) continue;
    ColumnRanges& one = batch[places[leaf] - first];
    one.ranges.back() = stored_range(footer, group.number, leaf, one.column->type);
  }
}

/// Halfway by the eight bytes after those that the two share.
std::string middle_bytes(std::string_view low, std::string_view high) {
  const auto shared = static_cast<size_t>(std::ranges::mismatch(low, high).in1 - low.begin());
  const auto word = [&](std::string_view bytes) {
    uint64_t number = 0;
    for (size_t i = shared; i < shared + 8; ++i)
      number = number << 8 | (i < bytes.size() ? static_cast<uint8_t>(bytes[i]) : 0U);
    return number;
  };
  const uint64_t half = std::midpoint(word(low), word(high));
  std::string bytes(low.substr(0, shared));
  for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(half >> shift);
  return bytes;
}

Value middle_of(const Type& type, const GroupRange& range) {
  Value middle;
  if (const auto* integer = std::get_if<Int128>(&range.min)) {
    const Int128 high = std::get<Int128>(range.max);
    middle = (*integer & high) + ((*integer ^ high) >> 1);
  } else if (const auto* number = std::get_if<double>(&range.min)) {
    constexpr double kLargest = std::numeric_limits<double>::max();
    middle = std::midpoint(std::max(*number, -kLargest), std::min(std::get<double>(range.max), kLargest));
  } else {
    middle = middle_bytes(std::get<std::string>(range.min), std::get<std::string>(range.max));
  }
  const bool inside = std::is_lteq(compare(type, range.min, middle)) && std::is_lteq(compare(type, middle, range.max));
  return inside ? middle : range.min;
}

}  // namespace

GroupRange chunk_range(const parquet::Footer& footer, size_t row_group, size_t leaf, const parquet::Chunk& chunk,
                       const Type& type) {
  const uint64_t rows = footer.row_groups[row_group].rows;
  const Type& stored = footer.schema->leaves[leaf].type;
  Bounds bounds = parquet::chunk_bounds(footer, leaf, chunk);
  if (!bounds.may_have_value || rows == 0) return {.rows = rows};
  if (is_null(bounds.min)) {
    const State state = chunk.statistics.names_a_value() ? State::kUntrusted : State::kAbsent;
    return {.state = state, .rows = rows, .why = parquet::why_no_bounds(footer, leaf, chunk)};
  }
  if (stored != type) {
    const auto convert = [&](const Value& bound) {
      return keeps_order(stored, type) ? cast_value(stored, bound, type).value_or(Value{}) : Value{};
    };
    bounds = {convert(bounds.min), convert(bounds.max)};
    if (is_null(bounds.min) || is_null(bounds.max)) {
      return {.state = State::kUntrusted, .rows = rows, .why = "its bounds are not values of the table's type"};
    }
  }
  const bool truncated = chunk.statistics.min_is_exact == false || chunk.statistics.max_is_exact == false;
  return {State::kKnown, rows, std::move(bounds.min), std::move(bounds.max), truncated};
}

GroupRange partition_range(const table::PartitionValue& value, uint64_t rows) {
  if (!value.present) return {.state = State::kAbsent, .rows = rows, .why = "the file's path has no value for it"};
  return {is_null(value.compared) ? State::kOnlyNulls : State::kKnown, rows, value.compared, value.compared};
}

GroupRange unreadable_range(const parquet::Footer& footer, size_t row_group, const Error& error) {
  return {.state = State::kUntrusted, .rows = footer.row_groups[row_group].rows, .why = error.cause()};
}

size_t row_group_count(const SelectedGroups& groups) {
  size_t count = 0;
  for (const SelectedFile& file : groups.files) count += file.row_groups.size();
  return count;
}

std::vector<size_t> sample_row_groups(size_t row_groups, size_t columns) {
  constexpr size_t kFewest = 64;
  std::vector<size_t> sample(std::min(row_groups, std::max(kFewest, kRangesHeld / std::max<size_t>(columns, 1))));
  // One from each equal stretch, but not at equal steps, which might meet the same file of every partition.
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): a report gives the same bytes every time.
  for (size_t i = 1; i < sample.size(); ++i) {
    const size_t start = i * row_groups / sample.size();
    const size_t end = (i + 1) * row_groups / sample.size();
    sample[i] = end == row_groups ? end - 1 : start + random() % (end - start);
  }
  return sample;
}

void visit_column_ranges(const IoContext& io, const SelectedGroups& groups, const LeafColumns& columns, size_t count,
                         std::span<const size_t> sample, const std::function<void(const ColumnRanges&)>& visit) {
  const size_t row_groups = row_group_count(groups);
  const std::vector<SampledGroup> located = locate_sample(groups, sample);
  const size_t batch_size = kRangesHeld / std::max<size_t>(sample.size(), 1);
  count = std::min(count, columns.all().size());
  for (size_t first = 0; first < count; first += batch_size) {
    std::vector<ColumnRanges> batch;
    for (size_t i = first; i < std::min(count, first + batch_size); ++i) {
      batch.push_back({&columns.all()[i], row_groups, {}});
      batch.back().ranges.reserve(sample.size());
    }
    table::FooterCursor footers(io, *groups.snapshot->store, located.size(),
                                [&](size_t i) { return located[i].file->file; });
    for (size_t i = 0; i < located.size(); ++i) add_group_ranges(located[i], footers.at(i), columns, first, batch);
    for (const ColumnRanges& column : batch) visit(column);
  }
}

std::optional<double> overlap(const ColumnRanges& column) {
  const Type& type = column.column->type;
  const auto less = [&](const Value* a, const Value* b) { return std::is_lt(compare(type, *a, *b)); };
  std::vector<const Value*> starts;
  std::vector<const Value*> ends;
  for (const GroupRange& range : column.ranges) {
    if (!range.is_known()) continue;
    starts.push_back(&range.min);
    ends.push_back(&range.max);
  }
  std::ranges::sort(starts, less);
  std::ranges::sort(ends, less);
  const auto always_read = std::ranges::count_if(column.ranges, &GroupRange::is_unknown);
  double reads = 0;
  double lookups = 0;
  for (const GroupRange& range : column.ranges) {
    if (!range.is_known()) continue;
    const Value sought = middle_of(type, range);
    const auto started = std::ranges::upper_bound(starts, &sought, less) - starts.begin();
    const auto ended = std::ranges::lower_bound(ends, &sought, less) - ends.begin();
    reads += static_cast<double>(range.rows) * static_cast<double>(always_read + started - ended);
    lookups += static_cast<double>(range.rows);
  }
  if (lookups == 0) return std::nullopt;
  const auto all = static_cast<double>(column.row_groups);
  if (column.ranges.size() == column.row_groups) return reads / lookups / all;
  // Each lookup meets its own row group, and only the others are a sample.
  return (1 + (reads / lookups - 1) * (all - 1) / static_cast<double>(column.ranges.size() - 1)) / all;
}

}  // namespace parquetfs::views
