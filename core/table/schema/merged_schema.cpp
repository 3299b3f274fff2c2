#include "core/table/schema/merged_schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/log.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/value/cast.h"
#include "core/value/geometry/spatial.h"

namespace parquetfs::table {

struct FieldMerger::Node {
  /// The children of one name, and how many of them the file in hand has used.
  struct Namesakes {
    std::vector<size_t> places;
    size_t used = 0;
    size_t round = 0;
  };

  /// The file in hand.
  struct Origin {
    std::string_view name;
    size_t rank = 0;
    bool by_id = false;
  };

  const Field* namer = nullptr;
  size_t namer_rank = 0;
  Type type;                      ///< Of a list, map or struct, only the kind.
  const Type* witness = nullptr;  ///< The file's own type that last changed `type`.
  std::string_view witness_file;
  size_t seen = 0;
  bool nullable = false;
  std::optional<uint8_t> duration_scale;  ///< Of the first duration, even once `type` is a plain number.
  bool has_several_units = false;
  std::string_view plain_file;  ///< One in which it is not a duration.
  std::vector<Node> children;
  std::unordered_map<std::string_view, Namesakes> by_name;
  std::unordered_map<int32_t, Namesakes> by_id;

  void add(const Field& field, const Origin& file) {
    if (seen++ == 0 || (file.by_id && file.rank > namer_rank)) {
      namer = &field;
      namer_rank = file.rank;
    }
    nullable |= field.nullable;
    const Type& other = field.type;
    if (other.kind == Kind::kNull || type.kind == Kind::kUnreadable) return;
    if (!other.duration_scale) plain_file = file.name;
    const bool has_parts = other.kind == Kind::kList || other.kind == Kind::kMap || other.kind == Kind::kStruct;
    if (other.kind == Kind::kUnreadable) {
      become(Type::unreadable(fmt::format("in {}, {}", file.name, other.note)), other, file.name);
    } else if (type.kind == Kind::kNull) {
      become(has_parts ? Type::of(other.kind) : other, other, file.name);
    } else if (!other.is_nested() || type.kind != other.kind) {
      widen_to(other, file.name);
    }
    if (other.duration_scale && !duration_scale) duration_scale = other.duration_scale;
    has_several_units |= other.duration_scale && other.duration_scale != duration_scale;
    if (has_several_units && !type.duration_scale && type.kind != Kind::kUnreadable) {
      become(Type::unreadable(
                 fmt::format("'{}' is a duration in several units, but a plain number in {}", namer->name, plain_file)),
             other, file.name);
    }
    if (!has_parts || type.kind != other.kind) return;
    if (other.kind == Kind::kStruct) {
      add_fields(other.children, file);
    } else {
      children.resize(other.children.size());
      for (size_t i = 0; i < children.size(); ++i) children[i].add(other.children[i], file);
    }
  }

  void add_fields(const std::vector<Field>& fields, const Origin& file) {
    for (const Field& field : fields) {
      Namesakes& namesakes = file.by_id && field.id ? by_id[*field.id] : by_name[field.name];
      if (std::exchange(namesakes.round, seen) != seen) namesakes.used = 0;
      if (namesakes.used == namesakes.places.size()) {
        namesakes.places.push_back(children.size());
        children.emplace_back();
      }
      children[namesakes.places[namesakes.used++]].add(field, file);
    }
  }

  void widen_to(const Type& other, std::string_view file) {
    if (type == other) return;
    std::optional<Type> wider = type.is_nested() || other.is_nested() ? std::nullopt : widen(type, other);
    if (!wider) {
      wider = Type::unreadable(fmt::format("'{}' is {} in {} but {} in {}", namer->name, type_name(*witness),
                                           witness_file, type_name(other), file));
    }
    if (*wider != type) become(std::move(*wider), other, file);
  }

  void become(Type merged, const Type& own, std::string_view file) {
    type = std::move(merged);
    witness = &own;
    witness_file = file;
    children.clear();
  }

  std::vector<Field> merged_children() const {
    std::vector<Field> fields;
    fields.reserve(children.size());
    for (const Node& child : children) {
      const bool sometimes_missing = type.kind == Kind::kStruct && child.seen < seen;
      fields.push_back({child.namer->name, child.type, child.namer->id, child.nullable || sometimes_missing});
      if (!child.children.empty()) fields.back().type.children = child.merged_children();
    }
    return fields;
  }
};

FieldMerger::FieldMerger(bool by_id) : root_(std::make_unique<Node>()), by_id_(by_id) {
  root_->type = Type::of(Kind::kStruct);
}

FieldMerger::~FieldMerger() = default;

void FieldMerger::add(const std::vector<Field>& fields, std::string_view file, size_t rank) {
  ++root_->seen;
  root_->add_fields(fields, {file, rank, by_id_});
}

std::vector<Field> FieldMerger::fields() const { return root_->merged_children(); }

size_t FieldMerger::shared_count() const {
  return static_cast<size_t>(std::ranges::count(root_->children, root_->seen, &Node::seen));
}

namespace {

/// The little that is kept of each footer, so that many files need little memory.
struct FooterDigest {
  std::shared_ptr<const parquet::FileSchema> schema;
  uint64_t rows = 0;
  std::unique_ptr<Error> failure;
};

FooterDigest digest_footer(const IoContext& io, io::Store& store, const io::FileInfo& file, size_t among) {
  try {
    const auto footer = parquet::load_footer(io, store, file, among);
    return {footer->schema, footer->rows};
  } catch (const Error& error) {
    if (!error.is_lasting()) throw;
    return {.failure = std::make_unique<Error>(error)};
  }
}

/// Calls `take` with each file and its digest, in order. Loads the footers in parallel, a wave at a time.
template <typename Take>
void digest_footers(const IoContext& io, const Snapshot& snapshot, std::span<const size_t> files, const Take& take) {
  constexpr size_t kWave = 2048;
  for (size_t first = 0; first < files.size(); first += kWave) {
    std::vector<FooterDigest> wave(std::min(kWave, files.size() - first));
    parallel_for(io, wave.size(), [&](size_t i) {
      wave[i] = digest_footer(io, *snapshot.store, snapshot.files[files[first + i]].info(), files.size());
    });
    for (size_t i = 0; i < wave.size(); ++i) take(files[first + i], wave[i]);
  }
}

void group_by_schema(const IoContext& io, const Snapshot& snapshot, std::span<const size_t> files,
                     MergedSchema& merged) {
  std::unordered_map<const parquet::FileSchema*, size_t> group_of;
  digest_footers(io, snapshot, files, [&](size_t file, const FooterDigest& digest) {
    if (digest.failure) {
      merged.unreadable.push_back(file);
      if (io.options().ignore_corrupt_files && digest.failure->is_skippable()) {
        log(LogLevel::kWarning, fmt::format("left out {}", digest.failure->what()));
      } else if (!merged.failure) {
        merged.failure = *digest.failure;
      }
      return;
    }
    const auto [group, is_new] = group_of.try_emplace(digest.schema.get(), merged.groups.size());
    if (is_new) merged.groups.push_back({digest.schema});
    merged.groups[group->second].files.push_back(static_cast<uint32_t>(file));
    merged.rows += digest.rows;
  });
  for (MergedSchema::Group& group : merged.groups) group.files.shrink_to_fit();
}

void require_field_ids(const Snapshot& snapshot, MergedSchema& merged) {
  for (const MergedSchema::Group& group : merged.groups) {
    if (merged.failure) return;
    if (std::ranges::any_of(group.schema->fields, [](const Field& field) { return field.id.has_value(); })) continue;
    merged.failure = Error(Fault::kUnsupported, "it has no field ids, which --field-ids needs")
                         .in_file(snapshot.files[group.files.front()].path());
  }
}

/// Each value still prints as it is stored, so the column stays readable.
void warn_of_mixed_systems(const Snapshot& snapshot, std::span<const Field> fields) {
  for (const Field& field : fields) {
    if (field.type.kind == Kind::kGeometry && !spatial_of(field.type)) {
      log(LogLevel::kWarning,
          fmt::format("the files of the table that has {} differ in the coordinate reference system "
                      "or the edges of '{}'",
                      snapshot.files.front().path(), field.name));
    }
    warn_of_mixed_systems(snapshot, field.type.children);
  }
}

void merge_groups(const Snapshot& snapshot, MergedSchema& merged) {
  // Merging is also what says in which file a column cannot be read.
  const auto is_readable = [](const Field& field) { return find_unreadable(field.type) == nullptr; };
  if (merged.groups.size() == 1 && std::ranges::all_of(merged.groups.front().schema->fields, is_readable)) {
    merged.owner = merged.groups.front().schema;
    merged.fields = merged.groups.front().schema->fields;
    merged.index = merged.groups.front().schema->index;
    merged.shared_columns = merged.fields.size();
    return;
  }
  std::deque<std::string> names;
  FieldMerger merger(snapshot.matching.by == parquet::Matching::By::kId);
  for (const MergedSchema::Group& group : merged.groups) {
    merger.add(group.schema->fields, names.emplace_back(snapshot.files[group.files.front()].name()),
               group.files.back());
  }
  const auto fields = std::make_shared<const std::vector<Field>>(merger.fields());
  merged.owner = fields;
  merged.fields = *fields;
  merged.index = std::make_shared<const FieldIndex>(*fields);
  merged.shared_columns = merger.shared_count();
  warn_of_mixed_systems(snapshot, merged.fields);
}

size_t schema_charge(const MergedSchema& merged, size_t file_count) {
  constexpr size_t kBytesPerLeaf = 512;
  size_t leaves = 1 + (merged.groups.size() == 1 ? 0 : merged.fields.size() / 2);
  for (const MergedSchema::Group& group : merged.groups) leaves += group.schema->leaves.size();
  return leaves * kBytesPerLeaf + file_count * sizeof(uint32_t);
}

/// The snapshot's version, and where each run of the files starts and ends.
std::string schema_key(const Snapshot& snapshot, std::span<const size_t> files) {
  std::string key = snapshot.version + '\0';
  for (size_t i = 0; i < files.size(); ++i) {
    if (i == 0 || files[i] != files[i - 1] + 1) append_varint(files[i], key);
    if (i + 1 == files.size() || files[i + 1] != files[i] + 1) append_varint(files[i], key);
  }
  return key;
}

}  // namespace

std::shared_ptr<const MergedSchema> stored_schema(const IoContext& io, const Snapshot& snapshot,
                                                  std::span<const size_t> files) {
  bool was_cached = true;
  std::shared_ptr<const MergedSchema> schema = io.cached<MergedSchema>(schema_key(snapshot, files), [&] {
    was_cached = false;
    auto merged = std::make_shared<MergedSchema>();
    group_by_schema(io, snapshot, files, *merged);
    if (snapshot.matching.by == parquet::Matching::By::kId && !snapshot.declared) require_field_ids(snapshot, *merged);
    merge_groups(snapshot, *merged);
    return Cached<MergedSchema>{merged,
                                merged->failure ? Cached<MergedSchema>::kNotKept : schema_charge(*merged, files.size()),
                                /*fades=*/true};
  });
  // A tally counts as if nothing had been cached.
  if (was_cached && io.counts_reads()) digest_footers(io, snapshot, files, [](size_t, const FooterDigest&) {});
  return schema;
}

std::shared_ptr<const MergedSchema> merged_schema(const IoContext& io, const Snapshot& snapshot,
                                                  std::span<const size_t> files) {
  if (!snapshot.declared) return stored_schema(io, snapshot, files);
  const std::vector<Field>& fields = *snapshot.declared;
  const auto make = [&] {
    const auto schema =
        std::make_shared<const MergedSchema>(MergedSchema{.fields = fields,
                                                          .shared_columns = fields.size(),
                                                          .owner = snapshot.declared,
                                                          .index = std::make_shared<const FieldIndex>(fields)});
    return Cached<MergedSchema>{schema, fields.size() * sizeof(Field)};
  };
  // Only a wide table's index is worth keeping. It holds the fields, so their address can mean no others.
  constexpr size_t kWide = 256;
  if (fields.size() < kWide) return make().value;
  return io.cached<MergedSchema>(fmt::format("declared at {}", fmt::ptr(&fields)), make);
}

std::shared_ptr<const MergedSchema> merged_schema(const IoContext& io, const Snapshot& snapshot) {
  // Every partition's listing asks for this, so finding it must not take time for each file.
  if (!snapshot.declared && !snapshot.files.empty() && !io.counts_reads()) {
    std::string key = schema_key(snapshot, {});
    append_varint(0, key);
    append_varint(snapshot.files.size() - 1, key);
    if (auto known = io.runtime().cache<MergedSchema>().find(key)) return known;
  }
  std::vector<size_t> files(snapshot.declared ? 0 : snapshot.files.size());
  std::iota(files.begin(), files.end(), size_t{0});
  return merged_schema(io, snapshot, files);
}

std::shared_ptr<const Snapshot> readable_part(std::shared_ptr<const Snapshot> snapshot, const MergedSchema& schema) {
  if (schema.failure) throw Error(*schema.failure);
  if (schema.unreadable.empty()) return snapshot;
  Snapshot part = *snapshot;
  part.files.clear();
  for (size_t i = 0; i < snapshot->files.size(); ++i) {
    if (std::ranges::binary_search(schema.unreadable, i)) {
      part.version += fmt::format("-{}", i);
    } else {
      part.files.push_back(snapshot->files[i]);
    }
  }
  return std::make_shared<const Snapshot>(std::move(part));
}

namespace {

void retype_partition(Snapshot& snapshot, size_t index, const Field& declared) {
  Type type = declared.type;
  const std::vector<Snapshot::EditedGroup> groups = snapshot.edit_partitions();
  for (const auto& [file, partition] : groups) {
    PartitionValue& value = partition[index];
    const std::optional<Value> cast = cast_value(Type::of(Kind::kString), value.shown, declared.type);
    if (!cast && type.kind != Kind::kUnreadable) {
      type = Type::unreadable(fmt::format("{}: the folder's value '{}' does not convert exactly to {}", file.path(),
                                          std::get<std::string>(value.shown), type_name(declared.type)));
    }
    value.shown = value.compared = cast.value_or(Value{});
  }
  if (type.kind == Kind::kUnreadable) {
    for (const auto& [file, partition] : groups) partition[index] = {};
  }
  snapshot.partition_columns[index] = {{declared.name, type}, type};
}

}  // namespace

void declare_schema(Snapshot& snapshot, std::vector<Field> fields) {
  const std::vector<PartitionColumn>& partitions = snapshot.partition_columns;
  const auto key_of = [](const PartitionColumn& column) -> const std::string& { return column.field.name; };
  for (const Field& field : fields) {
    auto twin = std::ranges::find(partitions, field.name, key_of);
    if (twin == partitions.end() && !partitions.empty()) {
      const AnyCase is_name(field.name);
      const auto fits = [&](const std::string& key) {
        return is_name(key) && std::ranges::count(fields, key, &Field::name) == 0;
      };
      twin = std::ranges::find_if(partitions, fits, key_of);
    }
    if (twin != partitions.end()) retype_partition(snapshot, static_cast<size_t>(twin - partitions.begin()), field);
  }
  snapshot.matching.by = parquet::Matching::By::kNameOrLetters;
  snapshot.declared = std::make_shared<const std::vector<Field>>(std::move(fields));
  snapshot.matching.columns = snapshot.declared;
}

}  // namespace parquetfs::table
