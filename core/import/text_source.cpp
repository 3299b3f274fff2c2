#include "core/import/text_source.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "core/base/error.h"
#include "core/import/csv/csv_source.h"
#include "core/import/json/json_source.h"
#include "core/io/local/local_store.h"
#include "core/table/catalog/logged_table.h"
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

bool is_text_path(const std::string& path) {
  if (path == "-") return true;
  std::error_code ignored;
  const files::file_type type = files::status(path, ignored).type();
  if (type == files::file_type::fifo || type == files::file_type::character) return true;
  if (type != files::file_type::regular || has_suffix(path, {".parquet"})) return false;
  if (is_named_json(path) == false) return true;
  std::array<char, 4> magic{};
  std::ifstream(path).read(magic.data(), magic.size());
  const std::string_view start(magic.data(), magic.size());
  return start != "PAR1" && start != "PARE" && !table::is_iceberg_metadata({.path = path});
}

}  // namespace

bool is_text_source(const std::string& source) {
  Runtime runtime;
  const IoContext io(runtime);
  return std::ranges::all_of(paths_named_by(io, source), is_text_path);
}

bool TextOptions::is_folder_key(std::string_view name) const {
  return std::ranges::any_of(folder_keys, [&](const std::string& key) { return same_letters(key, name); });
}

std::vector<std::string> text_paths(const IoContext& io, const std::vector<std::string>& sources) {
  std::vector<std::string> paths;
  for (const std::string& source : sources) std::ranges::move(paths_named_by(io, source), std::back_inserter(paths));
  return paths;
}

std::unique_ptr<TextSource> open_text(const IoContext& io, const std::vector<std::string>& sources, TextOptions options,
                                      TakeNote note) {
  std::vector<std::string> paths = text_paths(io, sources);
  if (std::ranges::count(paths, "-") > 1) fail(Fault::kUsage, "standard input can be only one of the sources");
  auto first = std::make_unique<TextInput>(paths.front(), options.encoding);
  bool is_json = options.format == InputFormat::kJsonl;
  if (!options.format) {
    const std::optional<bool> named = is_named_json(paths.front());
    is_json = named ? *named : !options.delimiter && starts_as_json(*first);
    for (const std::string& path : paths) {
      if (is_named_json(path) != !is_json) continue;
      fail(Fault::kUsage, "{} and {} are not of one format; write one, then add the other with --mode append",
           first->name(), path);
    }
  }
  if (is_json) return open_json(io, std::move(first), std::move(paths), std::move(options), std::move(note));
  return open_csv(io, std::move(first), std::move(paths), std::move(options), std::move(note));
}

}  // namespace parquetfs::import
