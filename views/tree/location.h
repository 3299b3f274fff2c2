#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string_view>

#include "core/base/runtime.h"
#include "core/table/catalog/listing_cache.h"
#include "views/path/selection.h"

namespace parquetfs::views {

/// A folder of the tree, outside `.meta/`: a real file or folder, and the steps taken from it.
class Location {
 public:
  /// The root. It works on behalf of `io`, so it lasts for one request.
  Location(const IoContext& io, table::ListingCache& listings);

  /// Goes into the folder of that name. Returns false, and stays, if the name is neither a real one nor a step.
  bool enter(std::string_view name);
  /// The real subfolder of that name, if it is no part of the table here.
  const io::FileInfo* find_other(std::string_view name) const;

  /// Whether views, steps and `.meta/` exist here.
  bool has_table() const { return table::is_table(io_, *listing_); }
  /// Throws Fault::kNotFound, for `name`, unless they do.
  void require_table(std::string_view name) const;

  const Selection& selection() const { return selection_; }
  const table::Listing& listing() const { return *listing_; }
  const std::shared_ptr<const table::Listing>& shared_listing() const { return listing_; }
  /// The real folder of the table that the path has reached.
  const table::TableFolder& folder() const { return *folder_; }
  /// Whether the listing's `others` are here.
  bool is_top() const { return all_real_ && folder_->name.empty(); }
  std::chrono::milliseconds fresh_for() const { return fresh_for_; }

 private:
  void start_at(const table::ListingCache::Fresh& answer);
  void enter_recursive();
  void enter_version(const table::VersionChoice& choice);
  bool enter_real(std::string_view name);

  const IoContext io_;
  table::ListingCache& listings_;
  std::shared_ptr<const table::Listing> listing_;
  const table::TableFolder* folder_ = nullptr;
  Selection selection_;
  bool all_real_ = true;  ///< No step has been taken but into real folders.
  std::chrono::milliseconds fresh_for_ = std::chrono::milliseconds::max();
};

}  // namespace parquetfs::views
