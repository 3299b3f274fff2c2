#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string_view>

#include "core/base/runtime.h"
#include "core/table/catalog/listing_cache.h"
#include "views/path/selection.h"

namespace parquetfs::views {

/// How much of its table a path is to be followed in.
struct Need {
  table::Coverage of_folders = table::Coverage::kWhole;
  table::Coverage of_log = table::Coverage::kWhole;
  std::string surveyed_key;  ///< See table::PartitionChoice.
  /// Whether it is worth a glimpse of the table to find a listing that other paths share.
  bool shares_listings = true;

  /// The next to try, once this one has proved too little.
  Need widened(const Unlisted& lack) const;
};

/// A folder of the tree, outside `.meta/`: a real file or folder, and the steps taken from it.
class Location {
 public:
  /// The root. It works on behalf of `io`, so it lasts for one request. Unless it needs all of a table, it must be led
  /// along `path`, which must outlive it.
  Location(const IoContext& io, table::ListingCache& listings, std::span<const std::string_view> path = {},
           Need need = {});

  /// Goes into the folder of that name. Returns false, and stays, if the name is neither a real one nor a step.
  bool enter(std::string_view name);
  /// The real subfolder of that name, if it is no part of the table here.
  const io::FileInfo* find_other(std::string_view name) const;

  /// Whether views, steps and `.meta/` exist here.
  bool has_table() const { return table::is_table(io_, *listing_); }
  /// Throws Fault::kNotFound, for `name`, unless they do.
  void require_table(std::string_view name) const;

  /// Selection::fields(). A partition's folder shows the columns of the whole table, and may be late to show one that
  /// only other partitions have gained.
  std::vector<Field> fields() const;

  const Selection& selection() const { return selection_; }
  const table::Listing& listing() const { return *listing_; }
  const std::shared_ptr<const table::Listing>& shared_listing() const { return listing_; }
  /// Another part of the table that it is in.
  std::shared_ptr<const table::Listing> list_part(const table::Part& part) const {
    return listings_.part(io_, top_, part).listing;
  }
  /// The real folder of the table that the path has reached.
  const table::TableFolder& folder() const { return *folder_; }
  /// Whether the listing's `others` are here.
  bool is_top() const { return all_real_ && folder_->name.empty(); }
  /// Whether only partitions with data lead here.
  bool is_partition() const;
  std::chrono::milliseconds fresh_for() const { return fresh_for_; }

 private:
  void start_at_top(table::ListingCache::Fresh top);
  table::Part part_for_path(const table::VersionChoice& version = {});
  void start_at(const table::ListingCache::Fresh& answer);
  void enter_recursive();
  void enter_version(const table::VersionChoice& choice);
  bool enter_real(std::string_view name);

  const IoContext io_;
  table::ListingCache& listings_;
  std::span<const std::string_view> ahead_;  ///< The names of the path that are yet to be entered.
  const Need need_;
  table::ListingCache::Fresh top_;  ///< Of the table that it is in.
  std::shared_ptr<const table::Listing> listing_;
  const table::TableFolder* folder_ = nullptr;
  Selection selection_;
  bool all_partitions_ = true;  ///< Every name in this table was spelt as `key=value`.
  bool all_real_ = true;        ///< No step has been taken but into real folders.
  std::chrono::milliseconds fresh_for_ = std::chrono::milliseconds::max();
};

}  // namespace parquetfs::views
