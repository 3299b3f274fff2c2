#include "core/io/web/hugging_face.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/process.h"
#include "core/base/text.h"
#include "core/io/disk_cache.h"
#include "core/io/http/ranged_file.h"
#include "core/io/web/web_file.h"
#include "core/json/json.h"

namespace parquetfs::io {
namespace {

constexpr std::string_view kDataSets = "hf://datasets/";

struct HubPath {
  std::string repository;  ///< `OWNER/NAME`.
  std::string revision;    ///< Empty: `main`.
  std::string inside;      ///< With no `/` at either end.

  static std::optional<HubPath> parse(std::string_view text) {
    if (!text.starts_with(kDataSets)) return std::nullopt;
    std::vector<std::string_view> names = split(text.substr(kDataSets.size()), "/");
    std::erase(names, "");
    if (names.size() < 2) return std::nullopt;
    const std::string_view name = names[1].substr(0, names[1].find('@'));
    if (!is_word(names[0], "-._") || !is_word(name, "-._")) return std::nullopt;
    HubPath path{fmt::format("{}/{}", names[0], name),
                 percent_decoded(names[1].substr(std::min(name.size() + 1, names[1].size())))};
    size_t next = 2;
    // The Hub's own branches may be typed with their slashes, and DuckDB has a short name for one.
    if (path.revision == "refs" && names.size() >= 4 && (names[2] == "convert" || names[2] == "pr")) {
      path.revision = fmt::format("refs/{}/{}", names[2], names[3]);
      next = 4;
    }
    if (path.revision == "~parquet") path.revision = "refs/convert/parquet";
    for (; next < names.size(); ++next) path.inside.append(path.inside.empty() ? "" : "/").append(names[next]);
    return path;
  }

  std::string root() const {
    return fmt::format("{}{}{}{}", kDataSets, repository, revision.empty() ? "" : "@", url_encoded(revision));
  }
  std::string text() const { return inside.empty() ? root() : root() + '/' + inside; }
};

TokenSource find_hub_token(const ReadOptions& options) {
  if (!options.s3.signing) return nullptr;
  if (TokenSource tokens = token_from_command(options.remote)) return tokens;
  const std::string given =
      first_given({environment_variable("HF_TOKEN"), environment_variable("HUGGING_FACE_HUB_TOKEN")});
  if (!given.empty()) return fixed_token(given);
  const std::string home =
      first_given({environment_variable("HF_HOME"),
                   first_given({environment_variable("XDG_CACHE_HOME"), "~/.cache"}) + "/huggingface"});
  const std::string file = first_given({environment_variable("HF_TOKEN_PATH"), home + "/token"});
  const auto read = [file] { return std::string(trimmed(read_user_file(file).value_or(""))); };
  if (read().empty()) return nullptr;
  // It is read again if it is refused, so that a mount survives a new login.
  return std::make_shared<Renewing<std::string>>(
      [read](const std::stop_token&) { return Expiring<std::string>{read()}; });
}

/// The URL that a `Link` header gives as `rel="next"`. Empty if it gives none.
std::string next_link(std::string_view links) {
  for (const std::string_view link : split(links, "<")) {
    const size_t end = link.find('>');
    if (end == std::string_view::npos) continue;
    const std::string_view about = link.substr(end);
    if (about.find("rel=\"next\"") != about.npos || about.find("rel=next") != about.npos)
      return std::string(link.substr(0, end));
  }
  return {};
}

struct HubCommit {
  std::string id;
  int64_t time_ns = 0;
};

/// The entries of a folder at one commit, by their paths.
struct HubFolder {
  std::map<std::string, FileInfo> entries;
  bool exists = true;
};

/// The Hub's API.
class Hub final : public WebAccess {
 public:
  explicit Hub(const ReadOptions& options)
      : WebAccess(options.remote), endpoint_(hugging_face_endpoint()), tokens_(find_hub_token(options)) {}

  const std::string& endpoint() const { return endpoint_; }
  TokenSource tokens_for(const Url& /*url*/) const override { return tokens_; }

  std::string meaning_of(const Url& /*url*/, const HttpResponse& response) const override {
    const std::string code = response.header("x-error-code");
    if (code == "RevisionNotFound") return "no such revision";
    if (code == "GatedRepo")
      return "access denied: the data set is gated, and needs the token of an account that was let in";
    const bool is_denied = response.status == 401 || response.status == 403;
    if (is_denied && tokens_ && code != "RepoNotFound") return "access denied: the server refuses the token";
    // The Hub does not tell a private data set from a missing one.
    if (is_denied || response.status == 404) {
      return tokens_ ? "no such data set, or the token may not read it"
                     : "no such data set, or it is private and needs HF_TOKEN";
    }
    return "the server refused the request";
  }

  HubCommit commit_of(const IoContext& io, const HubPath& path) {
    HubCommit commit;
    const auto take = [&](const json::Json& answer) {
      commit = {answer.string_at("sha"), parse_iso_time(answer["lastModified"].text).value_or(0)};
      if (!is_word(commit.id, "")) corrupt("it names no commit");
    };
    const std::string url = fmt::format("{}/api/datasets/{}/revision/{}?expand=sha&expand=lastModified", endpoint_,
                                        path.repository, url_encoded(first_given({path.revision, "main"})));
    const HttpResponse response = get(io, path.root(), url, take);
    if (!response.succeeded()) throw refusal_of(path.root(), meaning_of({}, response), response);
    return commit;
  }

  Cached<HubFolder> list(const IoContext& io, const HubPath& path, const HubCommit& commit) {
    const auto folder = std::make_shared<HubFolder>();
    size_t bytes = 0;
    const auto take = [&](const json::Json& page) {
      for (const json::Json& listed : page.as_array()) {
        FileInfo entry = entry_of(listed, path, commit);
        const size_t charge = 2 * (sizeof entry + entry.path.size());
        if (folder->entries.emplace(entry.path, entry).second) bytes += charge;
      }
    };
    std::string url = fmt::format("{}/api/datasets/{}/tree/{}{}{}", endpoint_, path.repository, commit.id,
                                  path.inside.empty() ? "" : "/", url_encoded(path.inside));
    for (size_t pages = 0; !url.empty(); ++pages) {
      const HttpResponse response = get(io, path.text(), url, take);
      if (pages == 0 && response.status == 404 && response.header("x-error-code") == "EntryNotFound") {
        folder->exists = false;
        break;
      }
      if (!response.succeeded()) throw refusal_of(path.text(), meaning_of({}, response), response);
      if (pages > folder->entries.size() || bytes > io.budget().limit()) {
        past_limit("{}: the server's listing goes on with no new files, or past --memory", path.text());
      }
      url = on_this_server(next_link(response.header("link")), path);
    }
    return {folder, bytes};
  }

  Url url_of(const HubPath& file, const HubCommit& commit) const {
    return Url::parse(fmt::format("{}/datasets/{}/resolve/{}/{}", endpoint_, file.repository, commit.id,
                                  url_encoded(file.inside, "/")))
        .value();
  }

 private:
  /// `take` reads a success, which is asked for again if it cannot.
  HttpResponse get(const IoContext& io, const std::string& subject, const std::string& url,
                   const std::function<void(const json::Json&)>& take) {
    const auto find_flaw = [&](const HttpResponse& response) -> std::string {
      try {
        take(json::parse_json(response.body));
        return {};
      } catch (const Error& error) {
        if (error.fault() != Fault::kCorrupt) throw;
        return "an answer that cannot be read";
      }
    };
    const auto authorize = [&](HttpRequest& request) { add_bearer_token(request, tokens_, io.stop()); };
    // A data set that was renamed is redirected.
    return client.send({subject, {.url = url}, authorize, find_flaw, /*follows_redirects=*/true}, io.stop());
  }

  /// A mirror may link to the next page on the Hub itself, which must not get the mirror's token.
  std::string on_this_server(const std::string& link, const HubPath& path) const {
    if (link.empty()) return link;
    const size_t api = link.find("/api/datasets/");
    if (api == std::string::npos || has_control_character(link)) {
      fail(Fault::kIo, "{}: the server's listing leads to a page that is not in its API", path.text());
    }
    return endpoint_ + link.substr(api);
  }

  static FileInfo entry_of(const json::Json& listed, const HubPath& folder, const HubCommit& commit) {
    const std::string path = folder.root() + '/' + std::string(listed.string_at("path"));
    if (path.substr(0, path.rfind('/')) != folder.text() || path.ends_with('/')) corrupt("it is not in the folder");
    if (listed.string_at("type") == "directory") return {.path = path, .is_folder = true, .version = path + '/'};
    return {.path = path,
            .size = static_cast<uint64_t>(listed.count_at("size")),
            .mtime_ns = commit.time_ns,
            .version = listed.string_at("oid")};
  }

  const std::string endpoint_;
  const TokenSource tokens_;
};

/// Data sets, each at one commit. Nothing there changes, so what was listed is kept.
class CommitStore final : public Store {
 public:
  /// By HubPath::root().
  using Commits = std::map<std::string, HubCommit>;

  CommitStore(std::shared_ptr<Hub> hub, Commits commits) : hub_(std::move(hub)), commits_(std::move(commits)) {}

  std::optional<FileInfo> stat(const IoContext& io, const std::string& text) override {
    std::optional<HubPath> path = known_path(text);
    if (!path) return std::nullopt;
    if (path->inside.empty()) return FileInfo{.path = text, .is_folder = true, .version = path->root() + '/'};
    const std::string whole = path->text();
    const std::shared_ptr<const HubFolder> parent = folder_at(io, *HubPath::parse(whole.substr(0, whole.rfind('/'))));
    const auto found = parent->entries.find(whole);
    return found != parent->entries.end() ? std::optional(found->second) : std::nullopt;
  }

  std::vector<FileInfo> list(const IoContext& io, const std::string& text) override {
    const std::shared_ptr<const HubFolder> folder = folder_at(io, parsed(text));
    if (!folder->exists) throw Error(Fault::kStale, "the folder is gone").in_file(text);
    std::vector<FileInfo> entries;
    entries.reserve(folder->entries.size());
    for (const auto& [path, entry] : folder->entries) entries.push_back(entry);
    return entries;
  }

  std::unique_ptr<ByteSource> open(const IoContext& io, const FileInfo& file) override {
    const HubPath path = parsed(file.path);
    const Url url = hub_->url_of(path, commits_.at(path.root()));
    const auto make = [&] {
      const Opened opened{std::make_shared<WebFile>(hub_, file.path, url)};
      return Cached<Opened>{std::make_shared<const Opened>(opened), sizeof(WebFile) + 4 * file.path.size()};
    };
    // The commit fixes the bytes, and the server that it redirects to has tags of its own.
    FileInfo untagged = file;
    untagged.version.clear();
    std::unique_ptr<ByteSource> remote = io.cached<Opened>(url.text(), make)->file->open(io, untagged);
    // A blob's id outlasts the commits that leave it alone.
    return with_disk_cache(io, std::move(remote), file.is_recorded ? url.text() : hub_->endpoint() + path.repository,
                           file);
  }

  Costs costs() const override { return kRemoteCosts; }

  std::string revision() const override {
    std::string ids;
    for (const auto& [root, commit] : commits_) ids += commit.id + ' ';
    return ids;
  }

  std::optional<std::string> locate(std::string_view location) const override {
    const std::optional<HubPath> path = known_path(location);
    return path ? std::optional(path->text()) : std::nullopt;
  }

 private:
  /// It remembers where its URL leads.
  struct Opened {
    std::shared_ptr<WebFile> file;
  };

  std::optional<HubPath> known_path(std::string_view text) const {
    std::optional<HubPath> path = HubPath::parse(text);
    return path && commits_.contains(path->root()) ? path : std::nullopt;
  }

  HubPath parsed(const std::string& text) const {
    std::optional<HubPath> path = known_path(text);
    if (!path) unsupported("{}: not a path in the data set", text);
    return *std::move(path);
  }

  std::shared_ptr<const HubFolder> folder_at(const IoContext& io, const HubPath& path) const {
    const HubCommit& commit = commits_.at(path.root());
    return io.cached<HubFolder>(commit.id + path.text(), [&] { return hub_->list(io, path, commit); });
  }

  const std::shared_ptr<Hub> hub_;
  const Commits commits_;
};

/// Data sets by the names of their revisions.
class BranchStore final : public Store {
 public:
  BranchStore(const ReadOptions& options, std::span<const std::string> sources) : hub_(std::make_shared<Hub>(options)) {
    for (const std::string& source : sources) roots_.insert(HubPath::parse(hugging_face_path(source))->root());
  }

  std::shared_ptr<Store> pinned(const IoContext& io) override {
    CommitStore::Commits commits;
    for (const std::string& root : roots_) commits.emplace(root, hub_->commit_of(io, *HubPath::parse(root)));
    return std::make_shared<CommitStore>(hub_, std::move(commits));
  }

  std::optional<FileInfo> stat(const IoContext& io, const std::string& path) override {
    return first(io).stat(io, path);
  }
  std::vector<FileInfo> list(const IoContext& io, const std::string& folder) override {
    return first(io).list(io, folder);
  }
  std::unique_ptr<ByteSource> open(const IoContext& io, const FileInfo& file) override {
    return first(io).open(io, file);
  }
  Costs costs() const override { return kRemoteCosts; }
  std::optional<std::string> locate(std::string_view /*location*/) const override { return std::nullopt; }

 private:
  Store& first(const IoContext& io) {
    if (const Lock lock(mutex_); first_) return *first_;
    std::shared_ptr<Store> store = pinned(io);
    const Lock lock(mutex_);
    if (!first_) first_ = std::move(store);
    return *first_;
  }

  const std::shared_ptr<Hub> hub_;
  std::set<std::string> roots_;
  Mutex mutex_;
  std::shared_ptr<Store> first_ GUARDED_BY(mutex_);
};

}  // namespace

std::string hugging_face_path(std::string_view source) {
  const std::optional<HubPath> path = HubPath::parse(fmt::format("hf{}", source.substr(2)));
  if (!path) fail(Fault::kUsage, "a Hugging Face source is hf://datasets/OWNER/NAME[@REVISION]/PATH");
  return path->text();
}

std::string hugging_face_endpoint() {
  return first_given({checked_endpoint(environment_variable("HF_ENDPOINT"), "HF_ENDPOINT"), "https://huggingface.co"});
}

std::shared_ptr<Store> hugging_face_store(const ReadOptions& options, std::span<const std::string> sources) {
  return std::make_shared<BranchStore>(options, sources);
}

}  // namespace parquetfs::io
