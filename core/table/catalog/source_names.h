#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/io/store.h"
#include "core/table/catalog/listing_cache.h"

namespace parquetfs::table {

/// The sources as their store spells them. They hold no secret. Refuses an unknown scheme, and a mix of stores.
std::vector<std::string> absolute_sources(const std::vector<std::string>& sources);

/// For messages and the mount table: a local source as it was typed, or a URL with no secret.
std::string shown_source(const std::string& source);

/// The options, with more threads by default for sources that are remote.
ReadOptions options_for(const std::vector<std::string>& sources, ReadOptions options);

/// The store that holds some sources, which are as they were typed and have passed absolute_sources().
std::shared_ptr<io::Store> store_of(const std::vector<std::string>& sources, const ReadOptions& options);

/// The tables of some sources as they were typed, in a store or in a catalog. `store` stands in for theirs.
ListingCache listings_of(const std::vector<std::string>& sources, const ReadOptions& options,
                         std::shared_ptr<io::Store> store = nullptr);

}  // namespace parquetfs::table
