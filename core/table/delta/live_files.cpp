#include "core/table/delta/live_files.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "core/base/error.h"
#include "core/table/delta/data_files.h"
#include "core/table/packing.h"

namespace parquetfs::table::delta {

/// The files of one piece that have one folder and the same partition values.
struct PieceGroup : FileGroup {
  std::string packed_partition;  ///< As in FileAction.
  Piece* piece = nullptr;
  uint32_t number = 0;  ///< In its piece.
  uint32_t rank = 0;    ///< Of two groups of a piece, all names in the one of lower rank come first.
};

/// It changes only until it is described, and no other version has it before that.
struct Piece {
  explicit Piece(MemoryBudget& budget) : records(budget), held(budget) {}

  PackedFiles records;
  size_t record_count = 0;
  std::vector<std::unique_ptr<PieceGroup>> groups;
  std::deque<Deletes> deletes;
  Sections sections;
  bool is_described = false;
  Reservation held;  ///< For all but the records.
};

class PieceBuilder {
 public:
  /// The root and the folder make the prefix of a path. The root is empty for a file in another store.
  struct GroupKey {
    std::string_view root, folder, partition;

    bool operator==(const GroupKey&) const = default;
  };

  static GroupKey key_of(const PieceGroup& group) {
    const std::string_view path = group.path_prefix;
    return {path.substr(0, path.size() - group.name_prefix.size()), group.name_prefix, group.packed_partition};
  }

  explicit PieceBuilder(MemoryBudget& budget) : piece_(std::make_shared<Piece>(budget)) {}

  DataFile add(const GroupKey& key, const FileRecord& record, const Section& section) {
    if (last_group_ == nullptr || key_of(*last_group_) != key) last_group_ = &group_for(key);
    if (std::exchange(last_section_, &section) != &section && sections_.insert(&section).second) {
      piece_->sections.push_back(section.shared_from_this());
      piece_->held.grow(sizeof section + section.file.path.size() + section.file.version.size());
    }
    ++piece_->record_count;
    return {piece_->records.add(record), last_group_};
  }

  const std::shared_ptr<Piece>& piece() const { return piece_; }

 private:
  struct Hash {
    size_t operator()(const GroupKey& key) const { return VersionHash().add(key.folder).add(key.partition).value(); }
  };

  const PieceGroup& group_for(const GroupKey& key) {
    if (const auto known = groups_.find(key); known != groups_.end()) return *known->second;
    PieceGroup& group = *piece_->groups.emplace_back(std::make_unique<PieceGroup>());
    group.path_prefix = fmt::format("{}{}", key.root, key.folder);
    group.name_prefix = key.folder;
    group.packed_partition = key.partition;
    group.piece = piece_.get();
    group.number = static_cast<uint32_t>(piece_->groups.size() - 1);
    piece_->held.grow(group.memory_size() + sizeof(PieceGroup) - sizeof(FileGroup) + key.partition.size());
    groups_.emplace(key_of(group), &group);
    return group;
  }

  std::shared_ptr<Piece> piece_;
  std::unordered_map<GroupKey, const PieceGroup*, Hash> groups_;
  std::unordered_set<const Section*> sections_;
  const PieceGroup* last_group_ = nullptr;
  const Section* last_section_ = nullptr;
};

namespace {

constexpr uint64_t kIsRemove = 1;
constexpr uint64_t kMayHaveStats = 2;
constexpr int kFlagBits = 2;

void pack_origin(const Section& section, const FileAction& action, std::string& out) {
  out.clear();
  pack_fixed<const void*>(&section, out);
  append_varint(
      action.position << kFlagBits | (action.is_remove ? kIsRemove : 0) | (action.may_have_stats ? kMayHaveStats : 0),
      out);
  out += action.vector;
}

Origin unpack_origin(std::string_view extra) {
  Unpacker from{extra};
  const auto* section = static_cast<const Section*>(from.fixed<const void*>());
  const uint64_t number = from.number();
  return {section, number >> kFlagBits, (number & kIsRemove) != 0, (number & kMayHaveStats) != 0, from.rest};
}

const PieceGroup& group_of(const DataFile& file) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): a PieceBuilder made every file here.
  return static_cast<const PieceGroup&>(*file.group());
}

/// Up to the last folder that is named for a partition. Other folders may be random, and would make a group a file.
std::string_view partition_folder(std::string_view name) {
  const size_t equals = name.substr(0, name.rfind('/') + 1).rfind('=');
  return equals == std::string_view::npos ? "" : name.substr(0, name.find('/', equals) + 1);
}

/// By name. A file outside the table may have the name of one inside.
std::strong_ordering compare_paths(const DataFile& a, const DataFile& b) {
  const std::strong_ordering order =
      a.group() == b.group() ? a.record().tail() <=> b.record().tail() : a.compare_name(b);
  return std::is_neq(order) ? order : a.group()->path_prefix <=> b.group()->path_prefix;
}

/// Of two actions on one path. Within a version, removes come first, and the first add comes last, since it counts.
bool is_applied_before(const Origin& a, const Origin& b) {
  if (a.section->version != b.section->version) return a.section->version < b.section->version;
  if (a.is_remove != b.is_remove) return a.is_remove;
  return std::tie(a.section->part, a.section->number, a.position) >
         std::tie(b.section->part, b.section->number, b.position);
}

/// A folder has the rank of any folder around it, since their names may lie between each other's.
void rank_groups(Piece& piece) {
  std::vector<PieceGroup*> groups;
  groups.reserve(piece.groups.size());
  for (const auto& group : piece.groups) groups.push_back(group.get());
  std::ranges::sort(groups, {}, &PieceGroup::name_prefix);
  const PieceGroup* outer = nullptr;
  uint32_t rank = 0;
  for (PieceGroup* group : groups) {
    if (outer == nullptr || !group->name_prefix.starts_with(outer->name_prefix)) {
      outer = group;
      ++rank;
    }
    group->rank = rank;
  }
}

/// By path, then in the order that they apply.
void sort_actions(Piece& piece, std::vector<DataFile>& actions) {
  rank_groups(piece);
  const auto rank = [](const DataFile& action) { return group_of(action).rank; };
  std::ranges::sort(actions, {}, rank);
  for (auto first = actions.begin(); first != actions.end();) {
    const auto last =
        std::find_if(first, actions.end(), [&](const DataFile& one) { return rank(one) != rank(*first); });
    std::for_each(first, last, prefetch_record);
    std::sort(std::exchange(first, last), last, [](const DataFile& a, const DataFile& b) {
      const std::strong_ordering order = compare_paths(a, b);
      return std::is_neq(order) ? std::is_lt(order) : is_applied_before(origin_of(a), origin_of(b));
    });
  }
}

/// How many of the files come before `file`. The fewer they are, the sooner it knows.
size_t count_before(std::span<const DataFile> files, const DataFile& file) {
  const auto is_before = [&](const DataFile& other) { return std::is_lt(compare_paths(other, file)); };
  size_t reach = 1;
  while (reach < files.size() && is_before(files[reach - 1])) reach *= 2;
  return std::ranges::partition_point(files.first(std::min(reach, files.size())), is_before) - files.begin();
}

bool has_vector_of(const DataFile& file, const Origin& remove) {
  return VectorDescriptor::unpack(origin_of(file).vector).is_same_vector(VectorDescriptor::unpack(remove.vector));
}

DataFile described(const DataFile& file, const TableSchema& schema, const std::string& stamp, const Locator& locator) {
  Piece& piece = *group_of(file).piece;
  PieceGroup& group = *piece.groups[group_of(file).number];
  if (!group.stamp && PieceBuilder::key_of(group).root.empty()) refuse_other_store(file.name());
  try {
    if (!group.stamp) {
      group.stamp = stamp;
      group.partition = partition_of(group.packed_partition, schema);
      piece.held.grow(group.partition.size() * sizeof(PartitionValue));
    }
    const std::string_view descriptor = origin_of(file).vector;
    if (descriptor.empty()) return file;
    DeletionVector vector = vector_described_by(VectorDescriptor::unpack(descriptor), locator);
    piece.held.grow(sizeof(Deletes) + vector.path.size() + vector.inline_bytes.size());
    return {file.record(), &group, &piece.deletes.emplace_back(Deletes{std::move(vector)})};
  } catch (Error& error) {
    throw error.at("the entry of " + file.name());
  }
}

}  // namespace

Origin origin_of(const DataFile& file) { return unpack_origin(file.record().unpack().extra); }

Changes::Changes(MemoryBudget& budget, const Locator& locator)
    : locator_(locator), builder_(std::make_unique<PieceBuilder>(budget)) {}

Changes::~Changes() = default;

void Changes::add(const Section& section, std::span<const FileAction> actions) {
  constexpr int64_t kNanosInMilli = 1'000'000;
  std::string origin;
  std::optional<std::string> path;
  const Lock lock(mutex_);
  for (const FileAction& action : actions) {
    // Two actions may escape a path differently, or give it once in full.
    PlaceInTable place{locator_.base, action.uri};
    if (!Locator::is_plain(action.uri)) {
      path = locator_.find(action.uri);
      place = path ? place_in_table(locator_.base, *path) : PlaceInTable{"", action.uri};
    }
    const std::string_view folder = partition_folder(place.name);
    pack_origin(section, action, origin);
    const FileRecord record{.tail = place.name.substr(folder.size()),
                            .size = action.size,
                            .mtime_ns = std::min(action.mtime_ms, INT64_MAX / kNanosInMilli) * kNanosInMilli,
                            .rows = action.rows,
                            .extra = origin};
    actions_.push_back(builder_->add({place.path_prefix, folder, action.partition}, record, section));
  }
}

size_t Changes::size() const {
  const Lock lock(mutex_);
  return actions_.size();
}

LiveFiles LiveFiles::after(MemoryBudget& budget, Changes& changes) const {
  Lock lock(changes.mutex_);
  std::vector<DataFile> actions = std::exchange(changes.actions_, {});
  const std::shared_ptr<Piece> piece = std::exchange(changes.builder_, std::make_unique<PieceBuilder>(budget))->piece();
  lock.unlock();
  sort_actions(*piece, actions);

  LiveFiles next;
  next.layout_ = layout_;
  next.last_removal_ = last_removal_;
  next.pieces_ = pieces_;
  next.pieces_.push_back({piece});
  reserve_files(next.files_, files_.size() + actions.size());
  std::span<const DataFile> rest = files_;
  for (auto action = actions.begin(); action != actions.end();) {
    const DataFile& first = *action;
    if (static_cast<size_t>(actions.end() - action) > kFilesAhead) prefetch_record(action[kFilesAhead]);
    const std::span<const DataFile> untouched = rest.first(count_before(rest, first));
    next.files_.insert(next.files_.end(), untouched.begin(), untouched.end());
    rest = rest.subspan(untouched.size());
    const DataFile* live = nullptr;
    if (!rest.empty() && std::is_eq(compare_paths(rest.front(), first))) {
      live = &rest.front();
      rest = rest.subspan(1);
    }
    for (; action != actions.end() && std::is_eq(compare_paths(*action, first)); ++action) {
      const Origin origin = origin_of(*action);
      if (live != nullptr && (!origin.is_remove || has_vector_of(*live, origin))) {
        next.forget(*std::exchange(live, nullptr));
        next.last_removal_ = std::max(next.last_removal_, origin.section->version);
      }
      if (origin.is_remove) continue;
      live = &*action;
      ++next.pieces_.back().live;
    }
    if (live != nullptr) next.files_.push_back(*live);
  }
  next.files_.insert(next.files_.end(), rest.begin(), rest.end());
  if (next.files_.size() < next.files_.capacity() / 2) next.files_.shrink_to_fit();
  next.compact(budget);
  return next;
}

LiveFiles LiveFiles::up_to(int64_t version) const {
  LiveFiles earlier = *this;
  std::erase_if(earlier.files_, [&](const DataFile& file) {
    const bool is_later = origin_of(file).section->version > version;
    if (is_later) earlier.forget(file);
    return is_later;
  });
  return earlier;
}

void LiveFiles::forget(const DataFile& file) {
  --std::ranges::find(pieces_, group_of(file).piece, [](const Use& use) { return use.piece.get(); })->live;
}

void LiveFiles::compact(MemoryBudget& budget) {
  std::erase_if(pieces_, [](const Use& use) { return use.live == 0; });
  const auto is_dense = [](const Use& use) { return use.live * 4 >= use.piece->record_count * 3; };
  std::ranges::sort(pieces_, std::greater(), [&](const Use& use) { return std::pair(is_dense(use), use.live); });
  const size_t dense = std::ranges::count_if(pieces_, is_dense);

  // The smallest pieces merge until the next is over twice their size, so a record is copied few times. Large pieces
  // are left alone, which keeps one refresh short.
  const size_t large = std::max<size_t>(16'384, files_.size() / 16);
  size_t first = std::min(dense, std::max<size_t>(pieces_.size(), 1) - 1);
  size_t merged = 0;
  for (size_t i = first; i < pieces_.size(); ++i) merged += pieces_[i].live;
  for (; first > 0 && pieces_[first - 1].live < std::min(2 * merged + 1, large); --first) {
    merged += pieces_[first - 1].live;
  }
  if (dense < pieces_.size() || first + 1 < pieces_.size()) repack(budget, first);
}

/// Replaces the pieces from `first_piece` on by one that has only their live files.
void LiveFiles::repack(MemoryBudget& budget, size_t first_piece) {
  const std::span<const Use> old = std::span(pieces_).subspan(first_piece);
  PieceBuilder builder(budget);
  const Piece* staying = nullptr;
  for (DataFile& file : files_) {
    const PieceGroup& group = group_of(file);
    if (group.piece == staying) continue;
    if (std::ranges::none_of(old, [&](const Use& use) { return use.piece.get() == group.piece; })) {
      staying = group.piece;
      continue;
    }
    const FileRecord record = file.record().unpack();
    file = builder.add(PieceBuilder::key_of(group), record, *unpack_origin(record.extra).section);
  }
  pieces_.resize(first_piece);
  pieces_.push_back({builder.piece(), builder.piece()->record_count});
}

void LiveFiles::describe(MemoryBudget& budget, const TableSchema& schema, const std::string& stamp,
                         const Locator& locator) {
  std::string layout = stamp;
  for (const Field& field : schema.partition_fields) {
    pack_text(schema.stored_name(field), layout);
    pack_text(type_name(field.type), layout);
  }
  if (!layout_.empty() && layout != layout_) repack(budget, 0);
  layout_ = std::move(layout);
  for (DataFile& file : files_) {
    if (!group_of(file).piece->is_described) file = described(file, schema, stamp, locator);
  }
  for (const Use& use : pieces_) {
    if (!use.piece->is_described) use.piece->is_described = true;
  }
}

std::vector<std::shared_ptr<const void>> LiveFiles::storage() const {
  std::vector<std::shared_ptr<const void>> pieces;
  pieces.reserve(pieces_.size());
  for (const Use& use : pieces_) pieces.push_back(use.piece);
  return pieces;
}

size_t LiveFiles::commits_behind() const {
  size_t commits = 0;
  for (const Use& use : pieces_) {
    commits += std::ranges::count_if(use.piece->sections, [](const auto& section) { return !section->part; });
  }
  return commits;
}

}  // namespace parquetfs::table::delta
