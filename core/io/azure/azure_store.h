// Azure Blob Storage, with or without a hierarchical namespace. A store is one account, so that its credentials have
// only one place to go, whatever a table's metadata names.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "core/io/http/bearer.h"
#include "core/io/object/object_service.h"

namespace parquetfs::io {

/// `az://CONTAINER/KEY`, `abfss://CONTAINER@HOST/KEY` or `az://HOST/CONTAINER/KEY`, each with any of Azure's schemes.
struct AzureUrl {
  std::string host;  ///< That of the Blob service, such as `a.blob.core.windows.net`. Empty if no account is named.
  std::string container;
  std::string key;

  /// Empty for any other scheme, and for a name that no container or account can have.
  static std::optional<AzureUrl> parse(std::string_view text);

  std::string account() const { return host.substr(0, host.find('.')); }
  /// With `abfss://` if it names an account, and else with `az://`.
  ObjectPath path() const;
};

/// Where an account is, and who asks. The first of `token`, `shared_key` and `sas` that is set is used.
struct AzureSettings {
  std::string account;
  std::string host;      ///< As in AzureUrl. Empty: that of `account` in Azure's public cloud.
  std::string endpoint;  ///< Where requests go, with no last `/`. Empty: to the host, by https.
  TokenSource token;
  std::string shared_key;                      ///< Its bytes, not their base64.
  std::shared_ptr<Renewing<std::string>> sas;  ///< A query, with or without its `?`.
  std::chrono::milliseconds timeout{};
  std::shared_ptr<HttpClient> client;  ///< To share connections with other stores. May be null.
  /// ObjectPath::root of the sources. Another spelling of the same container is changed to one of these.
  std::vector<std::string> roots;

  /// The user's own, for the account that the sources name, or else the environment. Opens no socket.
  /// The sources are those that the user typed. If there are none, and the environment names no account, it is empty.
  static AzureSettings resolve(const ReadOptions& options, std::span<const std::string> sources = {});

  /// Whether the URL is of this account.
  bool holds(const AzureUrl& url) const;
  std::string url_of(const ObjectPath& path) const;
};

/// One page of List Blobs, in which a directory's blob has become a folder. Empty unless it is whole and all of it
/// lies below the prefix.
std::optional<ListingPage> parse_azure_listing(std::string_view xml, const KeyQuery& query);

/// The containers of one account. Connects only when asked for something.
std::shared_ptr<Store> azure_store(AzureSettings settings);

}  // namespace parquetfs::io
