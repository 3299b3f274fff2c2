#include "core/table/snapshot.h"

#include <deque>
#include <unordered_map>

#include "core/table/group_index.h"

namespace parquetfs::table {

LazyGroupIndex& LazyGroupIndex::operator=(const LazyGroupIndex& other) noexcept {
  const Lock lock(mutex_);
  if (this != &other) index_.reset();
  return *this;
}

const GroupIndex& LazyGroupIndex::of(std::span<const DataFile> files) const {
  const Lock lock(mutex_);
  if (!index_) index_ = std::make_shared<const GroupIndex>(files);
  return *index_;
}

void Snapshot::add_file(MemoryBudget& budget, const io::FileInfo& file, std::string name,
                        std::vector<PartitionValue> partition, std::shared_ptr<const Deletes> deletes) {
  struct Alone {
    PackedFiles packed;
    FileGroup group;
    std::shared_ptr<const Deletes> deletes;
  };
  const auto alone = std::make_shared<Alone>(
      Alone{PackedFiles(budget), {file.path, std::move(name), std::move(partition)}, std::move(deletes)});
  files.emplace_back(alone->packed.add({.size = file.size, .mtime_ns = file.mtime_ns, .version = file.version}),
                     &alone->group, alone->deletes.get());
  storage.push_back(alone);
  group_index = {};
}

std::vector<Snapshot::EditedGroup> Snapshot::edit_partitions() {
  group_index = {};
  std::vector<EditedGroup> edited;
  const auto groups = std::make_shared<std::deque<FileGroup>>();
  storage.push_back(groups);
  std::unordered_map<const FileGroup*, FileGroup*> copies;
  for (DataFile& file : files) {
    FileGroup*& copy = copies[file.group()];
    if (copy == nullptr) {
      copy = &groups->emplace_back(*file.group());
      edited.push_back({file, copy->partition});
    }
    file = {file.record(), copy, file.deletes()};
  }
  return edited;
}

std::vector<std::optional<uint64_t>> recorded_rows(const IoContext& io, const Snapshot& snapshot,
                                                   std::span<const DataFile* const> files) {
  std::vector<std::optional<uint64_t>> rows(files.size());
  std::vector<const DataFile*> unknown;
  std::vector<size_t> places;
  for (size_t i = 0; i < files.size(); ++i) {
    rows[i] = files[i]->record().unpack().rows;
    if (rows[i]) continue;
    unknown.push_back(files[i]);
    places.push_back(i);
  }
  if (snapshot.statistics && !unknown.empty()) {
    snapshot.statistics->visit(io, unknown, {},
                               [&](size_t i, const FileFacts& facts) { rows[places[i]] = facts.rows(); });
  }
  return rows;
}

}  // namespace parquetfs::table
