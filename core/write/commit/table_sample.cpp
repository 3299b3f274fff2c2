#include "core/write/commit/table_sample.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "core/io/local/local_store.h"
#include "core/table/catalog/logged_table.h"
#include "core/table/plain/hive_names.h"
#include "core/table/plain/partitions.h"
#include "core/table/plain/walk.h"

namespace parquetfs::write {
namespace {

constexpr size_t kSampledFiles = 16;

/// Up to `most` places among `count`, evenly spaced. The last is one of them, since it tends to be the newest.
std::set<size_t> spread(size_t count, size_t most) {
  std::set<size_t> places;
  const size_t taken = std::min(count, most);
  for (size_t i = 0; i < taken; ++i) places.insert(taken == 1 ? count - 1 : i * (count - 1) / (taken - 1));
  return places;
}

/// A folder's key, and which kinds of character its value has.
std::pair<std::string_view, unsigned> form_of(std::string_view name) {
  const size_t value = name.find('=') + 1;
  unsigned kinds = 0;
  for (const unsigned char letter : name.substr(value)) {
    kinds |= std::isdigit(letter) != 0 ? 1U : std::isalpha(letter) != 0 ? 2U : letter == '.' ? 4U : 8U;
  }
  return {name.substr(0, value), kinds};
}

/// One word among numbers makes a partition column text, so a folder of each form is worth a look.
std::set<size_t> choose_folders(const std::vector<std::string>& names, size_t most) {
  std::set<size_t> places = spread(names.size(), most);
  std::set<std::pair<std::string_view, unsigned>> forms;
  for (const size_t place : places) forms.insert(form_of(names[place]));
  for (size_t i = 0; i < names.size() && places.size() < most + most / 2; ++i) {
    if (forms.insert(form_of(names[i])).second) places.insert(i);
  }
  return places;
}

class Sampler {
 public:
  Sampler(const IoContext& io, const std::string& folder) : io_(io), root_(folder + '/') {}

  std::optional<TableSample> run() && {
    if (!visit("", kSampledFiles) || !has_left_out_ || found_.empty()) return std::nullopt;
    table::Snapshot snapshot{.store = store_, .version = "sample"};
    for (const auto& [name, file] : found_) snapshot.add_file(io_.budget(), file, name);
    table::add_hive_partitions(io_, snapshot);
    return TableSample{std::make_shared<const table::Snapshot>(std::move(snapshot)), std::move(partitions_)};
  }

 private:
  struct Names {
    std::vector<std::string> files, folders;
  };

  /// Of what may be or hold data, in order. Plain folders belong to a table only below a partition.
  Names names_below(const std::string& folder) const {
    Names names;
    store_->list_each(io_, root_ + folder, {.details = io::ListQuery::Details::kOfNone},
                      [&](const io::FileInfo& entry) {
                        const std::string_view name = entry.name();
                        if (entry.is_folder && table::is_partition_name(name)) {
                          names.folders.emplace_back(name);
                        } else if (!table::is_hidden_name(name) && !(entry.is_folder && folder.empty())) {
                          (entry.is_folder ? names.folders : names.files).emplace_back(name);
                        }
                      });
    std::ranges::sort(names.files);
    std::ranges::sort(names.folders);
    return names;
  }

  /// Takes about `most` files from a folder and below. Returns false if only the whole table will do.
  bool visit(const std::string& folder, size_t most) {
    if (table::folder_names(folder).size() > kDeepest || table::log_format_at(io_, *store_, root_ + folder))
      return false;
    Names names = names_below(folder);
    // Files that people named may be tables of their own, which only all their footers show.
    if (folder.empty() && names.folders.empty() && std::ranges::none_of(names.files, table::is_engine_part))
      return false;

    has_left_out_ |= names.files.size() > most;
    for (const size_t place : spread(names.files.size(), most)) {
      const std::string name = folder + names.files[place];
      std::optional<io::FileInfo> file = store_->stat(io_, root_ + name);
      if (file && table::is_data_file(io_, *store_, *file)) found_.emplace(name, *std::move(file));
    }
    const std::set<size_t> places = choose_folders(names.folders, most);
    has_left_out_ |= places.size() < names.folders.size();
    for (const size_t place : places) {
      if (!visit(folder + names.folders[place] + '/', std::max<size_t>(most / places.size(), 1))) return false;
    }
    partitions_.emplace(folder, std::move(names.folders));
    return true;
  }

  /// Past this, links may form a loop, which the walk of a whole table sees.
  static constexpr size_t kDeepest = 16;

  const IoContext& io_;
  const std::string root_;
  const std::shared_ptr<io::Store> store_ = io::local_store();
  std::map<std::string, io::FileInfo> found_;  ///< By name.
  PartitionNames partitions_;
  bool has_left_out_ = false;
};

}  // namespace

std::optional<TableSample> sample_table(const IoContext& io, const std::string& folder) {
  return Sampler(io, folder).run();
}

}  // namespace parquetfs::write
