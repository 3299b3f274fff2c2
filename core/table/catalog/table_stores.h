// A catalog's table may lie in any remote store, or in several, but never in a local file.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/mutex.h"
#include "core/io/azure/azure_store.h"
#include "core/io/s3/s3_store.h"
#include "core/io/store.h"

namespace parquetfs::table {

/// Hands each call to the store that holds its path.
class RoutingStore : public io::Store {
 public:
  /// One spelling for each remote place, whichever store is to reach it. Empty for any other location.
  static std::optional<std::string> remote_path(std::string_view location);

  /// `path` is a remote_path(). The store lasts as long as this one. Throws if no store may be asked for it.
  virtual io::Store& store_for(const std::string& path) = 0;

  std::optional<io::FileInfo> stat(const IoContext& io, const std::string& path) override {
    return store_for(path).stat(io, path);
  }
  std::vector<io::FileInfo> list(const IoContext& io, const std::string& folder) override {
    return store_for(folder).list(io, folder);
  }
  void list_each(const IoContext& io, const std::string& folder, const io::ListQuery& query,
                 const std::function<void(io::FileInfo)>& take) override {
    store_for(folder).list_each(io, folder, query, take);
  }
  std::vector<io::ListedFolder> list_all(const IoContext& io, const std::string& prefix) override {
    return store_for(prefix).list_all(io, prefix);
  }
  std::unique_ptr<io::ByteSource> open(const IoContext& io, const io::FileInfo& file) override {
    return store_for(file.path).open(io, file);
  }
  Costs costs() const override;
  std::optional<std::string> locate(std::string_view location) const override { return remote_path(location); }
};

/// The stores as the user has set them up, each made when a table first leads to it. All the tables of a catalog share
/// them. `--token-command` is the catalog's, and so goes to none of them.
class OwnStores final : public RoutingStore {
 public:
  explicit OwnStores(ReadOptions options);

  io::Store& store_for(const std::string& path) override;

  const ReadOptions& options() const { return options_; }
  /// For stores that have the credentials of one table, so that a thousand tables need no more connections than one.
  const std::shared_ptr<io::HttpClient>& client() const { return client_; }
  /// Whatever signs for the user shares these credentials, so that they are fetched once.
  const io::S3Settings& s3_settings();
  /// They hold no credentials unless the URL is of the account that the user has named.
  io::AzureSettings azure_settings(const io::AzureUrl& url) const;

 private:
  const ReadOptions options_;
  const std::shared_ptr<io::HttpClient> client_;
  Mutex mutex_;
  std::optional<io::S3Settings> s3_settings_ GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<io::Store>> stores_ GUARDED_BY(mutex_);  ///< By service_of().
};

/// Equal for the remote paths that one store can reach: the scheme, and for Azure the account too.
std::string service_of(const std::string& path);

/// The remote path of a file or folder that a catalog names, with no last `/`. Throws if it has none.
std::string remote_path_of(std::string_view location);

}  // namespace parquetfs::table
