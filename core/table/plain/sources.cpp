#include "core/table/plain/sources.h"

#include <fnmatch.h>

#include <algorithm>
#include <clocale>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/table/plain/hive_names.h"

namespace parquetfs::table {
namespace {

constexpr size_t kNowhere = std::string::npos;

/// The positions of the `{`, commas and `}` of the first group to close. Braces with no comma are ordinary characters.
std::vector<size_t> first_brace_group(std::string_view pattern) {
  std::vector<std::vector<size_t>> open;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '\\') {
      ++i;
    } else if (pattern[i] == '{') {
      open.push_back({i});
    } else if (!open.empty() && (pattern[i] == ',' || pattern[i] == '}')) {
      open.back().push_back(i);
      if (pattern[i] == ',') continue;
      if (open.back().size() > 2) return open.back();
      open.pop_back();
    }
  }
  return {};
}

std::vector<std::string> expand_braces(const SourceGlob& glob) {
  std::vector<std::string> plain;
  for (std::vector pending{glob.pattern}; !pending.empty();) {
    const std::string pattern = std::move(pending.back());
    pending.pop_back();
    const std::vector<size_t> marks = first_brace_group(pattern);
    if (marks.empty()) plain.push_back(pattern);
    for (size_t i = 1; i < marks.size(); ++i) {
      pending.push_back(pattern.substr(0, marks.front()) +
                        pattern.substr(marks[i - 1] + 1, marks[i] - marks[i - 1] - 1) +
                        pattern.substr(marks.back() + 1));
    }
    if (plain.size() + pending.size() > kMaxGlobAlternatives) {
      past_limit("{}{}: its braces give more than {} patterns", glob.folder, glob.pattern, kMaxGlobAlternatives);
    }
  }
  return plain;
}

/// Reads names as UTF-8, whatever the user's locale, so that `?` is one character.
bool name_matches(const std::string& pattern, std::string_view name) {
  static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const before = uselocale(utf8);
  const bool matches = fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
  uselocale(before);
  return matches;
}

bool is_visible(const io::FileInfo& entry) {
  return !is_hidden_name(entry.name()) || (entry.is_folder && is_partition_name(entry.name()));
}

io::FileInfo info_of_file(const WalkedFolder& folder, PackedRecord file) {
  const FileGroup group{path_in(folder.info, file.unpack().extra)};
  return DataFile(file, &group).info();
}

class Expander {
 public:
  Expander(const IoContext& io, io::Store& store, GlobFiles files) : io_(io), store_(store), files_(files) {}

  std::vector<GlobMatch> match(const io::FileInfo& start, std::string_view pattern) {
    std::vector<GlobMatch> reached{{start}};
    while (!pattern.empty()) {
      if (pattern == "**/*") pattern = "**";
      const std::string name(pattern.substr(0, pattern.find('/')));
      const bool folders_only = name.size() < pattern.size();
      pattern.remove_prefix(std::min(pattern.find_first_not_of('/', name.size()), pattern.size()));
      std::vector<std::vector<GlobMatch>> next(reached.size());
      parallel_for(io_, reached.size(), [&](size_t i) {
        if (name == "**" && files_ == GlobFiles::kAny) {
          add_any_below(reached[i], folders_only, next[i]);
        } else if (name == "**") {
          add_all_below(reached[i], folders_only, next[i]);
        } else {
          add_named(reached[i], name, folders_only, next[i]);
        }
      });
      reached.clear();
      for (std::vector<GlobMatch>& matches : next) std::ranges::move(matches, std::back_inserter(reached));
    }
    return reached;
  }

 private:
  /// The folder and those below it, or else their files.
  void add_all_below(const GlobMatch& top, bool folders, std::vector<GlobMatch>& to) {
    for (WalkedFolder& folder : walk_folders(io_, store_, {{"", top.info, top.above}}, {Reach::kEverything}).folders) {
      if (folders) {
        folder.lineage.pop_back();
        to.push_back({std::move(folder.info), std::move(folder.lineage)});
      } else if (!folder.holds->log_format) {
        for (const PackedRecord file : folder.holds->files) to.push_back({info_of_file(folder, file)});
      }
    }
  }

  /// Adds what lies below `top`, without asking which files are Parquet.
  void add_any_below(const GlobMatch& top, bool folders, std::vector<GlobMatch>& to) {
    if (folders) to.push_back(top);
    std::vector<GlobMatch> entries;
    add_named(top, "*", folders, entries);
    for (GlobMatch& entry : entries) {
      if (entry.info.is_folder) {
        add_any_below(entry, folders, to);
      } else {
        to.push_back(std::move(entry));
      }
    }
  }

  void add_named(const GlobMatch& folder, const std::string& name, bool folders_only, std::vector<GlobMatch>& to) {
    Lineage lineage = folder.above;
    lineage.push_back(folder.info.version);
    for (io::FileInfo& entry : entries_named(folder.info, name, lineage)) {
      if (entry.is_folder) {
        to.push_back({std::move(entry), lineage});
      } else if (!folders_only && (files_ == GlobFiles::kAny || is_data_file(io_, store_, entry))) {
        to.push_back({std::move(entry)});
      }
    }
  }

  std::vector<io::FileInfo> entries_named(const io::FileInfo& folder, const std::string& name, const Lineage& lineage) {
    if (std::optional<io::FileInfo> real = store_.stat(io_, path_in(folder, name))) return {std::move(*real)};
    if (!has_glob_syntax(name)) return {};
    std::vector<io::FileInfo> entries;
    find_entry(io_, store_, folder, io::ListQuery::Details::kOfAll, [&](io::FileInfo entry) {
      if (is_visible(entry) && name_matches(name, entry.name()) && std::ranges::count(lineage, entry.version) == 0)
        entries.push_back(std::move(entry));
      return false;
    });
    return entries;
  }

  const IoContext io_;
  io::Store& store_;
  GlobFiles files_;
};

}  // namespace

bool has_glob_syntax(std::string_view text) { return text.find_first_of("*?[{\\") != kNowhere; }

std::optional<SourceGlob> parse_source_glob(const IoContext& io, io::Store& store, const std::string& path) {
  for (size_t start = 0; start < path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    if (has_glob_syntax(path.substr(start, end - start)) && !store.stat(io, path.substr(0, end))) {
      return SourceGlob{path.substr(0, start), path.substr(start)};
    }
    start = end + 1;
  }
  return std::nullopt;
}

std::vector<GlobMatch> expand(const IoContext& io, io::Store& store, const SourceGlob& glob, GlobFiles files) {
  const std::optional<io::FileInfo> start = store.stat(io, glob.folder);
  if (!start) return {};
  std::vector<GlobMatch> matches;
  for (const std::string& pattern : expand_braces(glob)) {
    std::ranges::move(Expander(io, store, files).match(*start, pattern), std::back_inserter(matches));
  }
  std::ranges::sort(matches, [](const GlobMatch& a, const GlobMatch& b) { return a.info.path < b.info.path; });
  return matches;
}

namespace {

class Gatherer {
 public:
  Gatherer(const IoContext& io, io::Store& store, size_t base_size) : io_(io), store_(store), base_size_(base_size) {}

  void add_sources(std::span<const std::string> paths) {
    std::vector<std::vector<GlobMatch>> matches(paths.size());
    std::vector<std::string_view> lacks(paths.size(), "holds no Parquet files of its own");
    const auto find = [&](size_t i) {
      const std::optional<SourceGlob> glob = parse_source_glob(io_, store_, paths[i]);
      matches[i] = glob ? expand(io_, store_, *glob) : std::vector<GlobMatch>{{stat_source(io_, store_, paths[i])}};
      if (glob) lacks[i] = "the pattern matches no Parquet file and no table";
    };
    // Each remote source takes a request.
    const bool is_remote = store_.costs().remote;
    if (is_remote) parallel_for(io_, paths.size(), find);
    for (size_t i = 0; i < paths.size(); ++i) {
      if (!is_remote) find(i);
      if (!add(std::exchange(matches[i], {}))) refused("{}: {}", paths[i], lacks[i]);
    }
  }

  std::vector<WalkedFolder> take() { return std::move(walked_); }

 private:
  /// Which files of one identity the table has so far.
  struct Taken {
    bool are_all = false;
    std::unordered_set<std::string> names;
  };

  /// Returns whether there is data in them, new or not.
  bool add(const std::vector<GlobMatch>& matches) {
    std::vector<WalkedFolder> roots;
    std::map<std::string, std::vector<io::FileInfo>> files_by_folder;
    for (const auto& [info, above] : matches) {
      if (info.is_folder) {
        roots.push_back({(info.path + "/").substr(base_size_), info, above});
      } else {
        if (is_iceberg_metadata(info)) refuse_if_logged(info.path, LogFormat::kIceberg);
        files_by_folder[std::string(parent_of(info.path))].push_back(info);
      }
    }
    bool has_data = !files_by_folder.empty();
    for (auto& [path, files] : files_by_folder) {
      // A remote folder has nothing to say, and a policy that allows its files need not allow the question.
      io::FileInfo info = as_it_is_now(io_, store_, {.path = path, .is_folder = true, .version = path});
      info.path = path.substr(0, std::max<size_t>(path.find_last_not_of('/') + 1, 1));
      add_files({path.substr(base_size_), std::move(info)}, std::move(files));
    }
    for (WalkedFolder& folder : walk_folders(io_, store_, roots).folders) {
      refuse_if_logged(folder.info.path, folder.holds->log_format);
      has_data |= !folder.holds->files.empty();
      add_whole(std::move(folder));
    }
    return has_data;
  }

  /// Adds the folder as if it held nothing but those of the files that are new.
  void add_files(WalkedFolder folder, std::vector<io::FileInfo> files) {
    Taken& taken = taken_[folder.identity()];
    std::erase_if(files,
                  [&](const io::FileInfo& file) { return taken.are_all || !taken.names.emplace(file.name()).second; });
    folder.holds = folder_of_files(io_, files, folder.holds ? folder.holds->success.get() : nullptr);
    walked_.push_back(std::move(folder));
  }

  void add_whole(WalkedFolder folder) {
    Taken& taken = taken_[folder.identity()];
    if (taken.are_all || !taken.names.empty()) {
      std::vector<io::FileInfo> files;
      for (const PackedRecord file : folder.holds->files) files.push_back(info_of_file(folder, file));
      add_files(std::move(folder), std::move(files));
    } else {
      walked_.push_back(std::move(folder));
    }
    taken = {.are_all = true};
  }

  const IoContext io_;
  io::Store& store_;
  size_t base_size_;
  std::unordered_map<std::string, Taken> taken_;
  std::vector<WalkedFolder> walked_;
};

}  // namespace

std::string_view parent_of(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  return path.substr(0, path.rfind('/') + 1);
}

std::string common_folder(const IoContext& io, io::Store& store, std::span<const std::string> paths) {
  std::string folder(parent_of(paths.front()));
  for (const std::string& path : paths) {
    const std::optional<SourceGlob> glob = parse_source_glob(io, store, path);
    while (!(glob ? glob->folder : path).starts_with(folder)) folder.resize(parent_of(folder).size());
  }
  while (is_partition_name(folder.substr(parent_of(folder).size()))) folder.resize(parent_of(folder).size());
  return folder;
}

io::FileInfo stat_source(const IoContext& io, io::Store& store, std::string path) {
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  std::optional<io::FileInfo> source = store.stat(io, path);
  if (!source) refused("{}: no such file or folder", path);
  if (source->is_folder) {
    refuse_part_of_logged_table(io, store, *source);
  } else if (!is_iceberg_metadata(*source) && !is_data_file(io, store, *source)) {
    refused("{}: not a Parquet file", path);
  }
  return std::move(*source);
}

std::vector<WalkedFolder> walk_sources(const IoContext& io, io::Store& store, std::span<const std::string> paths) {
  Gatherer gatherer(io, store, common_folder(io, store, paths).size());
  gatherer.add_sources(paths);
  return gatherer.take();
}

}  // namespace parquetfs::table
