#include "core/import/text_source.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "core/base/error.h"
#include "core/io/local/local_store.h"
#include "core/table/catalog/logged_table.h"
#include "core/table/catalog/source_names.h"
#include "core/table/plain/sources.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::import {
namespace {

namespace files = std::filesystem;

/// The paths that a pattern matches, in order, or else the source itself. A name that exists is never a pattern.
std::vector<std::string> paths_named_by(const IoContext& io, const std::string& source) {
  if (!table::has_glob_syntax(source) || source.find("://") != std::string::npos) return {source};
  const std::shared_ptr<io::Store> store = io::local_store();
  const std::optional<table::SourceGlob> glob = table::parse_source_glob(io, *store, files::absolute(source));
  if (!glob) return {source};
  std::vector<std::string> paths;
  for (table::GlobMatch& match : table::expand(io, *store, *glob, table::GlobFiles::kAny)) {
    if (paths.empty() || paths.back() != match.info.path) paths.push_back(std::move(match.info.path));
  }
  return paths.empty() ? std::vector{source} : paths;
}

bool has_suffix(const files::path& path, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](auto suffix) { return same_letters(path.extension().native(), suffix); });
}

/// Empty if the name does not say.
std::optional<bool> is_named_json(files::path path) {
  if (has_suffix(path, {".gz", ".zst"})) path = path.stem();
  if (has_suffix(path, {".jsonl", ".ndjson", ".json"})) return true;
  if (has_suffix(path, {".csv", ".tsv"})) return false;
  return std::nullopt;
}

/// A header such as `[id],[name]` or `{a},{b}` is not JSON.
bool starts_as_json(TextInput& input) {
  constexpr size_t kEnoughToTell = 4096;
  std::string start(input.peek(kEnoughToTell));
  std::erase_if(start, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  const std::string_view row = std::string_view(start).substr(start.starts_with('[') ? 1 : 0);
  return row.starts_with("{\"") || row.starts_with("{}") || start == "[]";
}

/// For a regular file. `read_start` is called only if the name leaves a doubt.
bool holds_text(const std::string& path, const std::function<void(std::span<char>)>& read_start) {
  if (has_suffix(path, {".parquet"}) || table::is_iceberg_metadata({.path = path})) return false;
  if (is_named_json(path) == false) return true;
  std::array<char, 4> magic{};
  read_start(magic);
  const std::string_view start(magic.data(), magic.size());
  return start != "PAR1" && start != "PARE";
}

bool is_text_path(const std::string& path) {
  if (path == "-") return true;
  std::error_code ignored;
  const files::file_type type = files::status(path, ignored).type();
  if (type == files::file_type::fifo || type == files::file_type::character) return true;
  const auto read_start = [&](std::span<char> out) { std::ifstream(path).read(out.data(), std::ssize(out)); };
  return type == files::file_type::regular && holds_text(path, read_start);
}

/// The files that a remote path or pattern names, if it names some and all are text.
std::vector<io::FileInfo> remote_text_at(const IoContext& io, io::Store& store, const std::string& path) {
  if (has_suffix(path, {".parquet"})) return {};
  std::vector<io::FileInfo> found;
  if (const std::optional<table::SourceGlob> glob = table::parse_source_glob(io, store, path)) {
    for (table::GlobMatch& match : table::expand(io, store, *glob, table::GlobFiles::kAny)) {
      if (found.empty() || found.back().path != match.info.path) found.push_back(std::move(match.info));
    }
  } else if (std::optional<io::FileInfo> file = store.stat(io, path)) {
    found.push_back(*std::move(file));
  } else {
    refused("{}: no such file or folder", path);
  }
  const auto is_text = [&](const io::FileInfo& file) {
    const auto read_start = [&](std::span<char> out) {
      store.open(io, file)->read(0, out.first(std::min(out.size(), file.size)));
    };
    return !file.is_folder && holds_text(file.path, read_start);
  };
  return std::ranges::all_of(found, is_text) ? found : std::vector<io::FileInfo>();
}

bool is_stored_file(const TextFile& file) {
  std::error_code unknown;
  return file.remote || (file.info.path != "-" && files::is_regular_file(file.info.path, unknown));
}

class TextReader final : public exec::StreamReader {
 public:
  explicit TextReader(TextParser& parser) : parser_(parser), blocks_(parser.start(batch_, file_)) {}

  Batch* next() override {
    for (batch_ = {}; batch_.rows == 0;) {
      if (!blocks_) return nullptr;
      if (parser_.continue_block(batch_) || blocks_->deliver()) continue;
      blocks_.reset();
      if (!parser_.finish()) throw exec::FieldsChanged();
    }
    return &batch_;
  }
  size_t file() const override { return file_; }

 private:
  TextParser& parser_;
  Batch batch_;
  size_t file_ = 0;
  std::unique_ptr<BlockPipeline> blocks_;
};

}  // namespace

bool is_text_source(const std::string& source) {
  Runtime runtime;
  const IoContext io(runtime);
  return std::ranges::all_of(paths_named_by(io, source), is_text_path);
}

bool TextOptions::is_folder_key(std::string_view name) const {
  return std::ranges::any_of(folder_keys, [&](const std::string& key) { return same_letters(key, name); });
}

std::vector<TextFile> local_text_files(const IoContext& io, const std::vector<std::string>& sources) {
  std::vector<TextFile> found;
  for (const std::string& source : sources)
    std::ranges::transform(paths_named_by(io, source), std::back_inserter(found), TextFile::local);
  return found;
}

std::vector<TextFile> remote_text_files(const IoContext& io, const std::shared_ptr<io::Store>& store,
                                        const std::vector<std::string>& sources) {
  const std::vector<std::string> paths = table::absolute_sources(sources);
  std::vector<TextFile> found;
  std::string a_table;
  std::vector<std::vector<io::FileInfo>> named(paths.size());
  parallel_for(io, paths.size(), [&](size_t i) { named[i] = remote_text_at(io, *store, paths[i]); });
  for (size_t i = 0; i < paths.size(); ++i) {
    if (named[i].empty()) a_table = paths[i];
    for (io::FileInfo& file : named[i]) found.push_back({std::move(file), store});
  }
  if (!found.empty() && !a_table.empty()) refuse_text_with_table(found.front().info.path, a_table);
  return found;
}

void refuse_text_with_table(std::string_view text, std::string_view table) {
  fail(Fault::kUsage, "{} is text and {} is not; one write reads text or tables, not both", text, table);
}

TextFiles::TextFiles(const IoContext& io, std::vector<TextFile> files, TextOptions given, TakeNote take_note)
    : options(std::move(given)),
      note(each_once(std::move(take_note))),
      io_(io),
      files_(std::move(files)),
      input_(std::make_unique<TextInput>(io, files_.front(), options.encoding)),
      can_be_read_again_(input_->can_be_read_again() && std::all_of(files_.begin() + 1, files_.end(), is_stored_file)) {
}

void TextFiles::open(size_t number) {
  input_ = std::make_unique<TextInput>(io_, files_[number], options.encoding);
  number_ = number;
}

void TextFiles::report_progress() const {
  const std::optional<double> share = input_->progress();
  options.progress(share ? (static_cast<double>(number_) + *share) / static_cast<double>(files_.size()) : -1);
}

TextSource::TextSource(const IoContext& io, const std::vector<TextFile>& sources, TextOptions options, TakeNote note) {
  std::vector<std::string> paths(sources.size());
  std::ranges::transform(sources, paths.begin(), [](const TextFile& file) { return file.info.path; });
  if (std::ranges::count(paths, "-") > 1) fail(Fault::kUsage, "standard input can be only one of the sources");
  files_ = std::make_unique<TextFiles>(io, sources, std::move(options), std::move(note));
  bool is_json = files_->options.format == InputFormat::kJsonl;
  if (!files_->options.format) {
    const std::optional<bool> named = is_named_json(paths.front());
    is_json = named ? *named : !files_->options.delimiter && starts_as_json(files_->input());
    for (const std::string& path : paths) {
      if (is_named_json(path) != !is_json) continue;
      fail(Fault::kUsage, "{} and {} are not of one format; write one, then add the other with --mode append",
           files_->input().name(), path);
    }
  }
  parser_ = (is_json ? open_json : open_csv)(io, *files_);
}

std::unique_ptr<exec::StreamReader> TextSource::read(const IoContext& /*io*/) const {
  return std::make_unique<TextReader>(*parser_);
}

}  // namespace parquetfs::import
