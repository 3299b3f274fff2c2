#include "core/io/web/web_store.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/process.h"
#include "core/base/text.h"
#include "core/io/disk_cache.h"
#include "core/io/http/ranged_file.h"
#include "core/io/web/web_file.h"

namespace parquetfs::io {
namespace {

/// What may stand unescaped in a URL's path, beside letters and digits.
constexpr std::string_view kPathMarks = "/=,:@!$&'()*;";

/// Browsers take spaces and other scripts in a URL, so people paste those.
Url typed_url(std::string_view text) {
  std::optional<Url> url = Url::parse(text);
  // The text is not repeated, since it may hold a password.
  if (!url) fail(Fault::kUsage, "a URL is https://HOST/PATH, with no user or password; --token-command gives a token");
  const auto is_raw = [](char c, bool /*is_first*/) { return c == ' ' || static_cast<uint8_t>(c) >= 0x80; };
  url->path = percent_encoded(url->path, is_raw);
  url->query = percent_encoded(url->query, is_raw);
  return *std::move(url);
}

std::string path_for(const Url& url) {
  const std::string decoded = percent_decoded(url.path);
  const std::string path = url.origin() + (has_control_character(decoded) ? url.path : decoded);
  return url.path.empty() ? path + "/index" : path.ends_with('/') ? path + "index" : path;
}

/// The URL, less those parts of its query with which S3, Google, Azure and CloudFront sign it anew each time.
std::string unsigned_address(const Url& url) {
  std::string address = url.without_query();
  const NamedValues parameters = parameters_in(url.query);
  const auto has = [&](std::string_view name) {
    return std::ranges::count(parameters, name, &NamedValues::value_type::first) > 0;
  };
  for (const auto& [name, value] : parameters) {
    const auto is_among = [&wanted = name](std::string_view names) {
      return std::ranges::count(split(names, " "), wanted) > 0;
    };
    const bool signs = (has("X-Amz-Signature") && name.starts_with("X-Amz-")) ||
                       (has("X-Goog-Signature") && name.starts_with("X-Goog-")) ||
                       (has("sig") && has("sv") && is_among("sig st se skt ske")) ||
                       ((has("AWSAccessKeyId") || has("GoogleAccessId") || has("Key-Pair-Id")) &&
                        is_among("Signature Expires Policy"));
    if (!signs) address += fmt::format("&{}={}", name, value);
  }
  return address;
}

struct TypedServers final : WebAccess {
  explicit TypedServers(const ReadOptions& options)
      : WebAccess(options.remote), tokens(options.s3.signing ? token_from_command(options.remote) : nullptr) {}

  TokenSource tokens_for(const Url& url) const override { return origins.contains(url.origin()) ? tokens : nullptr; }

  std::string meaning_of(const Url& url, const HttpResponse& response) const override {
    if (response.status != 401 && response.status != 403) return "the server refused the request";
    if (tokens_for(url)) return "access denied: the server refuses the token";
    return url.query.empty() ? "access denied to a request with no credentials"
                             : "access denied: the URL's signature may be wrong or have expired";
  }

  TokenSource tokens;
  std::set<std::string> origins;
};

class WebStore final : public Store {
 public:
  WebStore(const ReadOptions& options, std::span<const std::string> urls)
      : servers_(std::make_shared<TypedServers>(options)) {
    raise_open_file_limit();  // Each file of a server that ignores ranges keeps its copy open.
    const std::vector<std::string> paths = web_paths(urls);
    for (size_t i = 0; i < urls.size(); ++i) {
      Url url = typed_url(urls[i]);
      servers_->origins.insert(url.origin());
      typed_.emplace(paths[i], std::make_shared<WebFile>(servers_, paths[i], std::move(url)));
    }
  }

  /// The folders are those on the way to the URLs that were typed.
  std::optional<FileInfo> stat(const IoContext& io, const std::string& path) override {
    const std::string prefix = path.ends_with('/') ? path : path + '/';
    const auto below = typed_.lower_bound(prefix);
    if (!typed_.contains(path) && below != typed_.end() && below->first.starts_with(prefix)) {
      return FileInfo{.path = path, .is_folder = true, .version = prefix};
    }
    return file_at(io, path)->stat(io);
  }

  std::vector<FileInfo> list(const IoContext& /*io*/, const std::string& folder) override {
    refused("{}: a web server cannot be listed; give the URL of each file", folder);
  }

  std::unique_ptr<ByteSource> open(const IoContext& io, const FileInfo& file) override {
    const std::shared_ptr<WebFile> web = file_at(io, file.path);
    const FileInfo pinned = version_to_read(io, file, [&] { return web->stat(io); });
    return with_disk_cache(io, web->open(io, pinned), unsigned_address(web->url()), pinned);
  }

  Costs costs() const override { return kRemoteCosts; }

  std::optional<std::string> locate(std::string_view location) const override {
    const std::optional<Url> url = Url::parse(location);
    const bool is_here = url && url->query.empty() && (typed_.empty() || servers_->origins.contains(url->origin()));
    return is_here ? std::optional(url->without_query()) : std::nullopt;
  }

 private:
  /// For a file that a table names.
  struct Named {
    std::shared_ptr<WebFile> file;
  };

  std::shared_ptr<WebFile> file_at(const IoContext& io, const std::string& path) {
    if (const auto found = typed_.find(path); found != typed_.end()) return found->second;
    const auto make = [&] {
      const size_t slash = std::min(path.find('/', path.find("://") + 3), path.size());
      Url url = typed_url(path.substr(0, slash) + url_encoded(path.substr(slash), kPathMarks));
      const Named named{std::make_shared<WebFile>(servers_, path, std::move(url))};
      return Cached<Named>{std::make_shared<const Named>(named), sizeof(WebFile) + 2 * path.size()};
    };
    return io.cached<Named>(path, make)->file;
  }

  const std::shared_ptr<TypedServers> servers_;
  std::map<std::string, std::shared_ptr<WebFile>> typed_;
};

}  // namespace

std::string web_path(std::string_view url) {
  const Url parsed = typed_url(url);
  if (parsed.query.empty() && (parsed.path.empty() || parsed.path.ends_with('/'))) {
    fail(Fault::kUsage, "{}: a web server cannot be listed; give the URL of each file", parsed.without_query());
  }
  return path_for(parsed);
}

std::vector<std::string> web_paths(std::span<const std::string> urls) {
  std::map<std::string, std::string> address_by_path;
  std::vector<std::string> paths;
  for (const std::string& url : urls) {
    const std::string plain = web_path(url), address = unsigned_address(typed_url(url));
    std::string path = plain;
    for (int number = 2; address_by_path.try_emplace(path, address).first->second != address; ++number) {
      path = fmt::format("{}~{}", plain, number);
    }
    paths.push_back(std::move(path));
  }
  return paths;
}

std::shared_ptr<Store> web_store(const ReadOptions& options, std::span<const std::string> urls) {
  return std::make_shared<WebStore>(options, urls);
}

}  // namespace parquetfs::io
