#include "core/io/azure/azure_store.h"

#include <pugixml.hpp>

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/io/crypto.h"
#include "core/io/http/ranged_file.h"

namespace parquetfs::io {
namespace {

/// Late enough to mark directories in a listing, and to encode the names that XML cannot hold.
constexpr const char* kBlobApiVersion = "2021-12-02";
/// A page has up to 5,000 blobs, each with up to 8 KiB of metadata.
constexpr size_t kLongestBlobListing = size_t{64} << 20;

/// For a request with no body, whose URL and headers are final.
void sign_with_shared_key(HttpRequest& request, const AzureSettings& settings) {
  std::map<std::string, std::string> headers(request.headers.begin(), request.headers.end());
  std::string text = request.method + '\n';
  for (const char* name : {"Content-Encoding", "Content-Language", "Content-Length", "Content-MD5", "Content-Type",
                           "Date", "If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range"}) {
    text += headers[name] + '\n';
  }
  for (const auto& [name, value] : headers) {
    if (name.starts_with("x-ms-")) text += fmt::format("{}:{}\n", name, value);
  }
  const Url url = Url::parse(request.url).value_or(Url());
  text += '/' + settings.account + url.path;
  NamedValues parameters = parameters_in(url.query);
  std::ranges::sort(parameters);
  for (const auto& [name, value] : parameters) text += fmt::format("\n{}:{}", name, percent_decoded(value));
  request.credentials.emplace_back("Authorization", fmt::format("SharedKey {}:{}", settings.account,
                                                                base64_of(hmac_sha256(settings.shared_key, text))));
}

/// Tools differ on what they encode in a SAS, so it is encoded afresh.
void add_sas(HttpRequest& request, const std::shared_ptr<Renewing<std::string>>& source, const std::stop_token& stop) {
  const std::shared_ptr<const std::string> sas = source->get(stop);
  NamedValues parameters = parameters_in(trimmed(*sas, "? \t\r\n"));
  for (auto& [name, value] : parameters) {
    value = percent_decoded(value);
    if (name == "sig") request.secrets.insert(request.secrets.end(), {value, url_encoded(value, "/")});
  }
  request.url += (request.url.find('?') == std::string::npos ? '?' : '&') + query_of(parameters);
  request.mend = [source, sas](const HttpResponse& response) {
    return (response.status == 401 || response.status == 403) && source->discard(sas);
  };
}

class AzureService final : public ObjectService {
 public:
  explicit AzureService(AzureSettings settings)
      : settings_(std::move(settings)),
        client_(settings_.client ? settings_.client : std::make_shared<HttpClient>(settings_.timeout)) {}

  /// A Delta log may add a file by one spelling and remove it by another, so a container has only its source's.
  std::optional<ObjectPath> parse(std::string_view text) const override {
    const std::optional<AzureUrl> url = AzureUrl::parse(text);
    if (!url || !settings_.holds(*url)) return std::nullopt;
    ObjectPath path = url->path();
    if (std::ranges::count(settings_.roots, path.root) > 0) return path;
    for (const std::string& root : settings_.roots) {
      if (settings_.url_of({root}) == settings_.url_of({path.root})) return ObjectPath{root, url->key};
    }
    return path;
  }

  std::string address_of(const ObjectPath& object) const override { return settings_.url_of(object); }

  std::variant<ListingPage, Error> list(const IoContext& io, const ObjectPath& folder, const KeyQuery& query,
                                        const std::string& token) override {
    std::optional<ListingPage> page;
    const auto find_flaw = [&](const HttpResponse& response) {
      page = parse_azure_listing(response.body, query);
      return page ? "" : "a listing that cannot be read";
    };
    const std::string parameters = query_of({{"restype", "container"},
                                             {"comp", "list"},
                                             {"include", "metadata"},
                                             {"prefix", query.prefix},
                                             {"delimiter", query.one_level ? "/" : ""},
                                             {"maxresults", query.one_key ? "1" : ""},
                                             {"marker", token}});
    const HttpResponse response =
        ask(io, {folder.root}, '?' + parameters,
            {.subject = folder.text(), .request = {.longest_body = kLongestBlobListing}, .find_flaw = find_flaw});
    if (!response.succeeded()) return refusal(folder, response);
    // An empty directory is in its parent's listing but not in its own, and must not look as if it were gone.
    const bool is_bare = page->objects.empty() && page->prefixes.empty() && page->next_token.empty();
    if (is_bare && is_directory(io, folder, query.prefix)) page->objects.push_back({query.prefix});
    return *std::move(page);
  }

  HttpResponse send(const IoContext& io, const ObjectPath& object, HttpCall call, const std::string& tag) override {
    if (!tag.empty()) call.request.headers.emplace_back("If-Match", fmt::format("\"{}\"", tag));
    return ask(io, object, "", std::move(call));
  }

  /// A private container may answer a request that has no credentials with ResourceNotFound.
  bool is_missing(const HttpResponse& response) const override {
    const std::string& code = response.error.code;
    return response.status == 404 && code != "ContainerNotFound" && code != "ResourceNotFound";
  }

  Error refusal(const ObjectPath& path, const HttpResponse& response) const override {
    return refusal_of(path.text(), meaning_of(response), response);
  }

 private:
  HttpResponse ask(const IoContext& io, const ObjectPath& path, const std::string& query, HttpCall call) {
    call.authorize = [&](HttpRequest& request) {
      request.url = settings_.url_of(path) + query;
      request.headers.emplace_back("x-ms-version", kBlobApiVersion);
      request.headers.emplace_back("x-ms-date", format_time(WallClock::now(), "%a, %d %b %Y %H:%M:%S GMT"));
      if (settings_.token) {
        add_bearer_token(request, settings_.token, io.stop());
      } else if (!settings_.shared_key.empty()) {
        sign_with_shared_key(request, settings_);
      } else if (settings_.sas) {
        add_sas(request, settings_.sas, io.stop());
      }
    };
    HttpResponse response = client_->send(call, io.stop());
    auto& [code, message] = response.error;
    // The answer to a HEAD has no body.
    if (code.empty() && is_word(response.header("x-ms-error-code"), "")) code = response.header("x-ms-error-code");
    message.erase(std::min(message.find(" RequestId:"), message.size()));
    return response;
  }

  bool is_directory(const IoContext& io, const ObjectPath& folder, const std::string& prefix) {
    if (!prefix.ends_with('/')) return false;
    const ObjectPath blob{folder.root, prefix.substr(0, prefix.size() - 1)};
    const HttpResponse response = ask(io, blob, "", {.subject = folder.text(), .request = {.method = "HEAD"}});
    return response.succeeded() && (response.header("x-ms-resource-type") == "directory" ||
                                    response.header("x-ms-meta-hdi_isfolder") == "true");
  }

  std::string meaning_of(const HttpResponse& response) const {
    const std::string& code = response.error.code;
    if (code == "ContainerNotFound") return "no such container";
    if (code == "BlobArchived") return "the blob is archived, and must be brought back first";
    const bool is_denied = response.status == 401 || response.status == 403;
    if (!settings_.token && settings_.shared_key.empty() && !settings_.sas &&
        (is_denied || code == "ResourceNotFound" || code == "PublicAccessNotPermitted")) {
      return "access denied to a request with no credentials for this account";
    }
    if (!is_denied) return "the server refused the request";
    if (settings_.token) return "access denied: the token is wrong, or lacks a role such as Storage Blob Data Reader";
    if (settings_.shared_key.empty()) return "access denied: the SAS is wrong, has expired or does not allow this";
    return "access denied: the account's key is wrong, or the account does not take it from here";
  }

  const AzureSettings settings_;
  const std::shared_ptr<HttpClient> client_;
};

}  // namespace

std::optional<ListingPage> parse_azure_listing(std::string_view xml, const KeyQuery& query) {
  pugi::xml_document document;
  // A name may be all blanks.
  if (!document.load_buffer(xml.data(), xml.size(), pugi::parse_default | pugi::parse_ws_pcdata_single)) return {};
  const pugi::xml_node root = document.child("EnumerationResults");
  if (root.child("Blobs").empty()) return std::nullopt;
  ListingPage page{.next_token = std::string(trimmed(root.child_value("NextMarker")))};

  const auto name_of = [&](const pugi::xml_node& entry) {
    const pugi::xml_node name = entry.child("Name");
    std::string key = name.attribute("Encoded").as_bool() ? percent_decoded(name.child_value()) : name.child_value();
    return key.starts_with(query.prefix) ? key : "";
  };
  for (const pugi::xml_node& entry : root.child("Blobs").children("Blob")) {
    const pugi::xml_node properties = entry.child("Properties");
    std::string key = name_of(entry);
    const std::optional<int64_t> time = parse_http_time(properties.child_value("Last-Modified"));
    const std::optional<uint64_t> size = whole_number<uint64_t>(properties.child_value("Content-Length"));
    if (key.empty() || !time || !size) return std::nullopt;
    const bool is_directory = *size == 0 && !key.ends_with('/') &&
                              (std::string_view(properties.child_value("ResourceType")) == "directory" ||
                               entry.child("Metadata").child("hdi_isfolder").text().as_bool());
    if (is_directory) key += '/';
    if (is_directory && query.one_level) {
      page.prefixes.push_back(std::move(key));
    } else {
      page.objects.push_back({std::move(key), bare_etag(properties.child_value("Etag")), *size, *time});
    }
  }
  for (const pugi::xml_node& entry : root.child("Blobs").children("BlobPrefix")) {
    page.prefixes.push_back(name_of(entry));
    if (!page.prefixes.back().ends_with('/')) return std::nullopt;
  }
  // A directory may come both as a blob and as a prefix.
  std::ranges::sort(page.prefixes);
  page.prefixes.erase(std::unique(page.prefixes.begin(), page.prefixes.end()), page.prefixes.end());
  return page;
}

std::shared_ptr<Store> azure_store(AzureSettings settings) {
  return object_store(std::make_shared<AzureService>(std::move(settings)));
}

}  // namespace parquetfs::io
