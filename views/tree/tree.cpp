#include "views/tree/tree.h"

#include <algorithm>
#include <mutex>

#include "core/base/log.h"
#include "core/table/catalog/source_names.h"
#include "views/meta/meta_folder.h"
#include "views/meta/report/plain_text.h"
#include "views/path/names.h"
#include "views/path/partition_choice.h"
#include "views/stream/producer.h"
#include "views/tree/error_log.h"
#include "views/tree/location.h"
#include "views/tree/table_files.h"

namespace parquetfs::views {
namespace {

using Names = std::span<const std::string_view>;

/// Far more than an unread Content takes, since reading it adds a plan that the cache cannot see.
constexpr size_t kContentCharge = size_t{32} * 1024;
constexpr size_t kAccessCharge = 512;
constexpr std::string_view kErrorLogPath = ".meta/errors.log";

/// Enters folders for as long as it can, and returns the names that are left.
Names descend(Location& location, Names names) {
  while (!names.empty() && location.enter(names.front())) names = names.subspan(1);
  return names;
}

/// The names below `.meta/`, which is the only folder that descend() leaves.
Names below_meta(const Location& location, Names left) {
  location.require_table(left.front());
  if (left.front() != kMetaFolder) not_found("unknown folder or step '{}'", left.front());
  return left.subspan(1);
}

table::ListingCache listings_of(Runtime& runtime, const std::vector<std::string>& sources,
                                std::shared_ptr<io::Store> store, std::string_view only_path) {
  std::vector<std::string> paths = table::absolute_sources(sources);
  if (!store) store = table::store_of(paths.front(), runtime.options());
  return {runtime, std::move(store), std::move(paths), choose_partitions_for(runtime, only_path)};
}

bool ends_with_names(std::string_view path, std::string_view names) {
  return path == names || path.ends_with(fmt::format("/{}", names));
}

bool leads_to_error_log(std::string_view folder) { return folder.empty() || folder == kMetaFolder; }

}  // namespace

struct Tree::State {
  Runtime& runtime;
  table::ListingCache listings;
  ErrorLog errors;
  RepeatFilter logged;
  std::mutex contents_mutex;
  bool follows_permissions = false;

  /// Runs `work` again, over new listings, if a file that the old ones name has changed.
  template <typename Work>
  auto with_fresh_files(Work work) {
    try {
      return work();
    } catch (const Error& error) {
      if (error.fault() != Fault::kStale) throw;
    }
    listings.expire();
    return work();
  }

  /// Has the listings list all that it left out, unless the path is sure to mean the same without.
  void widen_for(Names names) {
    Location location(runtime, listings);
    try {
      const Names left = descend(location, names);
      if (location.listing().left_out.empty() || (left.size() == 1 && is_settled(location, left.front()))) return;
    } catch (const Error& error) {
      if (error.fault() == Fault::kCancelled) throw;
    }
    listings.widen();
  }

  Entry resolve(Names names) {
    if (listings.may_leave_out()) widen_for(names);
    Location location(runtime, listings);
    Names left = names;
    if (!names.empty()) {
      left = names.last(descend(location, names.first(names.size() - 1)).size() + 1);
      // A plain folder's own entry is known without listing all that is in it.
      if (const io::FileInfo* other =
              left.size() == 1 && !follows_permissions ? location.find_other(left.front()) : nullptr) {
        return {.mtime_ns = other->mtime_ns, .fresh_for = location.fresh_for()};
      }
      left = descend(location, left);
    }
    Entry entry = left.empty() ? Entry{} : find_cached(location, names, left);
    entry.mtime_ns = location.folder().newest_ns;
    entry.fresh_for = entry.content && entry.version.empty() ? std::chrono::milliseconds(0) : location.fresh_for();
    if (follows_permissions) {
      // What changes with every open of `.meta/` tells of other tables, and of other users' reads.
      const bool is_about_mount = entry.content && entry.version.empty() && left.size() > 1;
      entry.access = is_about_mount ? ReadAccess{ReadAccess::Of::kNobody} : access_at(location);
      // A folder's mode is no part of a table's version, and the kernel keeps a file's mode for good.
      if (!entry.version.empty()) {
        entry.version += fmt::format(" {} {}", static_cast<int>(entry.access.of), entry.access.group);
      }
    }
    return entry;
  }

  /// Found once for each listing, and so as fresh as that is.
  ReadAccess access_at(const Location& location) {
    struct Known {
      std::weak_ptr<const table::Listing> listing;
      ReadAccess access;
    };
    const std::shared_ptr<const table::Listing>& listing = location.shared_listing();
    const std::string key = fmt::format("access:{}", static_cast<const void*>(listing.get()));
    const auto known = runtime.cache().find<const Known>(key);
    if (known && known->listing.lock() == listing) return known->access;
    const ReadAccess access = read_access_of(*listing);
    runtime.cache().insert(key, std::make_shared<const Known>(Known{listing, access}), kAccessCharge);
    return access;
  }

  /// The way to the error log stays open when the source or a table in it cannot be listed, since the log says why.
  std::optional<Entry> without_source(std::string_view path) {
    Entry entry{.access = {follows_permissions ? ReadAccess::Of::kNobody : ReadAccess::Of::kEveryone}};
    if (ends_with_names(path, kErrorLogPath)) {
      const auto text = [this](const std::stop_token&) { return errors.text(); };
      entry.content = std::make_shared<Content>(runtime, text_file(text, true).factory);
      entry.cheap = true;
    } else if (!path.empty() && !ends_with_names(path, kMetaFolder)) {
      return std::nullopt;
    }
    return entry;
  }

  /// Empty for a folder of `.meta/`.
  std::optional<FileSpec> find_file(const Location& location, Names left) const {
    if (left.size() > 1 || left.front() == kMetaFolder) {
      return find_in_meta(location.selection(), errors, below_meta(location, left));
    }
    location.require_table(left.front());
    return table_file(location, left.front());
  }

  /// Gives every lookup of one path of one version of a table the same Content, for as long as the cache holds it.
  Entry find_cached(const Location& location, Names names, Names left) {
    const std::string& version = location.selection().snapshot->version;
    std::string key = "content:" + version;
    for (const std::string_view name : names) key.append("/").append(name);
    if (const auto known = runtime.cache().find<const Entry>(key)) return *known;

    std::optional<FileSpec> file = find_file(location, left);
    if (!file) return {};
    Entry entry{.content = std::make_shared<Content>(runtime, std::move(file->factory)), .cheap = file->cheap};
    if (!file->fixed) return entry;
    entry.version = version;
    const std::lock_guard lock(contents_mutex);
    if (const auto known = runtime.cache().find<const Entry>(key)) return *known;
    runtime.cache().insert(key, std::make_shared<const Entry>(entry), kContentCharge + 4 * key.size());
    return entry;
  }

  /// Checks the folder's whole path, and returns the names below `.meta/` if it leads there.
  std::optional<Names> open_folder(Location& location, Names names) const {
    const Names left = descend(location, names);
    if (location.selection().filters_rows()) location.selection().check();
    return left.empty() ? std::nullopt : std::optional(below_meta(location, left));
  }
};

Tree::Tree(Runtime& runtime, const std::vector<std::string>& sources, std::shared_ptr<io::Store> store,
           std::string_view only_path)
    : state_(new State{runtime, listings_of(runtime, sources, std::move(store), only_path)}) {
  if (!state_->listings.has_data()) refused("{}: holds no Parquet files", sources.front());
}

Tree::~Tree() = default;

void Tree::check_source() {
  const std::shared_ptr<const table::Listing> root = state_->listings.root().listing;
  if (root->failure) throw Error(*root->failure);
}

void Tree::follow_permissions() { state_->follows_permissions = true; }

Entry Tree::resolve(std::string_view path) {
  try {
    return state_->with_fresh_files([&] { return state_->resolve(split_path(path)); });
  } catch (const Error& error) {
    std::optional<Entry> entry = error.fault() == Fault::kNotFound ? std::nullopt : state_->without_source(path);
    if (!entry) throw;
    return std::move(*entry);
  }
}

void Tree::check_folder(std::string_view path) {
  if (leads_to_error_log(path)) return;  // No filter is on the way.
  state_->with_fresh_files([&] {
    const std::vector<std::string_view> names = split_path(path);
    Location location(state_->runtime, state_->listings);
    if (const std::optional<Names> in_meta = state_->open_folder(location, names))
      list_meta(location.selection(), *in_meta);
  });
}

std::vector<ListedName> Tree::list(std::string_view path) {
  std::vector<ListedName> listed = state_->with_fresh_files([&] {
    const std::vector<std::string_view> names = split_path(path);
    Location location(state_->runtime, state_->listings);
    const std::optional<Names> in_meta = state_->open_folder(location, names);
    return in_meta ? list_meta(location.selection(), *in_meta) : list_location(location);
  });
  // Real names come first, and so hide the views that they clash with.
  std::ranges::stable_sort(listed, std::less<>(), &ListedName::name);
  listed.erase(std::ranges::unique(listed, std::equal_to<>(), &ListedName::name).begin(), listed.end());
  return listed;
}

void Tree::report(std::string_view path, const Error& error) {
  if (error.fault() == Fault::kCancelled) return;
  if (error.fault() == Fault::kStale) state_->listings.expire();
  const std::string message = fmt::format("/{}: {}", path, error.what());
  const LogLevel level = error.fault() == Fault::kNotFound ? LogLevel::kWarning : LogLevel::kError;
  if (state_->logged.is_news(message)) log(level, one_line(message));
  state_->errors.add(message);
}

void Tree::rest() { state_->runtime.cache().clear(); }

}  // namespace parquetfs::views
