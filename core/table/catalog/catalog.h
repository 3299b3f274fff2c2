// A catalog service knows tables by name. Each of its namespaces is listed as a folder whose subfolders are its tables
// and the namespaces inside it, and a table is loaded only when a path enters it.
//
//   catalog         the interface, and the listings that are made of its answers
//   table_stores    the stores that its tables lead to, and whose credentials go to each
//   ../rest/        Iceberg's REST catalog
//   ../glue/        AWS Glue, and its Hive tables
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "core/io/http/client.h"
#include "core/json/json.h"
#include "core/table/catalog/listing.h"
#include "core/table/table_log.h"

namespace parquetfs::table {

/// The names that lead to a namespace or a table, outermost first. Empty for the top of the catalog.
using Identifier = std::vector<std::string>;

/// Safe from any thread.
class Catalog {
 public:
  struct Members {
    std::set<std::string> namespaces, tables;
  };

  struct Table {
    std::shared_ptr<io::Store> store;
    std::shared_ptr<const TableLog> log;
  };

  virtual ~Catalog() = default;

  /// Empty if there is no such namespace. Loads no table.
  virtual std::optional<Members> list(const IoContext& io, const Identifier& space) = 0;
  /// Empty if there is no such table. `previous` is the last log that was loaded by that name, or null.
  virtual std::optional<Table> load(const IoContext& io, const Identifier& table, const TableLog* previous) = 0;

  /// What the user would type to name it as a source. Errors start with this.
  virtual std::string source_of(const Identifier& name) const = 0;
  /// The store that the user's own credentials reach.
  virtual std::shared_ptr<io::Store> own_store() const = 0;
};

/// A catalog, and what a source names in it.
struct CatalogSource {
  std::shared_ptr<Catalog> catalog;
  std::string path;  ///< The names of folders, with `/` between them.
};

/// The names of the folders that lead to it, with `/` between them.
std::string folder_path_of(const Identifier& name);

/// The namespace or the table that the source names. Throws if there is none.
Listing list_catalog_source(const IoContext& io, const CatalogSource& source, const Earlier& earlier);
/// `folder` is one of the `others` of a namespace.
Listing list_catalog_folder(const IoContext& io, Catalog& catalog, const io::FileInfo& folder, const Earlier& earlier);
/// Whether one of a namespace's `others` is a table, and not a namespace.
bool is_catalog_table(const io::FileInfo& member);

// For those who implement a Catalog.

struct JsonAnswer {
  io::HttpResponse response;
  json::Json body;  ///< An object, if the call succeeded.
};

/// A success that is not a JSON object is asked for again.
JsonAnswer ask_for_json(io::HttpClient& client, io::HttpCall call, const std::stop_token& stop);

/// Follows the pages of one listing, and throws if they would never end or never fit.
class Pages {
 public:
  Pages(const IoContext& io, std::string subject);

  /// For the next request. Empty for the first.
  const std::string& token() const { return token_; }
  /// Counts an item that no earlier page had, and the bytes that are kept of it.
  void count(size_t bytes);
  /// Takes the token that ends a page, and returns whether another page follows.
  bool turn(std::string_view next_token);

 private:
  const std::string subject_;
  const size_t most_bytes_;
  std::string token_;
  std::unordered_set<size_t> seen_;  ///< The hashes of the tokens.
  size_t bytes_ = 0, pages_without_news_ = 0;
};

}  // namespace parquetfs::table
