#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "core/table/catalog/table_stores.h"

namespace parquetfs::table {

/// Under the names that Iceberg's clients give them, such as `s3.access-key-id`.
using Properties = std::map<std::string, std::string, std::less<>>;

/// Empty if it is not set.
std::string value_of(const Properties& properties, std::string_view name);

/// What a REST catalog says of how to reach one table's files.
struct StorageAccess {
  Properties config;
  /// Its `storage-credentials`. Those with the longest prefix of a path go before the config.
  std::map<std::string, Properties> by_prefix;
  bool is_delegated = true;  ///< If not, the user wants their own credentials to be used.

  /// Differs whenever a vended_store() would, other than by credentials that it renews.
  std::string route() const;
};

/// Asks the catalog again.
using Vend = std::function<StorageAccess(const std::stop_token&)>;

/// The store of one table. It uses the credentials that the catalog vends, and renews them. Where it vends none, the
/// user's own are used, but never at an endpoint that only the catalog names. Errors name `table`.
std::shared_ptr<io::Store> vended_store(std::shared_ptr<OwnStores> own, std::string table, StorageAccess access,
                                        Vend vend);

}  // namespace parquetfs::table
