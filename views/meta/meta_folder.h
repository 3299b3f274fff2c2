#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "views/path/selection.h"
#include "views/stream/producer.h"
#include "views/tree/error_log.h"
#include "views/tree/tree.h"

// `.meta/`. `names` is the path below it, and a path that leads nowhere throws Fault::kNotFound.

namespace parquetfs::views {

inline constexpr std::string_view kMetaFolder = ".meta";

/// Empty for a folder.
std::optional<FileSpec> find_in_meta(const IoContext& io, const Selection& selection, const ErrorLog& errors,
                                     std::span<const std::string_view> names);

/// How much of a table find_in_meta() needs at the least. Most reports tell of the files that a path rules out, too.
table::Coverage coverage_for_meta(std::span<const std::string_view> names);

std::vector<ListedName> list_meta(const IoContext& io, const Selection& selection,
                                  std::span<const std::string_view> names);

// The part of find_in_meta() and list_meta() for `.meta/files/`, where `names` is the path below that folder.

inline constexpr std::string_view kFilesFolder = "files";

std::optional<FileSpec> find_in_files(const IoContext& io, const Selection& selection,
                                      std::span<const std::string_view> names);
std::vector<ListedName> list_files(const IoContext& io, const Selection& selection,
                                   std::span<const std::string_view> names);

}  // namespace parquetfs::views
