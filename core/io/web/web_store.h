#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/store.h"

namespace parquetfs::io {

/// A file's path is its URL, decoded, and less the query, which may be a signature. Throws Fault::kUsage.
std::string web_path(std::string_view url);

/// web_path() of each. URLs that differ only in their query are different files, whose paths end in `~2`, `~3`.
std::vector<std::string> web_paths(std::span<const std::string> urls);

/// Files on web servers, which cannot be listed. `--token-command`'s token goes to the servers of `urls`, and a table
/// may lead to no others. With no URLs, it may lead to any, and none gets a token.
std::shared_ptr<Store> web_store(const ReadOptions& options, std::span<const std::string> urls);

}  // namespace parquetfs::io
