#include "core/table/glue/glue_catalog.h"

#include <algorithm>

#include "core/base/process.h"
#include "core/base/text.h"
#include "core/io/aws/credentials.h"
#include "core/io/aws/settings.h"
#include "core/table/catalog/table_stores.h"
#include "core/table/delta/delta_log.h"
#include "core/table/glue/hive_table.h"
#include "core/table/iceberg/iceberg_log.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::table {
namespace {

using json::Json;

constexpr std::string_view kGlueScheme = "glue://";

/// Empty if it is not set. Writers differ in the case of the names.
std::string parameter(const Json& holder, std::string_view name) {
  for (const Json& member : holder["Parameters"].items) {
    if (same_letters(member.key, name)) return member.text;
  }
  return {};
}

bool says(const Json& holder, std::string_view name, std::string_view value) {
  return same_letters(parameter(holder, name), value);
}

/// Spark keeps a table's real place beside its serde, and may give a placeholder as its location.
std::string location_of(const Json& table) {
  const Json storage = table["StorageDescriptor"];
  const bool is_sparks = !parameter(table, "spark.sql.sources.provider").empty();
  return first_given({is_sparks ? parameter(storage["SerdeInfo"], "path") : "", storage["Location"].text});
}

/// The input format or the serde, if either is given and is not Parquet's.
std::string other_format_of(const Json& storage) {
  const json::Text input = storage["InputFormat"].text, serde = storage["SerdeInfo"]["SerializationLibrary"].text;
  if (!serde.empty() && !serde.ends_with(".ParquetHiveSerDe")) return serde;
  const bool is_parquet =
      input.ends_with(".MapredParquetInputFormat") || input.ends_with(".DeprecatedParquetInputFormat");
  return is_parquet ? json::Text("") : input;
}

enum class GlueFormat { kIceberg, kDelta, kHive };

/// Refuses by name a table whose rows are not just those of the Parquet files in its folders.
void check_is_plain_hive(const Json& table) {
  const Json storage = table["StorageDescriptor"];
  const std::string provider = parameter(table, "spark.sql.sources.provider");
  const std::string_view input = storage["InputFormat"].text;
  if (same_letters(provider, "hudi") || input.find("Hoodie") != std::string_view::npos)
    unsupported("Hudi tables are not supported");
  if (says(table, "transactional", "true")) unsupported("Hive's transactional tables are not supported");
  if (table["TableType"].text == "GOVERNED") unsupported("Lake Formation's governed tables are not supported");
  if (says(table, "projection.enabled", "true")) unsupported("Athena's partition projection is not supported");

  const std::string kind = parameter(table, "table_type");
  const bool names_format = !input.empty() || !storage["SerdeInfo"]["SerializationLibrary"].text.empty();
  const std::string format = first_given(
      {is_one_of(provider, {"parquet", "hive"}) ? "" : provider, is_one_of(kind, {"hive", "parquet"}) ? "" : kind,
       parameter(table, "storage_handler"), other_format_of(storage),
       names_format || says(table, "classification", "parquet") ? "" : "no stated format"});
  if (!format.empty()) unsupported("it is stored with {}, and only Parquet, Iceberg and Delta are supported", format);

  for (const Json& holder : {table, storage["SerdeInfo"]}) {
    if (says(holder, "parquet.column.index.access", "true"))
      unsupported("matching columns by position (parquet.column.index.access) is not supported");
  }
  const bool has_keys = !table.array_at("PartitionKeys").empty();
  if (same_letters(provider, "parquet") && has_keys && !says(table, "spark.sql.partitionProvider", "catalog"))
    unsupported("Spark has not registered its partitions; name its folder, or run MSCK REPAIR TABLE");
  if (storage.array_at("Columns").empty()) {
    unsupported("Glue has no columns for it{}",
                storage["SchemaReference"].is_object() ? ", and the Schema Registry is not supported" : "");
  }
}

GlueFormat format_of(const Json& table) {
  const Json storage = table["StorageDescriptor"];
  if (table["TableType"].text.ends_with("_VIEW") || says(table, "table_type", "iceberg-view"))
    unsupported("it is a view, and views are not supported");
  if (says(table, "table_type", "iceberg")) return GlueFormat::kIceberg;
  if (!storage.is_object() && table["TargetTable"].is_object())
    unsupported("it is a resource link to another catalog's table, which is not supported");
  if (storage["InputFormat"].text.ends_with("SymlinkTextInputFormat"))
    unsupported("tables of symlink manifests are not supported");
  for (const std::string_view name : {"table_type", "spark.sql.sources.provider", "classification"}) {
    if (says(table, name, "delta")) return GlueFormat::kDelta;
  }
  check_is_plain_hive(table);
  return GlueFormat::kHive;
}

std::vector<HiveTable::Column> columns_in(const json::Items& items) {
  std::vector<HiveTable::Column> columns;
  for (const Json& column : items) columns.push_back({column.string_at("Name"), column["Type"].text});
  return columns;
}

Json text_member(std::string_view name, std::string_view text) { return {Json::Is::kString, name, text}; }

class GlueCatalog final : public Catalog, public std::enable_shared_from_this<GlueCatalog> {
 public:
  explicit GlueCatalog(const ReadOptions& options)
      : stores_(std::make_shared<OwnStores>(options)),
        settings_(io::AwsSettings::resolve("glue", options.s3, io::AwsProfile(options.s3.profile))),
        credentials_(stores_->s3_settings().credentials),
        client_(options.remote.timeout) {}

  std::optional<Members> list(const IoContext& io, const Identifier& space) override {
    if (space.size() > 1) return std::nullopt;
    Members members;
    const auto add = [&](const Json& item, Pages& pages) {
      const std::string name = item.string_at("Name");
      if ((space.empty() ? members.namespaces : members.tables).insert(name).second) pages.count(name.size());
    };
    const Json name = text_member("", "NAME");
    Json only_names = Json::nested(Json::Is::kArray, {std::addressof(name), 1});
    only_names.key = "AttributesToGet";
    const bool is_there =
        space.empty()
            ? ask_pages(io, space, "GetDatabases", {}, "DatabaseList", add)
            : ask_pages(io, space, "GetTables", {text_member("DatabaseName", space[0]), only_names}, "TableList", add);
    return is_there ? std::optional(std::move(members)) : std::nullopt;
  }

  std::optional<Table> load(const IoContext& io, const Identifier& name, const TableLog* previous) override {
    const std::optional<Json> table = get_table(io, name);
    if (!table) return std::nullopt;
    switch (format_of(*table)) {
      case GlueFormat::kIceberg: return Table{stores_, open_iceberg(io, name, *table, previous)};
      case GlueFormat::kDelta: return Table{stores_, open_delta(io, *table, previous)};
      case GlueFormat::kHive: return Table{stores_, open_hive_table(io, stores_, describe_hive(io, name, *table))};
    }
    return std::nullopt;
  }

  std::string source_of(const Identifier& name) const override {
    return fmt::format("{}{}", kGlueScheme, folder_path_of(name));
  }
  std::shared_ptr<io::Store> own_store() const override { return stores_; }

 private:
  /// Empty if Glue has no such database or table.
  std::optional<Json> ask(const IoContext& io, const Identifier& about, std::string_view action,
                          std::span<const Json> members) {
    constexpr size_t kLongestAnswer = size_t{256} << 20;
    const std::string subject = source_of(about);
    io::HttpCall call{.subject = subject,
                      .request = {.method = "POST",
                                  .url = settings_.url_in(settings_.region) + '/',
                                  .headers = {{"Content-Type", "application/x-amz-json-1.1"},
                                              {"X-Amz-Target", fmt::format("AWSGlue.{}", action)}},
                                  .body = json::to_text(Json::nested(Json::Is::kObject, members)),
                                  .ca_bundle = settings_.ca_bundle,
                                  .longest_body = kLongestAnswer},
                      .authorize = [&](io::HttpRequest& request) {
                        io::add_aws_signature(request, credentials_, "glue", settings_.region, io.stop());
                      }};
    const auto [response, body] = ask_for_json(client_, std::move(call), io.stop());
    if (response.succeeded()) return body;
    if (response.error.code == "EntityNotFoundException") return std::nullopt;
    const std::string_view denial = io::aws_denial(response, credentials_ != nullptr);
    throw io::refusal_of(subject, denial.empty() ? "Glue refused the request" : denial, response);
  }

  /// Gives `take` each item of the answers' `list`. Returns whether the database or the table is there.
  bool ask_pages(const IoContext& io, const Identifier& about, std::string_view action,
                 const std::vector<Json>& members, std::string_view list,
                 const std::function<void(const Json&, Pages&)>& take) {
    for (Pages pages(io, source_of(about));;) {
      std::vector<Json> request = members;
      if (!pages.token().empty()) request.push_back(text_member("NextToken", pages.token()));
      const std::optional<Json> page = ask(io, about, action, request);
      if (!page) return false;
      for (const Json& item : page->array_at(list)) take(item, pages);
      if (!pages.turn((*page)["NextToken"].text)) return true;
    }
  }

  std::optional<Json> get_table(const IoContext& io, const Identifier& name) {
    const std::vector request{text_member("DatabaseName", name[0]), text_member("Name", name[1])};
    const std::optional<Json> answer = ask(io, name, "GetTable", request);
    return answer ? std::optional(answer->at("Table")) : std::nullopt;
  }

  std::shared_ptr<const TableLog> open_iceberg(const IoContext& io, const Identifier& name, const Json& table,
                                               const TableLog* previous) {
    const std::string location = parameter(table, "metadata_location");
    if (location.empty()) corrupt("it is registered as an Iceberg table, but has no metadata_location");
    const std::string path = remote_path_of(location);
    std::optional<io::FileInfo> file = stores_->stat(io, path);
    if (!file || file->is_folder) corrupt("its metadata file {} is missing", path);
    const auto has_changed = [self = shared_from_this(), name, location](const IoContext& later) {
      const std::optional<Json> now = self->get_table(later, name);
      return !now || parameter(*now, "metadata_location") != location;
    };
    return open_cataloged_log(io, stores_, {source_of(name), *std::move(file), has_changed}, std::nullopt, previous);
  }

  std::shared_ptr<const TableLog> open_delta(const IoContext& io, const Json& table, const TableLog* previous) {
    const std::string folder = remote_path_of(location_of(table));
    if (previous == nullptr && !stores_->stat(io, folder + "/_delta_log"))
      corrupt("it is registered as a Delta table, but {} has no _delta_log", folder);
    return open_delta_log(io, stores_, {.path = folder, .is_folder = true}, previous);
  }

  HiveTable describe_hive(const IoContext& io, const Identifier& name, const Json& table) {
    HiveTable hive{.source = source_of(name),
                   .columns = columns_in(table["StorageDescriptor"].array_at("Columns")),
                   .keys = columns_in(table.array_at("PartitionKeys"))};
    const std::string location = location_of(table), seconds = table["UpdateTime"].text;
    // Partitions may have moved from a location that is out of reach.
    if (hive.keys.empty() || RoutingStore::remote_path(location)) hive.location = remote_path_of(location);
    hive.mtime_ns =
        io::seconds_as_ns(static_cast<int64_t>(std::clamp(std::strtod(seconds.c_str(), nullptr), 0.0, 1e10)));
    if (hive.keys.empty()) {
      hive.partitions[{}] = {location};
      return hive;
    }
    const auto add = [&](const Json& item, Pages& pages) {
      std::vector<std::string> values;
      for (const Json& value : item.array_at("Values")) values.push_back(value.as_string());
      const Json storage = item["StorageDescriptor"];
      const HiveTable::Partition partition{storage["Location"].text, other_format_of(storage)};
      if (hive.partitions.emplace(std::move(values), partition).second) pages.count(2 * partition.location.size());
    };
    const std::vector request{text_member("DatabaseName", name[0]), text_member("TableName", name[1]),
                              Json{Json::Is::kBool, "ExcludeColumnSchema", "true"},
                              Json{Json::Is::kNumber, "MaxResults", "1000"}};
    if (!ask_pages(io, name, "GetPartitions", request, "Partitions", add))
      fail(Fault::kStale, "the table was dropped while its partitions were listed");
    return hive;
  }

  const std::shared_ptr<OwnStores> stores_;
  const io::AwsSettings settings_;
  const io::AwsCredentialSource credentials_;
  io::HttpClient client_;
};

}  // namespace

std::string glue_source_path(std::string_view source) {
  const std::string_view path = source.substr(kGlueScheme.size());
  std::vector<std::string_view> names = split(path, "/");
  if (names.back().empty()) names.pop_back();
  // The text is not repeated, since it may be `key:secret@`.
  const bool has_user = path.find(':') < path.find('@') && path.find('@') != std::string_view::npos;
  if (names.size() > 2 || std::ranges::count(names, "") > 0 || has_user)
    fail(Fault::kUsage, "a Glue source is glue://, glue://DATABASE or glue://DATABASE/TABLE");
  return fmt::format("{}{}", kGlueScheme, trimmed(path, "/"));
}

CatalogSource open_glue_catalog(const ReadOptions& options, std::string_view path) {
  return {std::make_shared<GlueCatalog>(options), std::string(path.substr(kGlueScheme.size()))};
}

}  // namespace parquetfs::table
