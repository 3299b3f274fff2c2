#include "views/tree/tree.h"

#include <algorithm>

#include "core/base/log.h"
#include "core/table/catalog/source_names.h"
#include "views/meta/meta_folder.h"
#include "views/meta/report/plain_text.h"
#include "views/output/formats.h"
#include "views/output/preview.h"
#include "views/path/columns.h"
#include "views/path/names.h"
#include "views/path/slips.h"
#include "views/stream/kept_results.h"
#include "views/stream/producer.h"
#include "views/tree/entry_cache.h"
#include "views/tree/error_log.h"
#include "views/tree/location.h"
#include "views/tree/table_files.h"

namespace parquetfs::views {
namespace {

using Names = std::span<const std::string_view>;

constexpr std::string_view kErrorLogPath = ".meta/errors.log";

/// Enters folders for as long as it can, and returns the names that are left.
Names descend(Location& location, Names names) {
  while (!names.empty() && location.enter(names.front())) names = names.subspan(1);
  return names;
}

/// The same, but it stops before the last name.
Names descend_to_last(Location& location, Names names) {
  return names.empty() ? names : names.last(descend(location, names.first(names.size() - 1)).size() + 1);
}

/// The names below `.meta/`, which is the only folder that descend() leaves.
Names below_meta(const Location& location, Names left) {
  const bool is_in_meta = left.size() > 1 && left.front() == kMetaFolder;
  location.require_table(is_in_meta ? fmt::format("{}/{}", kMetaFolder, left[1]) : left.front());
  if (left.front() != kMetaFolder) not_found("unknown folder or step '{}'{}", left.front(), slip_hint(left.front()));
  return left.subspan(1);
}

/// The least that a path may need, to be looked up.
Need need_of(Names names) {
  if (const auto meta = std::ranges::find(names, kMetaFolder); meta != names.end()) {
    const table::Coverage coverage = coverage_for_meta({meta + 1, names.end()});
    return {coverage, coverage};
  }
  return names.empty() ? Need{table::Coverage::kGlimpse, table::Coverage::kGlimpse} : need_of_name(names.back());
}

/// A view of one version that turned out, once it was opened, to need more than its lookup had listed.
struct NeedsWholeTable {};

/// Who may read a listing's table. It is found once for each listing, and so is as fresh as that is.
struct KnownAccess {
  std::weak_ptr<const table::Listing> listing;
  ReadAccess access;
};

bool ends_with_names(std::string_view path, std::string_view names) {
  return path == names || path.ends_with(fmt::format("/{}", names));
}

bool leads_to_error_log(std::string_view folder) { return folder.empty() || folder == kMetaFolder; }

std::string path_below(std::string_view folder, std::string_view name) {
  return fmt::format("{}{}{}", folder, folder.empty() ? "" : "/", name);
}

}  // namespace

struct Tree::State {
  Runtime& runtime;
  table::ListingCache listings;
  ErrorLog errors;
  RepeatFilter logged;
  bool is_for_one_path = false;
  bool follows_permissions = false;
  EntryCache entries{[this](const IoContext& io, std::string_view path) { return resolve(io, split_path(path)); }};

  Need adjusted(Need need) const {
    // Who may read a local table depends on all its files.
    if (follows_permissions && !listings.is_remote()) return {};
    need.shares_listings = !is_for_one_path;
    return need;
  }

  /// Gives `work` the root, to be led along the path. Runs it again over more of the table if it needs that, and over
  /// new listings if a file that the old ones name has changed.
  template <typename Work>
  std::invoke_result_t<Work, Location&> along(const IoContext& io, Names names, Need need, const Work& work) {
    need = adjusted(std::move(need));
    for (bool is_fresh = false;;) {
      try {
        Location location(io, listings, names, need);
        return work(location);
      } catch (const Unlisted& lack) {
        if (need.of_folders == table::Coverage::kWhole && need.of_log == table::Coverage::kWhole) throw;
        need = need.widened(lack);
      } catch (const Error& error) {
        if (error.fault() != Fault::kStale || std::exchange(is_fresh, true)) throw;
        listings.expire();
      }
    }
  }

  Entry resolve(const IoContext& io, Names names) {
    return along(io, names, need_of(names), [&](Location& location) { return entry_at(io, location, names); });
  }

  Entry entry_at(const IoContext& io, Location& location, Names names) {
    Names left = names;
    if (!names.empty()) {
      left = descend_to_last(location, names);
      // A plain folder's own entry is known without listing all that is in it.
      const bool needs_files = follows_permissions && !listings.is_remote();
      if (const io::FileInfo* other = left.size() == 1 && !needs_files ? location.find_other(left.front()) : nullptr) {
        return {.mtime_ns = other->mtime_ns,
                .fresh_for = location.fresh_for(),
                .access = follows_permissions ? access_at(io, location) : ReadAccess()};
      }
      left = descend(location, left);
    }
    Entry entry = left.empty() ? Entry{} : find_cached(io, location, names, left);
    if (entry.content && is_for_one_path) entry.content->check(io.stop());
    entry.is_partition = left.empty() && location.is_partition();
    entry.mtime_ns = location.folder().newest_ns;
    bool has_private_side = false;
    for (const auto& [name, side] : location.selection().side_tables) {
      entry.mtime_ns = std::max(entry.mtime_ns, side.mtime_ns);
      has_private_side = has_private_side || !side.is_public;
    }
    entry.fresh_for = entry.content && entry.version.empty() ? std::chrono::milliseconds(0) : location.fresh_for();
    if (follows_permissions) {
      // What changes with every open of `.meta/` tells of other tables, and of other users' reads.
      const bool is_about_mount = entry.content && entry.version.empty() && left.size() > 1;
      entry.access = is_about_mount || has_private_side ? ReadAccess{ReadAccess::Of::kNobody} : access_at(io, location);
      // A folder's mode is no part of a table's version, and the kernel keeps a file's mode for good.
      if (!entry.version.empty()) {
        entry.version += fmt::format(" {} {}", static_cast<int>(entry.access.of), entry.access.group);
      }
    }
    entry.notes = location.selection().notes;
    for (const std::string& note : entry.notes) {
      if (errors.add_once("note: " + note)) log(LogLevel::kWarning, note);
    }
    return entry;
  }

  ReadAccess access_at(const IoContext& io, const Location& location) {
    const std::shared_ptr<const table::Listing>& listing = location.shared_listing();
    auto& cache = runtime.cache<KnownAccess, const table::Listing*>();
    const auto known = cache.find(listing.get());
    if (known && known->listing.lock() == listing) return known->access;
    const ReadAccess access = read_access_of(io, *listing);
    cache.insert(listing.get(), {std::make_shared<const KnownAccess>(KnownAccess{listing, access}),
                                 sizeof(table::Listing), /*fades=*/true});
    return access;
  }

  /// The way to the error log stays open when the source or a table in it cannot be listed, since the log says why.
  std::optional<Entry> without_source(std::string_view path) {
    Entry entry{.access = {follows_permissions ? ReadAccess::Of::kNobody : ReadAccess::Of::kEveryone}};
    if (ends_with_names(path, kErrorLogPath)) {
      const auto text = [this](const IoContext&) { return errors.text(); };
      entry.content = std::make_shared<Content>(runtime, text_file(text).factory, always_cheap);
    } else if (!path.empty() && !ends_with_names(path, kMetaFolder)) {
      return std::nullopt;
    }
    return entry;
  }

  /// Empty for a folder of `.meta/`.
  std::optional<FileSpec> find_file(const IoContext& io, const Location& location, Names left,
                                    const std::string& key) const {
    if (left.size() > 1 || left.front() == kMetaFolder) {
      return find_in_meta(io, location.selection(), errors, below_meta(location, left));
    }
    location.require_table(left.front());
    return table_file(io, location, left.front(), key);
  }

  Entry find_cached(const IoContext& io, const Location& location, Names names, Names left) {
    const Selection& selection = location.selection();
    const std::string version = selection.snapshot->version + selection.side_versions();
    if (selection.snapshot->coverage != table::Coverage::kChosen) {
      return entries.entry(io, names, version,
                           [&](const std::string& key) { return find_file(io, location, left, key); });
    }
    // The kernel answers the ESTALE of such an open by looking the name up again.
    auto& needy = runtime.cache<NeedsWholeTable>();
    std::string view = version;
    for (const std::string_view name : names) view.append("/").append(name);
    if (needy.find(view)) throw Unlisted();
    return entries.entry(io, names, version, [&](const std::string& key) {
      std::optional<FileSpec> file = find_file(io, location, left, key);
      if (!file || !file->check) return file;
      file->check = [&needy, view, check = std::move(file->check)](const IoContext& opener) {
        try {
          return check(opener);
        } catch (const Unlisted&) {
          needy.insert(view, {std::make_shared<const NeedsWholeTable>()});
          throw;
        }
      };
      return file;
    });
  }

  /// Checks the folder's whole path, and returns the names below `.meta/` if it leads there.
  std::optional<Names> open_folder(const IoContext& io, Location& location, Names names) const {
    const Names left = descend(location, names);
    if (location.selection().needs_footers()) location.selection().check(io);
    return left.empty() ? std::nullopt : std::optional(below_meta(location, left));
  }

  std::vector<ListedName> list_all(const IoContext& io, Names names) {
    const Need need = std::ranges::count(names, kMetaFolder) > 0 ? need_of(names) : Need{table::Coverage::kChosen};
    return along(io, names, need, [&](Location& location) {
      const std::optional<Names> in_meta = open_folder(io, location, names);
      return in_meta ? list_meta(io, location.selection(), *in_meta) : list_location(io, location);
    });
  }

  RowNames row_names_at(const IoContext& io, std::string_view path) {
    const std::vector<std::string_view> names = split_path(path);
    return along(io, names, need_of({}), [&](Location& location) {
      if (const Names left = descend(location, names); !left.empty()) below_meta(location, left);
      return row_names(location);
    });
  }

  /// A folder that cannot be read may, and stays in sight, so that whoever goes through the tree gets its error.
  bool may_lead_to_rows(const IoContext& io, const std::string& path) {
    try {
      const RowNames names = row_names_at(io, path);
      const auto leads_on = [&](const std::string& name) { return may_lead_to_rows(io, path_below(path, name)); };
      return !names.sure.empty() || std::ranges::any_of(names.doubtful, leads_on);
    } catch (const Error& error) {
      if (error.fault() == Fault::kCancelled) throw;
      return true;
    }
  }

  std::vector<ListedName> list_rows(const IoContext& io, std::string_view path) {
    RowNames names = row_names_at(io, path);
    std::vector<char> is_kept(names.doubtful.size());
    parallel_for(io, is_kept.size(),
                 [&](size_t i) { is_kept[i] = may_lead_to_rows(io, path_below(path, names.doubtful[i])) ? 1 : 0; });
    for (size_t i = 0; i < is_kept.size(); ++i) {
      if (is_kept[i] != 0) names.sure.push_back({std::move(names.doubtful[i]), true});
    }
    return std::move(names.sure);
  }
};

Tree::Tree(Runtime& runtime, const std::vector<std::string>& sources, std::shared_ptr<io::Store> store,
           std::string_view only_path)
    : state_(new State{runtime, table::listings_of(sources, runtime.options(), std::move(store))}) {
  const IoContext io(runtime);
  state_->is_for_one_path = !only_path.empty();
  if (state_->is_for_one_path) {
    // What the path needs anyway may show that there is data.
    const std::vector<std::string_view> names = split_path(only_path);
    const auto has_files = [](const Location& root) { return !root.listing().snapshot->files.empty(); };
    if (state_->along(io, names, need_of(names), has_files)) return;
  }
  state_->listings.require_data(io, table::shown_source(sources.front()));
}

Tree::~Tree() { state_->runtime.shared<KeptResults>().clear(); }

void Tree::check_source() {
  const auto failure_of = [](const Location& root) { return root.listing().failure; };
  if (const auto failure = state_->along(IoContext(state_->runtime), {}, need_of({}), failure_of))
    throw Error(*failure);
}

void Tree::follow_permissions() { state_->follows_permissions = true; }

Entry Tree::resolve(std::string_view path, const std::stop_token& stop) {
  const IoContext io(state_->runtime, stop);
  try {
    return state_->resolve(io, split_path(path));
  } catch (const Error& error) {
    // The root has its error log even where it is no table.
    const bool is_mistake = error.fault() == Fault::kNotFound && path != kMetaFolder && path != kErrorLogPath;
    std::optional<Entry> entry =
        is_mistake || error.fault() == Fault::kCancelled ? std::nullopt : state_->without_source(path);
    if (!entry) throw;
    return std::move(*entry);
  }
}

void Tree::check_folder(std::string_view path, const std::stop_token& stop) {
  const IoContext io(state_->runtime, stop);
  if (leads_to_error_log(path)) return;  // No filter is on the way.
  const std::vector<std::string_view> names = split_path(path);
  const Need need = std::ranges::count(names, kMetaFolder) > 0 ? need_of(names) : need_of({});
  state_->along(io, names, need, [&](Location& location) {
    const Names left = descend_to_last(location, names);
    // A catalog's listing vouches for its tables, so that `ls -l` loads none.
    const bool is_in_namespace = left.size() == 1 && location.listing().of == table::Listing::Of::kNamespace;
    if (is_in_namespace && location.find_other(left.front()) != nullptr) return;
    if (const std::optional<Names> in_meta = state_->open_folder(io, location, left))
      list_meta(io, location.selection(), *in_meta);
  });
}

std::vector<ListedName> Tree::list(std::string_view path, Listed shown, const std::stop_token& stop) {
  const IoContext io(state_->runtime, stop);
  const std::vector<std::string_view> names = split_path(path);
  std::vector<ListedName> listed;
  try {
    const bool lists_rows = shown == Listed::kRows && std::ranges::count(names, kMetaFolder) == 0;
    listed = lists_rows ? state_->list_rows(io, path) : state_->list_all(io, names);
  } catch (const Error& error) {
    if (path != kMetaFolder || error.fault() == Fault::kCancelled) throw;
    listed = {{std::string(kErrorLogPath.substr(kMetaFolder.size() + 1))}};
  }
  // Real names come first, and so hide the views that they clash with.
  std::ranges::stable_sort(listed, std::less<>(), &ListedName::name);
  listed.erase(std::ranges::unique(listed, std::equal_to<>(), &ListedName::name).begin(), listed.end());
  return listed;
}

std::string Tree::preview(size_t width) {
  const IoContext io(state_->runtime);
  return state_->along(io, {}, {}, [&](const Location& root) { return preview_text(io, root.selection(), width); });
}

void Tree::report(std::string_view path, const Error& error) {
  if (error.fault() == Fault::kCancelled) return;
  if (error.fault() == Fault::kStale) state_->listings.expire();
  const std::string message = fmt::format("/{}: {}", path, error.what());
  const LogLevel level = error.fault() == Fault::kNotFound ? LogLevel::kWarning : LogLevel::kError;
  if (state_->logged.is_news(message)) log(level, one_line(message));
  state_->errors.add(message);
}

void Tree::rest() {
  state_->listings.tidy();
  state_->runtime.shared<KeptResults>().clear();
  state_->runtime.budget().reclaim_all(ReclaimLevel::kPausedReaders);
  state_->runtime.cache<Buffer>().erase_if([](const std::string&) { return true; });
  // A local footer is read again in microseconds, so an idle mount stays small rather than keep thousands.
  constexpr size_t kLocalMetadataKept = size_t{4} << 20;
  if (!state_->listings.is_remote()) state_->runtime.caches().evict_down_to(kLocalMetadataKept);
}

}  // namespace parquetfs::views
