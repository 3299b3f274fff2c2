#include "core/io/gcs/gcs_store.h"

#include <atomic>

#include "core/base/text.h"
#include "core/json/lenient.h"

namespace parquetfs::io {
namespace {

constexpr const char* kGenerationHeader = "x-goog-generation";
constexpr std::string_view kObjectFields = "name,size,generation,updated";

std::optional<ListedObject> gcs_object_in(const json::Json& resource) {
  if (!resource.is_object() || !resource["name"].is_string()) return std::nullopt;
  const std::optional<uint64_t> size = whole_number<uint64_t>(resource["size"].text);
  const std::optional<int64_t> time = parse_iso_time(resource["updated"].text);
  if (!size || !time || !whole_number<uint64_t>(resource["generation"].text)) return std::nullopt;
  return ListedObject{resource["name"].text, resource["generation"].text, *size, *time};
}

/// The server unpacks such an object and ignores the range, while the size that it lists is the packed one.
void refuse_transcoding(const ObjectPath& object, const HttpResponse& response) {
  if (response.header("x-goog-stored-content-encoding") != "gzip" && response.header("content-encoding") != "gzip")
    return;
  throw Error(Fault::kRefused,
              "an object with Content-Encoding: gzip cannot be read in ranges; store it without that encoding")
      .in_file(object.text());
}

class GcsService final : public ObjectService {
 public:
  explicit GcsService(GcsSettings settings)
      : settings_(std::move(settings)),
        client_(settings_.client ? settings_.client : std::make_shared<HttpClient>(settings_.timeout)),
        sends_token_(settings_.token && !settings_.token_only_on_demand) {}

  std::optional<ObjectPath> parse(std::string_view url) const override { return parse_gcs_path(url); }
  std::string address_of(const ObjectPath& object) const override { return settings_.url_of(object); }

  std::variant<ListingPage, Error> list(const IoContext& io, const ObjectPath& folder, const KeyQuery& query,
                                        const std::string& token) override {
    std::optional<ListingPage> page;
    const auto find_flaw = [&](const HttpResponse& response) {
      page = parse_gcs_listing(response.body, query.prefix);
      return page ? "" : "a listing that cannot be read";
    };
    const HttpResponse response = ask(io, settings_.url_of({folder.root}),
                                      {{"prefix", query.prefix},
                                       {"delimiter", query.one_level ? "/" : ""},
                                       {"maxResults", query.one_key ? "1" : ""},
                                       {"startOffset", query.after.empty() ? "" : query.prefix + query.after},
                                       {"pageToken", token},
                                       {"fields", fmt::format("kind,nextPageToken,prefixes,items({})", kObjectFields)}},
                                      {.subject = folder.text(), .find_flaw = find_flaw});
    if (!response.succeeded()) return refusal(folder, response);
    return *std::move(page);
  }

  HttpResponse send(const IoContext& io, const ObjectPath& object, HttpCall call, const std::string& tag) override {
    if (call.request.method == "HEAD") return describe(io, object, tag);
    call.find_flaw = [&, find_flaw = std::move(call.find_flaw)](const HttpResponse& response) -> std::string {
      refuse_transcoding(object, response);
      if (!find_flaw) return {};
      return tag_in(response).empty() ? find_flaw(with_generation(io, object, response)) : find_flaw(response);
    };
    return ask(io, settings_.url_of(object, "/download"), {{"alt", "media"}, {"ifGenerationMatch", tag}},
               std::move(call));
  }

  std::string tag_in(const HttpResponse& response) const override {
    const std::string generation = response.header(kGenerationHeader);
    return whole_number<uint64_t>(generation) ? generation : "";
  }

  /// A download gets the same status if its bucket is gone, which the next listing will tell.
  bool is_missing(const HttpResponse& response) const override { return response.status == 404; }

  Error refusal(const ObjectPath& path, const HttpResponse& response) const override {
    return refusal_of(path.text(), meaning_of(response), response);
  }

 private:
  HttpResponse ask(const IoContext& io, const std::string& url, NamedValues parameters, HttpCall call) {
    parameters.emplace_back("userProject", settings_.paying_project);
    call.request.url = url + '?' + query_of(parameters);
    call.authorize = [&](HttpRequest& request) {
      if (sends_token_) {
        add_bearer_token(request, settings_.token, io.stop());
        if (!settings_.quota_project.empty())
          request.headers.emplace_back("x-goog-user-project", settings_.quota_project);
      } else if (settings_.token) {
        request.mend = [this](const HttpResponse& response) {
          if (response.status == 401 || response.status == 403) sends_token_ = true;
          return sends_token_.load();
        };
      }
    };
    return client_->send(call, io.stop());
  }

  /// The API has no HEAD, so this makes the answer to one from the object's metadata.
  HttpResponse describe(const IoContext& io, const ObjectPath& path, const std::string& tag) {
    std::optional<ListedObject> object;
    const auto find_flaw = [&](const HttpResponse& response) {
      object = gcs_object_in(json::object_or_null(response.body));
      return object ? "" : "metadata that cannot be read";
    };
    HttpResponse response =
        ask(io, settings_.url_of(path), {{"fields", std::string(kObjectFields)}, {"ifGenerationMatch", tag}},
            {.subject = path.text(), .find_flaw = find_flaw});
    if (!response.succeeded()) return response;
    return {.status = response.status,
            .headers = {{kGenerationHeader, object->tag}},
            .content_length = static_cast<int64_t>(object->size),
            .modified_s = object->mtime_ns / seconds_as_ns(1)};
  }

  /// Some emulators name no generation in a download. If it is unchanged afterwards, the bytes were of it.
  HttpResponse with_generation(const IoContext& io, const ObjectPath& path, HttpResponse download) {
    const HttpResponse now = describe(io, path, "");
    if (is_missing(now)) throw Error(Fault::kStale, "the file was removed while it was read").in_file(path.text());
    if (!now.succeeded()) throw refusal(path, now);
    download.headers.insert(download.headers.begin(), now.headers.front());
    return download;
  }

  std::string_view meaning_of(const HttpResponse& response) const {
    if (response.status == 404) return "no such bucket";
    if (response.status == 400 && response.body.find("requester pays") != std::string::npos) {
      return "the bucket's requester pays, which --request-payer agrees to";
    }
    if (response.status != 401 && response.status != 403) return "the server refused the request";
    if (!sends_token_) return "access denied to a request with no credentials";
    return response.status == 401 ? "access denied: the token is wrong or has expired" : "access denied";
  }

  const GcsSettings settings_;
  const std::shared_ptr<HttpClient> client_;
  std::atomic<bool> sends_token_;
};

}  // namespace

std::optional<ObjectPath> parse_gcs_path(std::string_view url) {
  const std::string scheme = scheme_of(url);
  std::optional<ObjectPath> path = ObjectPath::split(url, "-._");
  if (!path || (scheme != "gs" && scheme != "gcs")) return std::nullopt;
  path->root = "gs://" + path->bucket();
  return path;
}

std::optional<ListingPage> parse_gcs_listing(std::string_view text, std::string_view prefix) {
  const json::Json answer = json::object_or_null(text);
  // An empty page has nothing else that tells it from any other JSON. One emulator leaves out the last `s`.
  if (!answer["kind"].text.starts_with("storage#object")) return std::nullopt;
  const json::Json items = answer["items"], prefixes = answer["prefixes"], token = answer["nextPageToken"];
  const auto is_list = [](const json::Json& member) { return member.is_null() || member.is_array(); };
  if (!is_list(items) || !is_list(prefixes) || (!token.is_null() && !token.is_string())) return std::nullopt;

  ListingPage page{.next_token = token.text};
  for (const json::Json& item : items.items) {
    std::optional<ListedObject> object = gcs_object_in(item);
    if (!object || object->key.empty() || !object->key.starts_with(prefix)) return std::nullopt;
    page.objects.push_back(*std::move(object));
  }
  for (const json::Json& below : prefixes.items) {
    if (!below.text.starts_with(prefix) || !below.text.ends_with('/')) return std::nullopt;
    page.prefixes.push_back(below.text);
  }
  return page;
}

std::shared_ptr<Store> gcs_store(GcsSettings settings) {
  return object_store(std::make_shared<GcsService>(std::move(settings)));
}

}  // namespace parquetfs::io
