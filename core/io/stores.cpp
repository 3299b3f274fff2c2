#include "core/io/stores.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/azure/azure_store.h"
#include "core/io/gcs/gcs_store.h"
#include "core/io/s3/s3_store.h"
#include "core/io/web/hugging_face.h"
#include "core/io/web/web_store.h"

namespace parquetfs::io {
namespace {

/// The text is not repeated in a message, since some tools take `s3://key:secret@bucket`.
std::string source_path(std::optional<ObjectPath> path, std::string_view form) {
  if (!path) fail(Fault::kUsage, "{}", form);
  path->key.erase(path->key.find_last_not_of('/') + 1);
  return path->text();
}

std::string azure_source_path(std::string_view source) {
  if (source.find("?sig=") != std::string_view::npos || source.find("&sig=") != std::string_view::npos) {
    fail(Fault::kUsage, "an Azure source takes no SAS; put it in AZURE_STORAGE_SAS_TOKEN");
  }
  const std::optional<AzureUrl> url = AzureUrl::parse(source);
  return source_path(url ? std::optional(url->path()) : std::nullopt,
                     "an Azure source is az://CONTAINER/PATH or abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH");
}

constexpr StoreKind kStoreKinds[] = {
    {"web", "https http", web_path, web_store},
    {"Hugging Face", "hf", hugging_face_path, hugging_face_store},
    {"S3", "s3 s3a s3n",
     [](std::string_view source) {
       return source_path(parse_s3_path(source),
                          "an S3 source is s3://BUCKET/PREFIX, with only letters, digits and `-._` in BUCKET; "
                          "an access point goes by its alias, not its ARN");
     },
     [](const ReadOptions& options, std::span<const std::string> /*sources*/) {
       return s3_store(S3Settings::resolve(options));
     }},
    {"Azure", "az azure abfs abfss wasb wasbs", azure_source_path,
     [](const ReadOptions& options, std::span<const std::string> sources) {
       return azure_store(AzureSettings::resolve(options, sources));
     }},
    {"GCS", "gs gcs",
     [](std::string_view source) {
       return source_path(parse_gcs_path(source),
                          "a GCS source is gs://BUCKET/PREFIX, with only letters, digits and `-._` in BUCKET");
     },
     [](const ReadOptions& options, std::span<const std::string> sources) {
       return gcs_store(GcsSettings::resolve(options, sources));
     }},
};

}  // namespace

const StoreKind* store_kind_of(std::string_view source) {
  const std::string scheme = scheme_of(source);
  if (scheme.empty()) return nullptr;
  const auto takes_it = [&](const StoreKind& kind) { return std::ranges::count(split(kind.schemes, " "), scheme) > 0; };
  const StoreKind* found = std::ranges::find_if(kStoreKinds, takes_it);
  return found != std::end(kStoreKinds) ? found : nullptr;
}

}  // namespace parquetfs::io
