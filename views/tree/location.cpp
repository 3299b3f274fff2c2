#include "views/tree/location.h"

#include <algorithm>
#include <unordered_set>

#include "core/table/plain/hive_names.h"
#include "views/meta/meta_folder.h"
#include "views/path/columns.h"
#include "views/path/names.h"
#include "views/path/partition_choice.h"
#include "views/path/steps.h"

namespace parquetfs::views {

using table::Coverage;

namespace {

/// Whether the names lead to a real folder with no folder in it. That looks the same in any listing, its time too.
bool ends_in_leaf(const table::Listing* listing, std::span<const std::string_view> names) {
  if (listing == nullptr) return false;
  std::string path;
  for (const std::string_view name : names) path.append(name).append("/");
  const table::TableFolder* folder = listing->find_folder(path);
  return folder != nullptr && folder->holds && !folder->holds->partitions && folder->holds->others.empty();
}

}  // namespace

Need Need::widened(const Unlisted& lack) const {
  if (of_folders == Coverage::kGlimpse) return {Coverage::kChosen, Coverage::kChosen, {}, shares_listings};
  if (lack.key.empty() || !surveyed_key.empty()) return {};
  return {of_folders, of_log, lack.key, shares_listings};
}

Location::Location(const IoContext& io, table::ListingCache& listings, std::span<const std::string_view> path,
                   Need need)
    : io_(io), listings_(listings), ahead_(path), need_(std::move(need)) {
  start_at_top(listings.root(io));
}

void Location::start_at_top(table::ListingCache::Fresh top) {
  top_ = std::move(top);
  const std::string_view next = ahead_.empty() ? "" : ahead_.front();
  const bool passes_through = top_.listing->find_other(next) != nullptr || next == kRecursiveStep ||
                              (top_.listing->of == table::Listing::Of::kLog && parse_version_step(next));
  start_at(passes_through || top_.listing->is_whole() ? top_ : listings_.part(io_, top_, part_for_path()));
}

table::Part Location::part_for_path(const table::VersionChoice& version) {
  const auto meta = std::ranges::find(ahead_, kMetaFolder);
  PathChoice choice({ahead_.begin(), meta == ahead_.end() ? meta : meta + 1});
  if (const auto& log = top_.listing->snapshot->log) {
    // A choice looks at every partition, whereas the whole table has an index of them.
    const bool chooses = log->takes_choice() && !listings_.whole_at_hand(top_, version);
    table::Part part = chooses ? choice.of_log(io_, need_.of_log) : table::Part();
    part.version = version;
    return part;
  }
  if (ends_in_leaf(listings_.whole_at_hand(top_).get(), ahead_)) return {};
  if (need_.of_folders == Coverage::kChosen && need_.shares_listings && !choice.is_empty()) {
    const auto glimpse = listings_.part(io_, top_, choice.of_folders(io_, Coverage::kGlimpse)).listing;
    choice.keep_only(glimpse->snapshot->partition_columns);
  }
  return choice.of_folders(io_, need_.of_folders, need_.surveyed_key);
}

void Location::start_at(const table::ListingCache::Fresh& answer) {
  listing_ = answer.listing;
  folder_ = &listing_->folders.front();
  selection_ = {listing_->snapshot};
  all_partitions_ = true;
  fresh_for_ = std::min(fresh_for_, answer.fresh_for);
}

const io::FileInfo* Location::find_other(std::string_view name) const {
  return is_top() ? listing_->find_other(name) : nullptr;
}

bool Location::enter(std::string_view name) {
  if (!ahead_.empty()) ahead_ = ahead_.subspan(1);
  all_partitions_ = all_partitions_ && table::is_partition_name(name);
  if (enter_real(name)) return true;
  if (name == kRecursiveStep) {
    enter_recursive();
    return true;
  }
  if (const std::optional<table::VersionChoice> choice = parse_version_step(name)) {
    enter_version(*choice);
    return true;
  }
  if (!is_step(name)) return false;
  require_table(name);
  selection_.add_step(io_, name);
  constexpr std::chrono::milliseconds kSideRefresh = std::chrono::seconds(1);
  if (!selection_.side_tables.empty()) fresh_for_ = std::min(fresh_for_, io_.options().refresh.value_or(kSideRefresh));
  all_real_ = false;
  return true;
}

bool Location::is_partition() const {
  if (!all_partitions_ || selection_.steps.filters.empty()) return false;
  return all_real_ || (listing_->snapshot->log && !selection_.filters_rows() && !selection_.files().empty());
}

void Location::enter_recursive() {
  if (listing_->of != table::Listing::Of::kFolder || !is_top()) {
    not_found("{} must be the first step, in a real folder that is not a partition", kRecursiveStep);
  }
  start_at(listings_.part(io_, top_, {.is_recursive = true}));
}

void Location::enter_version(const table::VersionChoice& choice) {
  if (!has_versions(*listing_->snapshot)) not_found("only Delta and Iceberg tables have @version, @asof and @back");
  if (!is_top()) not_found("@version, @asof or @back must be the first step");
  start_at(listings_.part(io_, top_, part_for_path(choice)));
  all_real_ = false;
}

bool Location::enter_real(std::string_view name) {
  if (listing_->of == table::Listing::Of::kFile) return false;
  if (const io::FileInfo* other = find_other(name)) {
    start_at_top(listings_.below(io_, *listing_, *other));
    return true;
  }
  const std::string path = std::string(folder_->name).append(name);
  if (const table::DataFile* file = listing_->find_file(path)) {
    // Alone, a file of a Delta or Iceberg table would show its deleted rows.
    if (all_real_ && listing_->of != table::Listing::Of::kLog) {
      table::Listing alone = table::list_file(io_, selection_.snapshot->store, file->info());
      start_at({std::make_shared<const table::Listing>(std::move(alone)), fresh_for_});
    } else {
      selection_.steps.add_filter({Comparison{{std::string(kFileColumn)}, scan::Operator::kEq, {path}}});
      all_real_ = false;
    }
    return true;
  }
  const table::TableFolder* folder = listing_->find_folder(path + "/");
  if (folder == nullptr) return false;
  const std::optional<table::PartitionName> partition = table::parse_partition_name(name);
  selection_.steps.add_filter({partition
                                   ? equality(escape(partition->key), partition->value)
                                   : Comparison{{std::string(kFileColumn)}, scan::Operator::kPrefix, {folder->name}}});
  folder_ = folder;
  return true;
}

std::vector<Field> Location::fields() const {
  if (listing_->is_whole() || listing_->snapshot->log || !selection_.steps.later.empty()) return selection_.fields(io_);
  const auto whole = listings_.part(io_, top_, {}, table::ListingCache::Trust::kWhileDear).listing;
  std::vector<Field> all = Selection{whole->snapshot}.fields(io_);
  std::unordered_set<std::string_view> names;
  for (const Field& field : all) names.insert(field.name);
  const auto own = table::merged_schema(io_, *selection_.snapshot, selection_.files());
  const auto is_known = [&](const Field& field) { return names.contains(field.name); };
  if (!std::ranges::all_of(own->fields, is_known) ||
      !std::ranges::all_of(selection_.snapshot->partition_columns, is_known, &table::PartitionColumn::field)) {
    throw Unlisted();
  }
  return all;
}

void Location::require_table(std::string_view name) const {
  if (has_table()) return;
  std::vector<std::string> files;
  for (const table::DataFile& file : listing_->snapshot->files) files.push_back(file.name());
  std::vector<std::string_view> known(files.begin(), files.end());
  for (const io::FileInfo& other : listing_->others) known.push_back(other.name());
  if (listing_->of == table::Listing::Of::kNamespace)
    not_found("{} has no table or namespace '{}'{}", listing_->own_folder.path, name, suggestion(name, known));
  const bool has_files = !listing_->snapshot->files.empty();
  not_found("no '{}' here: the folder is not a table, since {}{}", name,
            has_files ? "its files share under half of their columns" : "it has no Parquet files of its own",
            suggestion(name, known));
}

}  // namespace parquetfs::views
