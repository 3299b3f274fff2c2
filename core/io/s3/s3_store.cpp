#include "core/io/s3/s3_store.h"

#include <pugixml.hpp>

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/io/http/ranged_file.h"

namespace parquetfs::io {
namespace {

/// A listing spells a space as `+`. Empty if a `%` starts no escape.
std::optional<std::string> url_decoded(std::string text) {
  for (size_t at = 0; (at = text.find('%', at)) != std::string::npos;) {
    if (!leading_hex_byte(std::string_view(text).substr(++at))) return std::nullopt;
  }
  std::ranges::replace(text, '+', ' ');
  return percent_decoded(text);
}

bool is_host_label(std::string_view text) {
  constexpr size_t kLongestLabel = 63;
  return text.size() <= kLongestLabel && !text.ends_with('-') &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

/// AWS keeps these endings for names that have hosts and signatures of their own.
void refuse_special_bucket(const ObjectPath& path) {
  constexpr std::pair<std::string_view, std::string_view> kKinds[] = {
      {"--x-s3", "S3 Express directory buckets"},
      {"--xa-s3", "access points of S3 Express directory buckets"},
      {"--op-s3", "access points of S3 on Outposts"},
      {".mrap", "multi-region access points"}};
  for (const auto& [ending, kind] : kKinds) {
    // Not Fault::kUnsupported, which would let a table's files be left out.
    if (path.root.ends_with(ending)) refused("{}: {} are not supported", path.root, kind);
  }
}

/// The region that a refusal says the bucket is in. May be empty.
std::string region_named_by(const HttpResponse& response) {
  if (response.status != 301 && response.status != 307 && response.status != 400) return {};
  if (std::string region = response.header("x-amz-bucket-region"); !region.empty()) return region;
  pugi::xml_document document;
  document.load_buffer(response.body.data(), response.body.size());
  return document.child("Error").child_value("Region");
}

class S3Service final : public ObjectService {
 public:
  explicit S3Service(S3Settings settings)
      : settings_(std::move(settings)),
        client_(settings_.client ? settings_.client : std::make_shared<HttpClient>(settings_.timeout)) {}

  std::optional<ObjectPath> parse(std::string_view url) const override { return parse_s3_path(url); }
  std::string address_of(const ObjectPath& object) const override {
    return settings_.url_of(object, settings_.aws.region);
  }

  std::variant<ListingPage, Error> list(const IoContext& io, const ObjectPath& folder, const KeyQuery& query,
                                        const std::string& token) override {
    std::optional<ListingPage> page;
    const auto find_flaw = [&](const HttpResponse& response) {
      page = parse_s3_listing(response.body, query.prefix);
      return page ? "" : "a listing that cannot be read";
    };
    // The prefix is sent even if it is empty, since a policy may test it.
    const std::string parameters = query_of({{"continuation-token", token},
                                             {"delimiter", query.one_level ? "/" : ""},
                                             {"encoding-type", "url"},
                                             {"list-type", "2"},
                                             {"max-keys", query.one_key ? "1" : ""},
                                             {"start-after", query.after.empty() ? "" : query.prefix + query.after}});
    const HttpResponse response =
        ask(io, {folder.root}, fmt::format("?{}&prefix={}", parameters, url_encoded(query.prefix)),
            {.subject = folder.text(), .find_flaw = find_flaw});
    if (!response.succeeded()) return refusal(folder, response);
    return *std::move(page);
  }

  HttpResponse send(const IoContext& io, const ObjectPath& object, HttpCall call, const std::string& tag) override {
    if (!tag.empty()) call.request.headers.emplace_back("If-Match", fmt::format("\"{}\"", tag));
    if (call.request.method != "HEAD") return ask(io, object, "", std::move(call));
    HttpResponse head = ask(io, object, "", call);
    const auto is_denied = [](const HttpResponse& response) {
      return response.status == 400 || response.status == 403;
    };
    if (!is_denied(head) || !settings_.credentials || !settings_.credentials->can_renew()) return head;
    // The answer to a HEAD cannot say whether the keys have expired or a policy denies it. A GET's can, and renews
    // them.
    char byte = 0;
    HttpResponse get =
        ask(io, object, "",
            {.subject = call.subject, .request = {.headers = {{"Range", "bytes=0-0"}}, .into = {&byte, 1}}});
    return is_denied(get) ? std::move(get) : ask(io, object, "", std::move(call));
  }

  bool is_missing(const HttpResponse& response) const override {
    return response.status == 404 && response.error.code != "NoSuchBucket";
  }

  Error refusal(const ObjectPath& path, const HttpResponse& response) const override {
    std::string_view meaning = aws_denial(response, settings_.credentials != nullptr);
    if (response.error.code == "NoSuchBucket") meaning = "no such bucket";
    if (response.status / 100 == 3) meaning = "the server redirects elsewhere, so check the endpoint and the region";
    return refusal_of(path.text(), meaning.empty() ? "the server refused the request" : meaning, response);
  }

 private:
  HttpResponse ask(const IoContext& io, const ObjectPath& path, const std::string& query, HttpCall call) {
    call.request.ca_bundle = settings_.aws.ca_bundle;
    if (settings_.requester_pays) call.request.headers.emplace_back("x-amz-request-payer", "requester");
    call.authorize = [&](HttpRequest& request) {
      const std::string region = region_of(path.root);
      request.url = settings_.url_of(path, region) + query;
      add_aws_signature(request, settings_.credentials, "s3", region, io.stop());
      request.mend = [this, &path, region, renew = std::move(request.mend)](const HttpResponse& response) {
        return learn_region(path.root, region, response) || (renew && renew(response));
      };
    };
    return client_->send(call, io.stop());
  }

  std::string region_of(const std::string& root) {
    const Lock lock(mutex_);
    const auto learnt = regions_.find(root);
    return learnt == regions_.end() ? settings_.aws.region : learnt->second;
  }

  bool learn_region(const std::string& root, const std::string& tried, const HttpResponse& response) {
    std::string region = region_named_by(response);
    if (region == tried || !is_region_name(region)) return false;
    const Lock lock(mutex_);
    regions_[root] = std::move(region);
    return true;
  }

  const S3Settings settings_;
  const std::shared_ptr<HttpClient> client_;
  Mutex mutex_;
  /// For the buckets that are not in the settings' region.
  std::map<std::string, std::string> regions_ GUARDED_BY(mutex_);
};

}  // namespace

S3Settings S3Settings::resolve(const ReadOptions& options) {
  const AwsProfile profile(options.s3.profile);
  const std::string style = profile["s3.addressing_style"];
  return {.aws = AwsSettings::resolve("s3", options.s3, profile),
          .credentials = find_aws_credentials(options, profile),
          .addressing = style == "path"      ? Addressing::kPath
                        : style == "virtual" ? Addressing::kHost
                                             : Addressing::kAuto,
          .requester_pays = options.s3.requester_pays,
          .timeout = options.remote.timeout};
}

std::string S3Settings::url_of(const ObjectPath& path, std::string_view bucket_region) const {
  if (aws.endpoint.empty()) refuse_special_bucket(path);
  std::string url = aws.url_in(bucket_region);
  const bool prefers_host = addressing == Addressing::kAuto ? aws.endpoint.empty() : addressing == Addressing::kHost;
  // No certificate covers a bucket with a dot in its name.
  if ((prefers_host || aws.accelerated) && is_host_label(path.bucket())) {
    if (aws.accelerated) url = aws.accelerated_url_in(bucket_region);
    url.insert(url.find("//") + 2, path.bucket() + '.').append("/");
  } else {
    url.append("/").append(path.bucket()).append(path.key.empty() ? "" : "/");
  }
  return url + url_encoded(path.key, "/");
}

std::optional<ObjectPath> parse_s3_path(std::string_view url) {
  const std::string scheme = scheme_of(url);
  std::optional<ObjectPath> path = ObjectPath::split(url, "-._");
  if (!path || (scheme != "s3" && scheme != "s3a" && scheme != "s3n")) return std::nullopt;
  path->root = "s3://" + path->bucket();
  return path;
}

std::shared_ptr<Store> s3_store(S3Settings settings) {
  return object_store(std::make_shared<S3Service>(std::move(settings)));
}

std::optional<ListingPage> parse_s3_listing(std::string_view xml, std::string_view prefix) {
  pugi::xml_document document;
  if (!document.load_buffer(xml.data(), xml.size())) return std::nullopt;
  const pugi::xml_node root = document.child("ListBucketResult");
  const std::string_view truncated = root.child_value("IsTruncated");
  ListingPage page;
  if (truncated == "true") page.next_token = root.child_value("NextContinuationToken");
  if (truncated != "false" && page.next_token.empty()) return std::nullopt;

  const bool is_encoded = std::string_view(root.child_value("EncodingType")) == "url";
  const auto key_in = [&](const char* text) {
    const std::optional<std::string> key = is_encoded ? url_decoded(text) : text;
    return key && !key->empty() && key->starts_with(prefix) ? key : std::nullopt;
  };
  for (const pugi::xml_node& entry : root.children("Contents")) {
    std::optional<std::string> key = key_in(entry.child_value("Key"));
    const std::optional<int64_t> time = parse_iso_time(entry.child_value("LastModified"));
    const std::optional<uint64_t> size = whole_number<uint64_t>(entry.child_value("Size"));
    if (!key || !time || !size) return std::nullopt;
    page.objects.push_back({std::move(*key), bare_etag(entry.child_value("ETag")), *size, *time});
  }
  for (const pugi::xml_node& entry : root.children("CommonPrefixes")) {
    std::optional<std::string> below = key_in(entry.child_value("Prefix"));
    if (!below || !below->ends_with('/')) return std::nullopt;
    page.prefixes.push_back(std::move(*below));
  }
  return page;
}

}  // namespace parquetfs::io
