#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "core/table/plain/walk.h"

namespace parquetfs::table {

/// How many patterns the braces of one glob may stand for.
inline constexpr size_t kMaxGlobAlternatives = 10'000;

/// A source that is a shell pattern: `*`, `?`, `[a-z]`, `{a,b}`, `**` for any depth, and a last `/` for folders only.
struct SourceGlob {
  std::string folder;   ///< The real folder in which the pattern starts, ending in `/`.
  std::string pattern;  ///< The rest.
};

struct GlobMatch {
  io::FileInfo info;
  Lineage above;  ///< The folders that the pattern went through.
};

/// Whether a pattern matches files that are not Parquet too.
enum class GlobFiles { kParquet, kAny };

bool has_glob_syntax(std::string_view text);

/// Empty if the absolute path has no pattern in it. A name that exists is never a pattern.
std::optional<SourceGlob> parse_source_glob(const IoContext& io, io::Store& store, const std::string& path);

/// The data files and the folders that match, in order of path, perhaps more than once. No wildcard matches a name that
/// is not data, or a link that loops.
std::vector<GlobMatch> expand(const IoContext& io, io::Store& store, const SourceGlob& glob,
                              GlobFiles files = GlobFiles::kParquet);

/// The folder that holds a file or folder, with its last `/`.
std::string_view parent_of(std::string_view path);

/// The deepest folder that holds all the absolute paths and is not itself a partition. A glob counts by the folder in
/// which it starts, so that its files keep their names as matches come and go.
std::string common_folder(const IoContext& io, io::Store& store, std::span<const std::string> paths);

/// Throws if it is missing, or is a file but neither Parquet nor Iceberg's metadata.
io::FileInfo stat_source(const IoContext& io, io::Store& store, std::string path);

/// The folders of some files, folders and globs, named from their common_folder(). A file that several of them reach is
/// there once. Throws if one of them has no data.
std::vector<WalkedFolder> walk_sources(const IoContext& io, io::Store& store, std::span<const std::string> paths);

}  // namespace parquetfs::table
