#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/runtime.h"
#include "views/stream/producer.h"
#include "views/tree/tree.h"

namespace parquetfs::views {

/// Gives every lookup of one path of one version the same Content, and so what is known of its size. `version` must be
/// the same whenever a path is resolved over the same files. `find` gives nothing for a folder.
Entry cached_entry(const IoContext& io, std::span<const std::string_view> path, const std::string& version,
                   const std::function<std::optional<FileSpec>()>& find);

}  // namespace parquetfs::views
