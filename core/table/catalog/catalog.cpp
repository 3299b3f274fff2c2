#include "core/table/catalog/catalog.h"

#include <algorithm>
#include <climits>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/json/lenient.h"
#include "core/table/catalog/logged_table.h"

namespace parquetfs::table {
namespace {

/// Ends the folder of a namespace that has a table's name.
constexpr std::string_view kNamespaceMark = "~namespace";

// A member's FileInfo has its folder_path_of() as its path, and one of these as its version.
constexpr std::string_view kIsTable = "table";
constexpr std::string_view kIsNamespace = "namespace";

/// No two names give the same folder, and none gives `..` or `.meta`.
std::string folder_name_of(std::string_view name) {
  const bool looks_marked = name.ends_with(kNamespaceMark);
  return percent_encoded(name, [&](char c, bool is_first) {
    return static_cast<uint8_t>(c) < ' ' || c == '%' || c == '/' || (c == '.' && is_first) ||
           (c == '~' && looks_marked);
  });
}

Identifier identifier_of(std::string_view folder_path) {
  Identifier name;
  for (std::string_view folder : split(folder_path, "/")) {
    if (folder.ends_with(kNamespaceMark)) folder.remove_suffix(kNamespaceMark.size());
    if (!folder.empty()) name.push_back(percent_decoded(folder));
  }
  return name;
}

std::optional<Listing> list_namespace(const IoContext& io, Catalog& catalog, const Identifier& space) {
  const std::optional<Catalog::Members> members = catalog.list(io, space);
  if (!members) return std::nullopt;
  Listing listing{.of = Listing::Of::kNamespace,
                  .snapshot = std::make_shared<const Snapshot>(Snapshot{.store = catalog.own_store()}),
                  .folders = {TableFolder()},
                  .own_folder = {.path = catalog.source_of(space), .is_folder = true}};
  const std::string above = folder_path_of(space);
  const auto add = [&](const std::string& name, std::string_view mark, std::string_view kind) {
    const std::string folder = folder_name_of(name).append(mark);
    if (name.empty() || folder.size() > NAME_MAX) {
      return log(LogLevel::kWarning, fmt::format("{}: the {} '{}' is left out, since no folder can have that name",
                                                 listing.own_folder.path, kind, folder));
    }
    listing.others.push_back({.path = above + '/' + folder, .is_folder = true, .version = std::string(kind)});
  };
  for (const std::string& name : members->tables) add(name, "", kIsTable);
  for (const std::string& name : members->namespaces)
    add(name, members->tables.contains(name) ? kNamespaceMark : "", kIsNamespace);
  std::ranges::sort(listing.others, {}, &io::FileInfo::path);
  return listing;
}

std::optional<Listing> list_named_table(const IoContext& io, Catalog& catalog, const Identifier& name,
                                        const Earlier& earlier) {
  try {
    std::optional<Catalog::Table> table = catalog.load(io, name, earlier.log.get());
    if (!table) return std::nullopt;
    if (!io.options().schema.empty()) refused("--schema is for plain files; the schema of a catalog's table decides");
    return list_top_of_log(io, std::move(table->store), std::move(table->log));
  } catch (Error& error) {
    throw error.in_file(catalog.source_of(name));
  }
}

}  // namespace

std::string folder_path_of(const Identifier& name) {
  std::string path;
  for (const std::string& level : name) path.append(path.empty() ? "" : "/").append(folder_name_of(level));
  return path;
}

bool is_catalog_table(const io::FileInfo& member) { return member.version == kIsTable; }

Listing list_catalog_source(const IoContext& io, const CatalogSource& source, const Earlier& earlier) {
  Catalog& catalog = *source.catalog;
  const Identifier name = identifier_of(source.path);
  const bool may_be_table = name.size() > 1 && !source.path.ends_with(kNamespaceMark);
  std::optional<Listing> listing;
  try {
    if (may_be_table) listing = list_named_table(io, catalog, name, earlier);
  } catch (const Error& error) {
    // The right to a namespace need not cover the question whether its parent has such a table.
    if (io::is_denial(error)) listing = list_namespace(io, catalog, name);
    if (!listing || listing->others.empty()) throw;
  }
  if (!listing) listing = list_namespace(io, catalog, name);
  if (!listing)
    refused("{}: no such {} in the catalog", catalog.source_of(name), may_be_table ? kIsTable : kIsNamespace);
  return *std::move(listing);
}

Listing list_catalog_folder(const IoContext& io, Catalog& catalog, const io::FileInfo& folder, const Earlier& earlier) {
  const Identifier name = identifier_of(folder.path);
  std::optional<Listing> listing =
      folder.version == kIsTable ? list_named_table(io, catalog, name, earlier) : list_namespace(io, catalog, name);
  if (!listing) not_found("{}: no such {} in the catalog", catalog.source_of(name), folder.version);
  return *std::move(listing);
}

JsonAnswer ask_for_json(io::HttpClient& client, io::HttpCall call, const std::stop_token& stop) {
  JsonAnswer answer;
  call.find_flaw = [&](const io::HttpResponse& response) {
    answer.body = json::object_or_null(response.body);
    return answer.body.is_object() ? "" : "an answer that is not a JSON object, so it may be no catalog";
  };
  answer.response = client.send(call, stop);
  answer.response.body = {};
  return answer;
}

Pages::Pages(const IoContext& io, std::string subject)
    : subject_(std::move(subject)), most_bytes_(io.budget().share(Share{2})) {}

void Pages::count(size_t bytes) {
  constexpr size_t kBookkeeping = 128;
  bytes_ += bytes + kBookkeeping;
  pages_without_news_ = 0;
  if (bytes_ > most_bytes_)
    throw Error(Fault::kLimit, "the catalog's listing takes more than half of --memory").in_file(subject_);
}

bool Pages::turn(std::string_view next_token) {
  constexpr size_t kMostPages = 20'000;
  // A catalog that filters each page by permission may send many that are empty.
  constexpr size_t kMostPagesWithoutNews = 1'000;
  token_ = next_token;
  if (token_.empty()) return false;
  if (!seen_.insert(std::hash<std::string>()(token_)).second || ++pages_without_news_ > kMostPagesWithoutNews)
    throw Error(Fault::kIo, "the catalog's listing never ends: its pages bring nothing new").in_file(subject_);
  if (seen_.size() >= kMostPages)
    throw Error(Fault::kLimit, fmt::format("the catalog's listing is past the limit of {} pages", kMostPages))
        .in_file(subject_);
  return true;
}

}  // namespace parquetfs::table
