#include "fs/fuse/nodes.h"

#include <algorithm>
#include <utility>

namespace parquetfs::fs {

Nodes::Nodes() { look_up(kRoot, "", {}); }

std::shared_ptr<Node> Nodes::at(NodeId id) const {
  const Lock lock(mutex_);
  const auto found = slots_.find(id);
  if (found == slots_.end()) fail(Fault::kStale, "node {} is not known", id);
  return found->second.node;
}

std::shared_ptr<Node> Nodes::look_up(NodeId parent, std::string path, views::Entry entry) {
  entry.spec = nullptr;
  const Lock lock(mutex_);
  if (Slot* slot = find_shared(path, entry)) {
    ++slot->lookups;
    slot->node->parent = parent;
    return slot->node;
  }
  auto node = std::make_shared<Node>(next_id_++, std::move(path), std::move(entry), parent);
  node->settled = node->is_folder() || node->entry.content->known_size().has_value();
  slots_.emplace(node->id, Slot{node});
  if (!node->is_folder()) files_.insert(node->id);
  (node->entry.is_partition ? partitions_ : others_).insert(node->id);
  if (node->is_folder() || !node->entry.version.empty()) {
    shared_.erase(node->path);
    shared_.emplace(node->path, node->id);
  }
  return node;
}

std::shared_ptr<Node> Nodes::look_up_again(NodeId id) {
  const Lock lock(mutex_);
  const auto found = slots_.find(id);
  if (found == slots_.end()) fail(Fault::kStale, "node {} is not known", id);
  ++found->second.lookups;
  return found->second.node;
}

bool Nodes::has_shared(std::string_view path, const views::Entry& entry) {
  const Lock lock(mutex_);
  return find_shared(path, entry) != nullptr;
}

void Nodes::forget(NodeId id, uint64_t lookups) {
  std::shared_ptr<Node> released_after_the_lock;
  const Lock lock(mutex_);
  const auto found = slots_.find(id);
  if (found == slots_.end() || id == kRoot) return;
  Slot& slot = found->second;
  slot.lookups -= std::min(slot.lookups, lookups);
  if (slot.lookups > 0) return;
  if (const auto shared = shared_.find(slot.node->path); shared != shared_.end() && shared->second == id) {
    shared_.erase(shared);
  }
  released_after_the_lock = std::move(slot.node);
  slots_.erase(found);
  for (std::set<NodeId>* ids : {&files_, &partitions_, &others_}) ids->erase(id);
}

void Nodes::add_oldest(const std::set<NodeId>& ids, size_t kept, std::vector<std::shared_ptr<Node>>& nodes) const {
  auto oldest = ids.begin();
  for (size_t left = ids.size(); left > kept; --left, ++oldest) {
    const std::shared_ptr<Node>& node = slots_.at(*oldest).node;
    if (node->id != kRoot && node->open_handles == 0) nodes.push_back(node);
  }
}

std::vector<std::shared_ptr<Node>> Nodes::surplus(size_t kept) const {
  constexpr size_t kPartitionsForEachOther = 16;
  const Lock lock(mutex_);
  std::vector<std::shared_ptr<Node>> nodes;
  add_oldest(others_, kept, nodes);
  add_oldest(partitions_, kept * kPartitionsForEachOther, nodes);
  return nodes;
}

std::vector<std::shared_ptr<Node>> Nodes::surplus_files(size_t kept) const {
  const Lock lock(mutex_);
  std::vector<std::shared_ptr<Node>> nodes;
  add_oldest(files_, kept, nodes);
  return nodes;
}

Nodes::Slot* Nodes::find_shared(std::string_view path, const views::Entry& entry) {
  const auto found = shared_.find(path);
  if (found == shared_.end()) return nullptr;
  Slot& slot = slots_.at(found->second);
  const bool same = slot.node->is_folder() ? entry.content == nullptr
                                           : entry.content != nullptr && entry.version == slot.node->entry.version;
  return same ? &slot : nullptr;
}

}  // namespace parquetfs::fs
