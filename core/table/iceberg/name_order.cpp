#include "core/table/iceberg/name_order.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>

namespace parquetfs::table::iceberg {
namespace {

constexpr uint32_t kLeftOut = UINT32_MAX;

struct ByName {
  const Manifests& manifests;

  const Manifest::Entry& entry_of(EntryRef file) const { return manifests[file.manifest]->entries[file.entry]; }

  bool operator()(EntryRef a, EntryRef b) const {
    if (const int order = entry_of(a).record.tail().compare(entry_of(b).record.tail()); order != 0) return order < 0;
    return std::tie(entry_of(a).sequence, manifests[a.manifest]->path, a.entry) <
           std::tie(entry_of(b).sequence, manifests[b.manifest]->path, b.entry);
  }
};

void add_data_files(const Manifests& manifests, uint32_t number, Array<EntryRef>& files) {
  const std::vector<Manifest::Entry>& entries = manifests[number]->entries;
  for (uint32_t i = 0; i < entries.size(); ++i) {
    if (entries[i].content == Manifest::Content::kData) files.push_back({number, i});
  }
}

/// The files, with new numbers for their manifests.
Array<EntryRef> renumbered(const Array<EntryRef>& files, std::span<const uint32_t> numbers) {
  Array<EntryRef> kept(files.size());
  size_t count = 0;
  for (const auto [manifest, entry] : files) {
    if (numbers[manifest] != kLeftOut) kept[count++] = {numbers[manifest], entry};
  }
  kept.resize(count);
  return kept;
}

}  // namespace

void sort_by_name(const Manifests& manifests, std::span<EntryRef> files) {
  struct Named {
    std::string_view name;
    EntryRef file;
  };
  const ByName by_name{manifests};
  Array<Named> named(files.size());
  for (size_t i = 0; i < files.size(); ++i) named[i] = {by_name.entry_of(files[i]).record.tail(), files[i]};
  std::ranges::sort(named, [&](const Named& a, const Named& b) {
    const int order = a.name.compare(b.name);
    return order != 0 ? order < 0 : by_name(a.file, b.file);
  });
  std::ranges::transform(named, files.begin(), &Named::file);
}

Manifests NameOrder::forget_dropped() {
  Manifests known;
  std::vector<uint32_t> numbers;
  for (const std::weak_ptr<const Manifest>& weak : manifests_) {
    std::shared_ptr<const Manifest> manifest = weak.lock();
    numbers.push_back(manifest ? static_cast<uint32_t>(known.size()) : kLeftOut);
    if (manifest) known.push_back(std::move(manifest));
  }
  if (known.size() < manifests_.size()) {
    std::vector<std::weak_ptr<const Manifest>> left(known.begin(), known.end());
    files_ = renumbered(files_, numbers);
    manifests_.swap(left);
  }
  return known;
}

void NameOrder::merge(const Manifests& known, Array<EntryRef> added) {
  sort_by_name(known, added);
  Array<EntryRef> all(files_.size() + added.size());
  EntryRef* out = all.begin();
  EntryRef* rest = files_.begin();
  for (const EntryRef file : added) {
    EntryRef* after = std::upper_bound(rest, files_.end(), file, ByName{known});
    out = std::copy(std::exchange(rest, after), after, out);
    *out++ = file;
  }
  std::copy(rest, files_.end(), out);
  manifests_.assign(known.begin(), known.end());
  files_.swap(all);
}

Array<EntryRef> NameOrder::files_of(const Manifests& manifests) {
  std::unordered_map<const Manifest*, uint32_t> unmatched;
  for (uint32_t i = 0; i < manifests.size(); ++i) unmatched.emplace(manifests[i].get(), i);
  Array<EntryRef> added;
  if (unmatched.size() < manifests.size()) {
    // A list that names a manifest twice has its rows twice.
    for (uint32_t i = 0; i < manifests.size(); ++i) add_data_files(manifests, i, added);
    sort_by_name(manifests, added);
    return added;
  }
  Manifests known;  // Destroyed after the lock.
  const Lock lock(mutex_);
  known = forget_dropped();
  std::vector<uint32_t> numbers;
  for (const std::shared_ptr<const Manifest>& manifest : known) {
    const auto asked = unmatched.extract(manifest.get());
    numbers.push_back(asked ? asked.mapped() : kLeftOut);
  }
  for (const auto& [manifest, number] : unmatched) {
    known.push_back(manifests[number]);
    numbers.push_back(number);
    add_data_files(known, static_cast<uint32_t>(known.size() - 1), added);
  }
  if (!unmatched.empty()) merge(known, std::move(added));
  return renumbered(files_, numbers);
}

}  // namespace parquetfs::table::iceberg
