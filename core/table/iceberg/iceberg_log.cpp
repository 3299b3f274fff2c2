#include "core/table/iceberg/iceberg_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/table/iceberg/assembly.h"
#include "core/table/iceberg/avro.h"
#include "core/table/iceberg/compression.h"
#include "core/table/iceberg/manifest.h"
#include "core/table/iceberg/metadata.h"
#include "core/table/plain/sources.h"

namespace parquetfs::table {

namespace iceberg {
namespace {

// An Avro file that is cut at the end of a block is still valid. Only the snapshot's summary can tell that its manifest
// list was. But a summary is optional, and its totals are running sums that one careless commit spoils for good.

/// A snapshot's live files, beside what its summary says of them.
class Totals {
 public:
  Totals(const Version& version, std::span<const std::shared_ptr<const Manifest>> manifests);

  /// What the manifests lack, in words. Empty unless the summary gives good reason to think that they lack anything.
  std::string shortfall() const;
  /// Whether the parent's summary is off by just as much, so that the totals are at fault and not this snapshot's list.
  bool inherits_error_of(const Totals& parent) const;

 private:
  struct Total {
    std::optional<Int128> stated;
    Int128 found = 0;

    std::optional<Int128> excess() const { return stated ? std::optional(*stated - found) : std::nullopt; }
  };

  struct Tally {
    Total files, rows;

    std::string shortfall(std::string_view kind) const;
  };

  Tally data_, deletes_;
  Int128 added_files_ = 0;
};

Totals::Totals(const Version& version, std::span<const std::shared_ptr<const Manifest>> manifests) {
  const auto stated = [&](const std::string& key) -> std::optional<Int128> {
    const auto text = version.summary.find(key);
    return text == version.summary.end() ? std::nullopt : whole_number<uint64_t>(text->second);
  };
  added_files_ = stated("added-data-files").value_or(0);
  data_ = {{stated("total-data-files")}, {stated("total-records")}};
  deletes_ = {{stated("total-delete-files")},
              {stated("total-position-deletes").value_or(0) + stated("total-equality-deletes").value_or(0)}};
  for (const std::shared_ptr<const Manifest>& manifest : manifests) {
    for (const Entry& entry : *manifest) {
      Tally& kind = entry.content == Entry::Content::kData ? data_ : deletes_;
      ++kind.files.found;
      kind.rows.found += entry.rows;
    }
  }
}

std::string Totals::Tally::shortfall(std::string_view kind) const {
  if (!files.stated) {
    return rows.excess() > 0 ? fmt::format("{} of the {} rows of {} files", rows.found, *rows.stated, kind) : "";
  }
  const bool has_every_row = rows.found > 0 && rows.excess() == 0;
  return files.excess() > 0 && !has_every_row ? fmt::format("{} of the {} {} files", files.found, *files.stated, kind)
                                              : "";
}

std::string Totals::shortfall() const {
  // DuckDB has counted delete files as data files, and never taken them off again.
  const bool miscounts_deletes = deletes_.files.found > deletes_.files.stated.value_or(0);
  std::string lacking = miscounts_deletes ? "" : data_.shortfall("data");
  if (lacking.empty()) lacking = deletes_.shortfall("delete");
  if (lacking.empty() && data_.files.found + deletes_.files.found < added_files_) {
    lacking = fmt::format("{} of the {} added files", data_.files.found, added_files_);
  }
  return lacking;
}

bool Totals::inherits_error_of(const Totals& parent) const {
  const auto is_as_before = [](const Tally& own, const Tally& before) {
    return own.shortfall("").empty() ||
           (own.files.excess() == before.files.excess() && own.rows.excess() == before.rows.excess());
  };
  return data_.files.found >= added_files_ && is_as_before(data_, parent.data_) &&
         is_as_before(deletes_, parent.deletes_);
}

constexpr std::string_view kMetadataFolder = "metadata/";

template <typename Work>
auto naming_file(const std::string& path, Work work) {
  try {
    return work();
  } catch (Error& error) {
    if (error.is_lasting()) error.in_file(path);
    throw;
  }
}

size_t memory_of(const Manifest& manifest) {
  size_t bytes = 0;
  for (const Entry& entry : manifest) {
    bytes += sizeof(Entry) + entry.path.size() + entry.partition.size() * sizeof(Value) + entry.metrics.memory();
  }
  return bytes;
}

std::shared_ptr<const Metadata> load_metadata(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  return io.cached<Metadata>(file.identity(), [&] {
    log(LogLevel::kInfo, fmt::format("{}: read as the Iceberg table's metadata", file.path));
    std::string text = io::read_whole(io, store, file, kMaxMetadataBytes);
    return naming_file(file.path, [&] {
      text = expand_if_gzip(std::move(text));
      const Reservation parsing(io.budget(), text.size() * json::kParsedSizeFactor);
      return Cached<Metadata>{std::make_shared<const Metadata>(parse_metadata(text)), 2 * text.size()};
    });
  });
}

class IcebergLog final : public TableLog {
 public:
  /// `listed` is what is known to lie beside the metadata file, which saves asking the store for each manifest.
  IcebergLog(std::shared_ptr<io::Store> store, io::FileInfo file, std::vector<io::FileInfo> listed)
      : store_(std::move(store)), file_(std::move(file)), listed_(std::move(listed)) {
    std::ranges::sort(listed_, {}, &io::FileInfo::path);
  }

  std::string folder() const override {
    std::string_view path = parent_of(file_.path);
    if (is_in_metadata_folder()) path.remove_suffix(kMetadataFolder.size());
    if (path.size() > 1) path.remove_suffix(1);
    return path.empty() ? "." : std::string(path);
  }

  std::vector<io::FileInfo> evidence() const override { return {file_}; }

  Snapshot read(const IoContext& io, const VersionChoice& choice, const FileChoice& /*choose*/) const override {
    const std::shared_ptr<const Metadata> metadata = own_metadata(io);
    const ChosenVersion chosen = naming_file(file_.path, [&] { return choose_version(*metadata, choice); });
    const Locations locations(io, *store_, *metadata, parent_of(file_.path));
    Manifests manifests;
    if (chosen.version != nullptr) {
      manifests = load_manifests(io, *chosen.version, *metadata, locations);
      check_totals(io, *chosen.version, manifests, *metadata, locations);
    }
    return naming_file(file_.path,
                       [&] { return assemble_snapshot(io, folder(), *metadata, chosen, locations, manifests); });
  }

  CurrentVersion current(const IoContext& io) const override {
    return {own_metadata(io)->current_version_id, file_.path};
  }

  std::vector<Commit> history(const IoContext& io) const override { return commits_of(*own_metadata(io)); }

 private:
  using Manifests = std::vector<std::shared_ptr<const Manifest>>;

  bool is_in_metadata_folder() const {
    const std::string_view parent = parent_of(file_.path);
    return parent == kMetadataFolder || parent.ends_with(fmt::format("/{}", kMetadataFolder));
  }

  io::FileInfo find_file(const IoContext& io, std::string_view recorded_path, const Locations& locations) const {
    const std::string path = naming_file(file_.path, [&] { return locations.resolve(recorded_path); });
    const auto known = std::ranges::lower_bound(listed_, path, {}, &io::FileInfo::path);
    std::optional<io::FileInfo> file = known != listed_.end() && known->path == path ? *known : store_->stat(io, path);
    if (!file || file->is_folder) corrupt("{}: is missing, but the Iceberg table's metadata names it", path);
    return *std::move(file);
  }

  std::shared_ptr<const Metadata> own_metadata(const IoContext& io) const { return load_metadata(io, *store_, file_); }

  Manifests load_manifests(const IoContext& io, const Version& version, const Metadata& metadata,
                           const Locations& locations) const {
    const std::vector<ListedManifest> list = load_list(io, version, locations);
    Manifests manifests(list.size());
    parallel_for(io, list.size(), [&](size_t i) {
      const io::FileInfo file = find_file(io, list[i].path, locations);
      manifests[i] = load_manifest(io, file, list[i], metadata);
      naming_file(file.path, [&] { check_is_whole(*manifests[i], file.size, list[i], version); });
    });
    return manifests;
  }

  void check_totals(const IoContext& io, const Version& version, const Manifests& manifests, const Metadata& metadata,
                    const Locations& locations) const {
    const Totals totals(version, manifests);
    const std::string shortfall = totals.shortfall();
    if (shortfall.empty()) return;
    const std::string path = version.manifest_list.empty() ? file_.path : locations.resolve(version.manifest_list);
    if (!io.options().ignore_corrupt_files && !is_inherited(io, totals, version, metadata, locations)) {
      corrupt(
          "{}: it is cut short, or a manifest is: they hold {} in the summary of snapshot {}; if that summary is "
          "wrong, --ignore-corrupt-files reads what they hold",
          path, shortfall, version.id);
    }
    log(LogLevel::kWarning,
        fmt::format("{}: its manifests hold {} in the summary of snapshot {}", path, shortfall, version.id));
  }

  bool is_inherited(const IoContext& io, const Totals& totals, const Version& version, const Metadata& metadata,
                    const Locations& locations) const {
    if (!version.parent || version.parent == version.id) return false;
    try {
      const Version& parent = metadata.version(*version.parent);
      return totals.inherits_error_of({parent, load_manifests(io, parent, metadata, locations)});
    } catch (const Error& error) {
      if (!error.is_lasting()) throw;
      return false;  // The parent has expired, or cannot be read.
    }
  }

  std::vector<ListedManifest> load_list(const IoContext& io, const Version& version, const Locations& locations) const {
    if (version.is_encrypted) unsupported("{}: Iceberg encryption is not supported", file_.path);
    std::vector<ListedManifest> list;
    if (version.manifest_list.empty()) {
      for (const std::string& path : version.manifests) list.push_back({.path = path, .version_id = version.id});
      return list;
    }
    const io::FileInfo file = find_file(io, version.manifest_list, locations);
    const std::string bytes = io::read_whole(io, *store_, file, kMaxMetadataBytes);
    return naming_file(file.path, [&] { return parse_manifest_list(bytes); });
  }

  /// Most manifests of a new commit are those of the one before.
  std::shared_ptr<const Manifest> load_manifest(const IoContext& io, const io::FileInfo& file,
                                                const ListedManifest& listed, const Metadata& metadata) const {
    const std::string key =
        fmt::format("{}:{}:{}:{}", metadata.uuid, listed.spec_id.value_or(-1), listed.sequence, file.identity());
    return io.cached<Manifest>(key, [&] {
      const std::string bytes = io::read_whole(io, *store_, file, kMaxMetadataBytes);
      Manifest manifest = naming_file(file.path, [&] { return parse_manifest(bytes, listed, metadata); });
      const size_t size = memory_of(manifest);
      return Cached<Manifest>{io.budget().counted(std::move(manifest), size), size};
    });
  }

  std::shared_ptr<io::Store> store_;
  io::FileInfo file_;
  std::vector<io::FileInfo> listed_;
};

}  // namespace
}  // namespace iceberg

std::shared_ptr<const TableLog> open_iceberg_log(const IoContext& io, std::shared_ptr<io::Store> store,
                                                 const io::FileInfo& source, const TableLog* /*previous*/) {
  io::FileInfo file = source;
  std::vector<io::FileInfo> listed;
  if (source.is_folder) {
    const std::string folder = fmt::format("{}{}metadata", source.path, source.path.ends_with('/') ? "" : "/");
    listed = store->list(io, folder);
    file = iceberg::choose_metadata_file(io, *store, folder, listed, [&](const io::FileInfo& candidate) {
      return iceberg::load_metadata(io, *store, candidate);
    });
  }
  return std::make_shared<const iceberg::IcebergLog>(std::move(store), std::move(file), std::move(listed));
}

}  // namespace parquetfs::table
