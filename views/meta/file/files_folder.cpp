#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/base/text.h"
#include "core/value/parse/parse.h"
#include "views/meta/file/file_reports.h"
#include "views/meta/meta_folder.h"
#include "views/output/formats.h"
#include "views/path/names.h"
#include "views/tree/table_files.h"

namespace parquetfs::views {
namespace {

/// A file of `.meta/files/<path>/`.
struct FileReport {
  std::string_view name;
  FileSpec (*make)(const Selection&, const io::FileInfo&);
};

/// A table there, which is listed as `.csv` and answers to the other suffixes too.
struct FileTable {
  std::string_view stem;
  exec::RowsPtr (*make)(const IoContext&, const InspectedFile&);
};

FileSpec check_report(const Selection& selection, const io::FileInfo& file) {
  const auto text = [store = selection.snapshot->store, file](const IoContext& io) {
    return check_text(io, *store, file);
  };
  return text_file(text);
}

FileSpec footer_report(const Selection& selection, const io::FileInfo& info) {
  const auto text = [file = InspectedFile(selection, info)](const IoContext& io) {
    try {
      return footer_json(*file.footer(io));
    } catch (Error& error) {
      error.in_file(file.info.path);
      throw;
    }
  };
  return text_file(text);
}

FileSpec file_summary_report(const Selection& selection, const io::FileInfo& info) {
  return text_file([file = InspectedFile(selection, info)](const IoContext& io) { return file_summary(io, file); });
}

constexpr auto kFileReports = std::to_array<FileReport>({
    {"check.txt", check_report},
    {"footer.json", footer_report},
    {"summary.txt", file_summary_report},
});

constexpr auto kFileTables = std::to_array<FileTable>({
    {"bloom", bloom_report},
    {"page_index", page_index_report},
    {"pages", page_report},
    {"sizes", size_report},
});

constexpr std::string_view kBloomFolder = "bloom";
constexpr std::string_view kDictionaryFolder = "dictionary";

/// Where some names lead below `.meta/files/`: to a folder of the table, or to a data file and the names after it.
struct FilesPath {
  std::string folder;
  const table::DataFile* file = nullptr;
  std::span<const std::string_view> rest;
};

FilesPath follow_files_path(const Selection& selection, std::span<const std::string_view> names) {
  // `ls -l` looks up every file, so a lookup must not visit them all.
  const std::span<const table::DataFile> all = selection.snapshot->files;
  const bool takes_all = selection.steps.filters.empty();
  const std::vector<size_t> selected = takes_all ? std::vector<size_t>() : selection.files();
  const auto first_from = [&](const std::string& name) -> const table::DataFile* {
    auto place = static_cast<size_t>(std::ranges::lower_bound(all, name, {}, &table::DataFile::name) - all.begin());
    if (!takes_all) {
      const auto found = std::ranges::lower_bound(selected, place);
      place = found == selected.end() ? all.size() : *found;
    }
    return place == all.size() ? nullptr : &all[place];
  };
  std::string path;
  for (size_t i = 0; i < names.size(); ++i) {
    path += names[i];
    if (const table::DataFile* file = first_from(path); file != nullptr && file->name() == path) {
      return {.file = file, .rest = names.subspan(i + 1)};
    }
    path += '/';
    if (const table::DataFile* file = first_from(path); file == nullptr || !file->name().starts_with(path)) {
      not_found("'{}' is not among the files that this path selects", names[i]);
    }
  }
  return {path};
}

std::vector<ListedName> names_about_a_file() {
  std::vector<ListedName> listed{{std::string(kBloomFolder), true}, {std::string(kDictionaryFolder), true}};
  for (const FileReport& report : kFileReports) listed.push_back({std::string(report.name)});
  for (const FileTable& table : kFileTables) listed.push_back({fmt::format("{}.csv", table.stem)});
  return listed;
}

std::vector<ListedName> dictionary_names(const IoContext& io, const InspectedFile& file) {
  std::vector<ListedName> listed;
  for (const std::string& label : leaf_labels(*file.footer(io))) {
    if (std::string name = escape(label) + ".csv"; name.size() <= kMaxNameSize) listed.push_back({std::move(name)});
  }
  return listed;
}

void require_column_folder(std::string_view name) {
  if (name != kBloomFolder && name != kDictionaryFolder) not_found("no folder '{}' in a file's metadata", name);
}

/// Cached, since `ls -l` looks up every leaf. It holds the schema, whose address is its key.
struct LeavesByLabel {
  std::shared_ptr<const parquet::FileSchema> schema;
  std::unordered_map<std::string, size_t> leaves;
};

size_t find_leaf(const IoContext& io, const parquet::Footer& footer, std::string_view escaped) {
  const auto index = io.cached<LeavesByLabel>(fmt::format("{}", fmt::ptr(footer.schema.get())), [&] {
    constexpr size_t kBytesForLeaf = 128;
    const auto made = std::make_shared<LeavesByLabel>(LeavesByLabel{footer.schema});
    for (std::string& label : leaf_labels(footer)) made->leaves.emplace(std::move(label), made->leaves.size());
    return Cached<LeavesByLabel>{made, made->leaves.size() * kBytesForLeaf};
  });
  const std::string name = percent_decoded(escaped);
  if (const auto found = index->leaves.find(name); found != index->leaves.end()) return found->second;
  const std::vector<std::string> labels = leaf_labels(footer);
  const std::vector<std::string_view> known(labels.begin(), labels.end());
  not_found("the file stores no column '{}'{}", name, suggestion(name, known));
}

FileSpec find_bloom_probe(const IoContext& io, const InspectedFile& file, const ReportName& name) {
  const std::string_view stem = name.stem;
  const size_t equals = stem.find('=');
  if (equals == std::string_view::npos) not_found("'{}' is not of the form COLUMN=VALUE", stem);
  const std::shared_ptr<const parquet::Footer> footer = file.footer(io);
  const size_t leaf = find_leaf(io, *footer, stem.substr(0, equals));
  const Type& type = footer->schema->leaves[leaf].type;
  const std::string text = percent_decoded(stem.substr(equals + 1));
  const std::optional<Value> value = parse_value(type, text);
  if (!value) not_found("'{}' is not a value of type {}", text, type_name(type));
  return {
      name.factory([file, leaf, value = *value](const IoContext&) { return bloom_probe_report(file, leaf, value); })};
}

/// A file of `bloom/` or `dictionary/`.
FileSpec find_about_a_column(const IoContext& io, const Selection& selection, const io::FileInfo& info,
                             std::string_view folder, std::string_view name) {
  const InspectedFile file(selection, info);
  require_column_folder(folder);
  const auto table = parse_report_name(name, selection.steps);
  if (!table) not_found("'{}' does not end in a format, such as .csv", name);
  if (folder == kBloomFolder) return find_bloom_probe(io, file, *table);
  const size_t leaf = find_leaf(io, *file.footer(io), table->stem);
  return {table->factory([file, leaf](const IoContext& reader) { return dictionary_report(reader, file, leaf); })};
}

FileSpec find_about_a_file(const Selection& selection, const io::FileInfo& info, std::string_view name) {
  const auto* report = std::ranges::find(kFileReports, name, &FileReport::name);
  if (report != kFileReports.end()) return report->make(selection, info);
  if (const auto parts = parse_report_name(name, selection.steps)) {
    const auto* table = std::ranges::find(kFileTables, parts->stem, &FileTable::stem);
    if (table != kFileTables.end()) {
      return {parts->factory(
          [table, file = InspectedFile(selection, info)](const IoContext& io) { return table->make(io, file); })};
    }
  }
  const std::vector<ListedName> listed = names_about_a_file();
  std::vector<std::string_view> known(listed.size());
  std::ranges::transform(listed, known.begin(), &ListedName::name);
  not_found("no file '{}' in a file's metadata{}", name, suggestion(name, known));
}

}  // namespace

std::optional<FileSpec> find_in_files(const IoContext& io, const Selection& selection,
                                      std::span<const std::string_view> names) {
  const auto [folder, file, rest] = follow_files_path(selection, names);
  if (rest.empty()) return std::nullopt;
  if (rest.size() > 2) not_found("no folder '{}' in '{}'", rest[1], rest[0]);
  if (rest.size() == 2) return find_about_a_column(io, selection, file->info(), rest[0], rest[1]);
  if (rest[0] == kBloomFolder || rest[0] == kDictionaryFolder) return std::nullopt;
  return find_about_a_file(selection, file->info(), rest[0]);
}

std::vector<ListedName> list_files(const IoContext& io, const Selection& selection,
                                   std::span<const std::string_view> names) {
  const auto [folder, file, rest] = follow_files_path(selection, names);
  std::vector<ListedName> listed;
  if (file == nullptr) {
    for (NameBelow& below : names_below(selection, folder)) listed.push_back({std::move(below.name), true});
    return listed;
  }
  if (rest.empty()) return names_about_a_file();
  require_column_folder(rest[0]);
  if (rest.size() > 1) not_found("no folder '{}' in '{}'", rest[1], rest[0]);
  return rest[0] == kDictionaryFolder ? dictionary_names(io, {selection, file->info()}) : listed;
}

}  // namespace parquetfs::views
