#pragma once

#include <algorithm>

#include "core/table/snapshot.h"

namespace parquetfs::table {

/// A file of a Delta or Iceberg table, before it is packed.
struct DescribedFile {
  io::FileInfo info;
  std::vector<PartitionValue> partition;
  std::shared_ptr<const FileFacts> facts;
  std::shared_ptr<const Deletes> deletes;
  std::shared_ptr<const parquet::Defaults> defaults;
};

/// Gives a snapshot its files, each in a group of its own.
inline void pack_described(const IoContext& io, std::string_view folder, const std::string& stamp,
                           std::vector<DescribedFile> files, Snapshot& snapshot) {
  struct Held final : Statistics {
    explicit Held(MemoryBudget& budget) : packed(budget) {}
    void visit(const IoContext& /*io*/, std::span<const DataFile* const> some, std::span<const FieldPath> /*columns*/,
               const Take& take) const override {
      for (size_t i = 0; i < some.size(); ++i) {
        const auto& facts = described[load<size_t>(some[i]->record().unpack().extra.data())].facts;
        if (facts) take(i, *facts);
      }
    }
    PackedFiles packed;
    std::vector<FileGroup> groups;
    std::vector<DescribedFile> described;
  };
  const auto held = std::make_shared<Held>(io.budget());
  held->described = std::move(files);
  held->groups.reserve(held->described.size());
  for (size_t i = 0; i < held->described.size(); ++i) {
    DescribedFile& file = held->described[i];
    const PlaceInTable place = place_in_table(folder, file.info.path);
    held->groups.push_back({std::string(place.path_prefix), "", std::move(file.partition), stamp,
                            file.info.recorded_rows.has_value(), file.defaults});
    const FileRecord record{place.name, file.info.size,          file.info.mtime_ns,
                            "",         file.info.recorded_rows, {reinterpret_cast<const char*>(&i), sizeof i}};
    snapshot.files.emplace_back(held->packed.add(record), &held->groups.back(), file.deletes.get());
  }
  std::ranges::stable_sort(snapshot.files, is_named_before);
  snapshot.storage.push_back(held);
  snapshot.statistics = held;
}

}  // namespace parquetfs::table
