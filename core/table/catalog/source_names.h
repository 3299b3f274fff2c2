#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/io/store.h"

namespace parquetfs::table {

/// The sources as their store spells them. Refuses a URL that is not S3's, and a mix of local and S3 sources.
std::vector<std::string> absolute_sources(const std::vector<std::string>& sources);

/// The options, with more threads by default for sources that are remote.
ReadOptions options_for(const std::vector<std::string>& sources, ReadOptions options);

/// The store that holds a source.
std::shared_ptr<io::Store> store_of(const std::string& source, const ReadOptions& options);

}  // namespace parquetfs::table
