#include "core/table/iceberg/delete_matching.h"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <unordered_map>

#include "core/base/error.h"
#include "core/table/deletes/equality_deletes.h"
#include "core/table/deletes/position_deletes.h"
#include "core/table/packing.h"

// A delete that names its data files, or nearly does, goes to those files. Every other one joins a series: one for each
// partition and each set of equality columns, and one for each partition's positions. A data file then needs only the
// point in each series at which the deletes are newer than itself, and files that agree on those share their Deletes.

namespace parquetfs::table::iceberg {
namespace {

/// A recorded path less its scheme and host, in two parts.
struct BarePath {
  std::string_view head, tail;

  size_t size() const { return head.size() + tail.size(); }
  std::string text() const { return fmt::format("{}{}", head, tail); }
  bool operator<(const BarePath& other) const { return head == other.head ? tail < other.tail : text() < other.text(); }

  /// Compares as much of the path as `other` is long.
  int compare_start(std::string_view other) const {
    const int order = head.substr(0, other.size()).compare(other.substr(0, head.size()));
    if (order != 0 || other.size() <= head.size()) return order;
    other.remove_prefix(head.size());
    return tail.substr(0, other.size()).compare(other);
  }
};

/// Finds chosen data files by their recorded paths. A file goes by its place in `ChosenFiles::data`.
class FilesByPath {
 public:
  explicit FilesByPath(const ChosenFiles& chosen) : chosen_(chosen), all_(chosen.data.size()) {
    for (const std::shared_ptr<const Manifest>& manifest : chosen.manifests) {
      std::vector<const PathPrefixes*>& own = prefixes_.emplace_back();
      if (manifest->counts.data.files == 0) continue;
      for (const PathPrefixes& prefixes : manifest->prefixes) own.push_back(&*distinct_.insert(prefixes).first);
    }
    std::iota(all_.begin(), all_.end(), 0);
    if (!are_in_order_of_name()) std::ranges::stable_sort(all_, std::less<>(), [&](uint32_t i) { return bare(i); });
  }

  /// The same object for equal prefixes.
  const PathPrefixes& prefixes_of(uint32_t file) const {
    const EntryRef ref = chosen_.data[file];
    return *prefixes_[ref.manifest][chosen_.manifests[ref.manifest]->groups[chosen_.entry_of(ref).group].prefixes];
  }

  std::string recorded(uint32_t file) const {
    return chosen_.manifests[chosen_.data[file].manifest]->recorded_path_of(chosen_.entry_of(chosen_.data[file]));
  }

  std::span<const uint32_t> at(std::string_view path) const {
    const std::string_view wanted = bare_path(path);
    const std::span<const uint32_t> rest = from(all_, wanted);
    return {rest.begin(), std::ranges::find_if(rest, [&](uint32_t file) {
              return bare(file).size() != wanted.size() || bare(file).compare_start(wanted) != 0;
            })};
  }

  /// The files of a partition whose paths may lie between these bounds.
  std::span<const uint32_t> between(uint32_t partition, std::string_view lower_path, std::string_view upper_path) {
    if (by_partition_.empty()) {
      by_partition_.resize(chosen_.partition_count);
      for (const uint32_t file : all_) by_partition_[chosen_.partition_of(chosen_.data[file])].push_back(file);
    }
    const std::span<const uint32_t> files = by_partition_[partition];
    const std::string_view lower = bare_path(lower_path);
    const std::string_view upper = bare_path(upper_path);
    // Bounds order the bare paths only if both run past the same scheme and host.
    const std::string_view origin = lower_path.substr(0, lower_path.size() - lower.size());
    if (lower.size() < 2 || !lower.starts_with('/') || upper_path != fmt::format("{}{}", origin, upper)) return files;
    const std::span<const uint32_t> rest = from(files, lower);
    // The upper bound may have been cut short.
    return {rest.begin(),
            std::ranges::partition_point(rest, [&](uint32_t file) { return bare(file).compare_start(upper) <= 0; })};
  }

  std::vector<std::string> namesakes_of(uint32_t file) const {
    std::vector<std::string> paths;
    if (are_in_order_of_name()) return paths;
    const std::string own = recorded(file);
    for (const uint32_t other : at(own)) {
      if (std::string path = recorded(other); path != own) paths.push_back(std::move(path));
    }
    return paths;
  }

 private:
  /// So it is where all paths are one prefix and then the file's name.
  bool are_in_order_of_name() const { return distinct_.size() == 1 && distinct_.begin()->skipped == 0; }

  BarePath bare(uint32_t file) const {
    const PathPrefixes& prefixes = prefixes_of(file);
    return {std::string_view(prefixes.recorded).substr(prefixes.origin_size),
            chosen_.entry_of(chosen_.data[file]).record.tail().substr(prefixes.skipped)};
  }

  std::span<const uint32_t> from(std::span<const uint32_t> files, std::string_view path) const {
    return {std::ranges::partition_point(files, [&](uint32_t file) { return bare(file).compare_start(path) < 0; }),
            files.end()};
  }

  const ChosenFiles& chosen_;
  std::set<PathPrefixes> distinct_;
  std::vector<std::vector<const PathPrefixes*>> prefixes_;  ///< As each manifest numbers them.
  std::vector<uint32_t> all_;                               ///< In order of bare path, as in each partition.
  std::vector<std::vector<uint32_t>> by_partition_;
};

/// Adds the last field of the path to `fields`, inside structs that hold nothing else.
void add_along(FieldPath path, std::vector<Field>& fields) {
  const Field& wanted = *path.front();
  auto field = std::ranges::find(fields, wanted.id, &Field::id);
  if (field == fields.end()) {
    field = fields.insert(field, wanted);
    if (path.size() > 1) field->type.children.clear();
  }
  if (path.size() > 1) add_along(path.subspan(1), field->type.children);
}

struct MatchedDeletes {
  std::deque<Deletes> deletes;
  std::deque<DeleteSeries> series;
  std::map<std::string, FileGroup> groups;  ///< Of the delete files, by their prefix.

  size_t memory_size() const {
    size_t bytes = groups.size() * sizeof(FileGroup);
    for (const Deletes& one : deletes) {
      bytes += sizeof(one) + one.recorded_prefix.size() + one.files.capacity() * sizeof(DeleteFiles) +
               (one.vector ? one.vector->path.size() : 0);
    }
    for (const DeleteSeries& one : series) {
      bytes += sizeof(one) + one.files.capacity() * (sizeof(DataFile) + sizeof(Lifetime)) +
               one.equal_on.size() * sizeof(Field);
    }
    return bytes;
  }
};

class DeleteMatcher {
 public:
  DeleteMatcher(const TableContext& table, const Schema& schema, const ChosenFiles& chosen)
      : table_(table), schema_(schema), chosen_(chosen), partitions_(chosen.partition_count) {}

  /// In order of sequence number, but with all vectors first.
  void add(EntryRef deletes) {
    const Manifest::Entry& entry = chosen_.entry_of(deletes);
    const DeleteDetails details = DeleteDetails::of(entry.record.unpack());
    const uint32_t partition = chosen_.partition_of(deletes);
    if (entry.content == Manifest::Content::kEqualityDeletes) {
      const std::vector<Field>& columns = equal_on(deletes, details.equality_ids);
      const bool is_global = manifest_of(deletes).spec->is_unpartitioned();
      if (!is_global && partition == ChosenFiles::kRuledOut) return;
      extend((is_global ? global_ : partitions_[partition].scope)[details.equality_ids], deletes, columns);
      return;
    }
    if (!by_path_) by_path_.emplace(chosen_);
    if (!details.referenced_path.empty()) {
      add_to_files(deletes, details, by_path_->at(details.referenced_path));
    } else if (partition != ChosenFiles::kRuledOut) {
      constexpr size_t kMostFilesNamed = 4;
      const std::span<const uint32_t> files = by_path_->between(partition, details.lower_path, details.upper_path);
      if (entry.content == Manifest::Content::kDeletionVector ||
          (files.size() <= kMostFilesNamed && !details.lower_path.empty())) {
        add_to_files(deletes, details, files);
      } else {
        extend(partitions_[partition].scope[""], deletes, {});
      }
    }
  }

  MatchedDeletes finish(std::span<DataFile> files) && {
    for (uint32_t i = 0; i < files.size(); ++i) files[i] = {files[i].record(), files[i].group(), deletes_of(i)};
    return std::move(matched_);
  }

 private:
  struct Series {
    DeleteSeries* files = nullptr;
    std::vector<int64_t> sequences;  ///< One for each file.
    VersionHash version;
  };

  /// By equality ids, which positions lack.
  using Scope = std::map<std::string_view, Series>;

  struct Partition {
    Scope scope;
    // What its latest data file had, since the next is often of the same commit.
    std::optional<std::pair<int64_t, const PathPrefixes*>> latest;
    const Deletes* latest_deletes = nullptr;
  };

  const Manifest& manifest_of(EntryRef file) const { return *chosen_.manifests[file.manifest]; }
  std::string path_of(EntryRef file) const { return manifest_of(file).recorded_path_of(chosen_.entry_of(file)); }

  DataFile file_of(EntryRef deletes) {
    const Manifest::Entry& entry = chosen_.entry_of(deletes);
    const std::string& prefix = manifest_of(deletes).prefixes_of(entry.group).in_store;
    const auto [group, is_new] = matched_.groups.try_emplace(prefix);
    if (is_new) group->second = {.path_prefix = prefix, .stamp = table_.metadata.uuid, .may_have_wrong_size = true};
    return {entry.record, &group->second};
  }

  const std::vector<Field>& equal_on(EntryRef deletes, std::string_view ids) {
    const auto [columns, is_new] = columns_.try_emplace(ids);
    for (Unpacker packed{ids}; is_new && !packed.rest.empty();) {
      const auto id = packed.fixed<int32_t>();
      const std::vector<const Field*> path = table_.metadata.path_to_any_field(schema_, id);
      if (path.empty()) {
        corrupt("the equality deletes in {} name the field {}, which no schema has", path_of(deletes), id);
      }
      add_along(path, columns->second);
    }
    return columns->second;
  }

  void extend(Series& series, EntryRef deletes, const std::vector<Field>& columns) {
    const DataFile file = file_of(deletes);
    const FileRecord record = file.record().unpack();
    const bool is_new = series.files == nullptr;
    if (is_new) series.version.add(table_.metadata.uuid).add(identity_of(columns));
    std::string numbers;
    append_varint(record.size, numbers);
    append_varint(to_zigzag(record.mtime_ns), numbers);
    series.version.add(file.group()->path_prefix).add(record.tail).add(numbers);
    if (is_new) series.files = &matched_.series.emplace_back(DeleteSeries{{}, {}, columns, series.version.value()});
    series.files->files.push_back(file);
    series.files->lifetimes.emplace_back(chosen_.manifests[deletes.manifest]);
    series.files->version = series.version.value();
    series.sequences.push_back(chosen_.entry_of(deletes).sequence);
  }

  bool is_named(uint32_t file, EntryRef deletes, std::string_view spelled) const {
    const std::string recorded = by_path_->recorded(file);
    if (spelled == recorded) return true;
    // It is for a namesake in its own partition, which this read may have left out.
    const EntryRef data = chosen_.data[file];
    if (manifest_of(data).spec->id == manifest_of(deletes).spec->id &&
        chosen_.partition_of(data) != chosen_.partition_of(deletes)) {
      return false;
    }
    return names_file(spelled, recorded, by_path_->namesakes_of(file));
  }

  void add_to_files(EntryRef deletes, const DeleteDetails& details, std::span<const uint32_t> files) {
    const Manifest::Entry& entry = chosen_.entry_of(deletes);
    Series alone;
    for (const uint32_t file : files) {
      if (chosen_.entry_of(chosen_.data[file]).sequence > entry.sequence) continue;
      if (!details.referenced_path.empty() && !is_named(file, deletes, details.referenced_path)) continue;
      Deletes*& own = own_[file];
      if (own == nullptr) own = &matched_.deletes.emplace_back();
      if (entry.content == Manifest::Content::kDeletionVector) {
        if (own->vector) corrupt("{} has two deletion vectors", by_path_->recorded(file));
        own->vector = vector_of(deletes, details);
      } else if (!own->vector) {
        if (alone.files == nullptr) extend(alone, deletes, {});
        own->files.push_back({alone.files});
      }
    }
  }

  DeletionVector vector_of(EntryRef deletes, const DeleteDetails& details) {
    constexpr uint64_t kLengthAndChecksum = 8;
    if (details.vector_size <= kLengthAndChecksum) corrupt("a deletion vector in {} has no bytes", path_of(deletes));
    const DataFile file = file_of(deletes);
    return {.path = file.path(),
            .offset = details.vector_offset,
            .size = details.vector_size - kLengthAndChecksum,
            .cardinality = file.record().unpack().rows};
  }

  /// Adds what applies to data of this sequence number, and returns how many files that is.
  static size_t add_newer(const Scope& scope, int64_t sequence, Deletes& deletes) {
    size_t count = 0;
    for (const auto& [ids, series] : scope) {
      if (ids.empty() && deletes.vector) continue;
      // Positions also apply to the data of their own commit.
      const auto first = ids.empty() ? std::ranges::lower_bound(series.sequences, sequence)
                                     : std::ranges::upper_bound(series.sequences, sequence);
      if (first == series.sequences.end()) continue;
      deletes.files.push_back({series.files, static_cast<size_t>(first - series.sequences.begin())});
      count += static_cast<size_t>(series.sequences.end() - first);
    }
    return count;
  }

  static void set_path(const PathPrefixes& prefixes, Deletes& deletes) {
    deletes.recorded_prefix = prefixes.recorded;
    deletes.skipped = prefixes.skipped;
  }

  const Deletes* deletes_of(uint32_t file) {
    const int64_t sequence = chosen_.entry_of(chosen_.data[file]).sequence;
    const uint32_t number = chosen_.partition_of(chosen_.data[file]);
    Partition& partition = partitions_[number];
    const auto found = own_.find(file);
    Deletes* own = found == own_.end() ? nullptr : found->second;
    if (own == nullptr && partition.scope.empty() && global_.empty()) return nullptr;
    const bool by_position = own != nullptr || (!partition.scope.empty() && partition.scope.begin()->first.empty());
    const PathPrefixes* prefixes = by_position ? &by_path_->prefixes_of(file) : nullptr;
    std::vector<std::string> namesakes = by_position ? by_path_->namesakes_of(file) : std::vector<std::string>();
    if (own == nullptr && namesakes.empty()) {
      if (partition.latest != std::pair(sequence, prefixes)) {
        partition.latest_deletes = shared_deletes(number, sequence, prefixes);
        partition.latest = {sequence, prefixes};
      }
      return partition.latest_deletes;
    }
    if (own == nullptr) own = &matched_.deletes.emplace_back();
    add_newer(partition.scope, sequence, *own);
    add_newer(global_, sequence, *own);
    set_path(*prefixes, *own);
    own->namesakes = std::move(namesakes);
    return own->vector || !own->files.empty() ? own : nullptr;
  }

  const Deletes* shared_deletes(uint32_t partition, int64_t sequence, const PathPrefixes* prefixes) {
    scratch_.files.clear();
    const size_t local = add_newer(partitions_[partition].scope, sequence, scratch_);
    const size_t global = add_newer(global_, sequence, scratch_);
    if (local + global == 0) return nullptr;
    const Deletes*& shared = shared_[{local > 0 ? partition : ChosenFiles::kRuledOut, local + global, prefixes}];
    if (shared == nullptr) {
      shared = &matched_.deletes.emplace_back(scratch_);
      if (prefixes != nullptr) set_path(*prefixes, matched_.deletes.back());
    }
    return shared;
  }

  const TableContext& table_;
  const Schema& schema_;
  const ChosenFiles& chosen_;
  MatchedDeletes matched_;
  std::optional<FilesByPath> by_path_;                      ///< Only positions need it.
  std::map<std::string_view, std::vector<Field>> columns_;  ///< By equality ids.
  std::vector<Partition> partitions_;
  Scope global_;
  std::unordered_map<uint32_t, Deletes*> own_;  ///< Of the data files that a delete names.
  /// By partition, the number of delete files, and how the data files' paths start.
  std::map<std::tuple<uint32_t, size_t, const PathPrefixes*>, const Deletes*> shared_;
  Deletes scratch_;
};

}  // namespace

std::shared_ptr<const void> attach_deletes(const IoContext& io, const TableContext& table, const Schema& schema,
                                           const ChosenFiles& chosen, std::span<DataFile> files) {
  std::vector<EntryRef> deletes;
  for (uint32_t number = 0; number < chosen.manifests.size(); ++number) {
    const Manifest& manifest = *chosen.manifests[number];
    for (uint32_t i = 0; manifest.counts.deletes.files > 0 && i < manifest.entries.size(); ++i) {
      if (manifest.entries[i].content != Manifest::Content::kData) deletes.push_back({number, i});
    }
  }
  if (deletes.empty()) return nullptr;
  std::ranges::stable_sort(deletes, {}, [&](EntryRef file) {
    const Manifest::Entry& entry = chosen.entry_of(file);
    return std::pair(entry.content != Manifest::Content::kDeletionVector, entry.sequence);
  });
  DeleteMatcher matcher(table, schema, chosen);
  for (const EntryRef file : deletes) matcher.add(file);
  MatchedDeletes matched = std::move(matcher).finish(files);
  const size_t bytes = matched.memory_size();
  return io.budget().counted(std::move(matched), bytes);
}

}  // namespace parquetfs::table::iceberg
