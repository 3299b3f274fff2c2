#include "views/meta/advice/advice.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/base/text.h"
#include "core/table/plain/hive_names.h"
#include "core/table/table_log.h"
#include "core/value/parse/ddl.h"
#include "views/meta/report/plain_text.h"
#include "views/path/names.h"

namespace parquetfs::views {
namespace {

constexpr std::string_view kParquetSuffix = ".parquet";

/// As a path spells it, and with nothing that would read as `:desc` or as an option.
std::string listed_name(std::string_view column) {
  return percent_encoded(escape(column), [](char c, bool is_first) { return c == ':' || (is_first && c == '-'); });
}

std::string listed_name(const SortKey& key) { return listed_name(key.column) + (key.descending ? ":desc" : ""); }

template <typename Item>
std::string list_option(std::string_view option, const std::vector<Item>& items) {
  std::string list;
  for (const Item& item : items) list += (list.empty() ? "" : ",") + listed_name(item);
  return items.empty() ? "" : fmt::format(" {} {}", option, shell_word(list));
}

/// The file or partition folder at the top of the table that a file is or lies in.
std::string top_path(const table::DataFile& file) {
  std::string path = file.path();
  const std::string name = file.name();
  const size_t name_start = path.ends_with(name) ? path.size() - name.size() : path.size();
  path.resize(std::min(path.size(), path.find('/', name_start)));
  return path;
}

/// The folder that holds all of the snapshot's files, unless it would bring in data which the snapshot does not have.
std::optional<std::string> own_folder(const IoContext& io, const table::Snapshot& snapshot) {
  std::string first = top_path(snapshot.files.front());
  std::vector<size_t> hashes;  // Of the top paths, which may be millions.
  for (const table::DataFile& file : snapshot.files) {
    std::string path = top_path(file);
    if (const size_t hash = std::hash<std::string>()(path); hashes.empty() || hashes.back() != hash)
      hashes.push_back(hash);
    if (path < first) first = std::move(path);
  }
  std::ranges::sort(hashes);
  const std::string folder = first.substr(0, first.rfind('/') + 1);
  const bool is_lone_file =
      snapshot.files.size() == 1 && first == snapshot.files.front().path() && !first.starts_with(folder + "part-");
  const auto is_inside = [&](const table::DataFile& file) { return top_path(file).starts_with(folder); };
  if (is_lone_file || folder.size() < 2 || !std::ranges::all_of(snapshot.files, is_inside)) return std::nullopt;
  std::string table = folder.substr(0, folder.size() - 1);
  bool has_other_data = false;
  snapshot.store->list_each(io, table, {}, [&](const io::FileInfo& entry) {
    const bool is_data = entry.is_folder ? entry.name().find('=') != std::string_view::npos
                                         : entry.name().ends_with(kParquetSuffix) && entry.size > 0;
    has_other_data |= is_data && !entry.name().starts_with('.') && !entry.name().starts_with('_') &&
                      !std::ranges::binary_search(hashes, std::hash<std::string>()(entry.path));
  });
  return has_other_data ? std::nullopt : std::optional(std::move(table));
}

std::vector<std::string> source_paths(const IoContext& io, const table::Snapshot& snapshot) {
  if (snapshot.log) return {snapshot.log->source()};
  if (std::optional<std::string> folder = own_folder(io, snapshot)) return {*std::move(folder)};
  std::set<std::string> paths;
  for (const table::DataFile& file : snapshot.files) paths.insert(top_path(file));
  return {paths.begin(), paths.end()};
}

/// The whole table that the snapshot is, or is a partition or an engine's file of.
std::filesystem::path enclosing_table(const table::Snapshot& snapshot) {
  std::filesystem::path path = snapshot.log ? snapshot.log->source() : top_path(snapshot.files.front());
  if (!path.has_filename()) path = path.parent_path();
  const auto is_in_partition = [&] { return table::is_partition_name(path.parent_path().filename().native()); };
  const bool stands_alone = snapshot.is_one_file && !table::is_engine_part(path.filename().native());
  if (!snapshot.log && (!stands_alone || is_in_partition())) path = path.parent_path();
  while (table::is_partition_name(path.filename().native())) path = path.parent_path();
  return path;
}

/// Quoted for a shell. It does not depend on the working folder, which may be inside the table or in a mount. It is a
/// folder, since a file could join the files beside it as one table.
std::string fixed_destination(const table::Snapshot& snapshot) {
  const std::filesystem::path table = enclosing_table(snapshot);
  const std::string name = (table.extension() == kParquetSuffix ? table.stem() : table.filename()).native() + "-fixed";
  const bool fits_beside = table.is_absolute() && table.has_filename() && !snapshot.store->costs().remote &&
                           access(table.parent_path().c_str(), W_OK) == 0;
  return fits_beside ? shell_word((table.parent_path() / name).native()) : "~/" + shell_word(name);
}

/// The order that the row groups declare, or else the one that their ranges show best.
std::vector<SortKey> present_order(const TableFacts& table) {
  if (!table.declared_order.empty()) return table.declared_order;
  const ColumnFacts* best = nullptr;
  for (const ColumnFacts& column : table.columns) {
    if (table.is_clustered(column) && (best == nullptr || column.overlap < best->overlap)) best = &column;
  }
  if (best == nullptr) return {};
  return {{best->name, best->descends}};
}

}  // namespace

void Rewrite::sort_first_by(const std::string& column) {
  std::erase_if(sort_by, [&](const SortKey& key) { return key.column == column; });
  sort_by.insert(sort_by.begin(), {column});
}

Rewrite rewrite_as_is(const TableFacts& table) {
  Rewrite rewrite{.sort_by = present_order(table)};
  for (const table::PartitionColumn& column : table.groups->snapshot->partition_columns) {
    rewrite.partition_by.push_back(column.field.name);
  }
  for (const ColumnFacts& column : table.columns) {
    if (!column.bloom_filters.empty() && !column.repeated) rewrite.bloom.push_back(column.name);
  }
  const uint64_t rows = table.median_group_rows;
  if (table.row_groups > table.files.size() && rows >= kFewestGroupRows && rows < kWrittenGroupRows) {
    rewrite.row_group_rows = rows;
  }
  return rewrite;
}

std::string write_command(const IoContext& io, const table::Snapshot& snapshot) {
  std::string command = "parquetfs write";
  for (const std::string& source : source_paths(io, snapshot)) command += " " + shell_word(source);
  return command + " " + fixed_destination(snapshot);
}

std::string write_options(const Rewrite& rewrite) {
  std::string options = list_option("--partition-by", rewrite.partition_by) +
                        list_option("--sort-by", rewrite.sort_by) + list_option("--bloom", rewrite.bloom);
  if (rewrite.row_group_rows != 0) options += fmt::format(" --row-group-rows {}", rewrite.row_group_rows);
  if (rewrite.names_compression) options += " --compression zstd";
  std::string ddl;
  for (const Field& column : rewrite.schema) add_item(ddl, column_ddl(column));
  if (!ddl.empty()) options += " --schema " + shell_word(ddl);
  return options;
}

namespace {

/// As a LeafColumn spells it.
std::string dotted_name(const scan::ColumnRef& column) {
  const Field* field = &column.root;
  std::string name = field->name;
  for (const scan::ColumnRef::Access& access : column.path) {
    if (!access.member) field = &field->type.children[access.child];
    name += "." + access.member.value_or(field->name);
  }
  return name;
}

}  // namespace

std::vector<const scan::Predicate*> Subject::tests_of(const ColumnFacts& column) const {
  std::vector<const scan::Predicate*> tests;
  for (const scan::Filter& filter : bound.query.filters) {
    for (const auto& [tested, predicate] : filter.any_of) {
      if (tested.origin == scan::ColumnRef::Origin::kStored && dotted_name(tested) == column.name)
        tests.push_back(&predicate);
    }
  }
  return tests;
}

std::vector<const ColumnFacts*> Subject::columns_that_matter() const {
  std::vector<const ColumnFacts*> columns;
  for (const ColumnFacts& column : facts.columns) {
    if (!filters_rows || !tests_of(column).empty()) columns.push_back(&column);
  }
  return columns;
}

Affected::Affected(std::span<const ColumnFacts* const> candidates, ChunkTally ColumnFacts::*trouble) {
  for (const ColumnFacts* column : candidates) {
    const ChunkTally& tally = column->*trouble;
    if (tally.count == 0) continue;
    columns.push_back(column);
    chunks += tally.count;
    all_chunks += column->chunks.count;
    bytes += tally.bytes;
  }
}

std::string Affected::names() const {
  const size_t named = std::min<size_t>(columns.size(), 3);
  std::string text;
  for (size_t i = 0; i < named; ++i) text += (i == 0 ? "" : ", ") + shown_name(columns[i]->name);
  return named == columns.size() ? text : fmt::format("{} and {} more", text, count_text(columns.size() - named));
}

std::string shown_name(std::string_view column) { return one_line(column, 40); }

namespace {

/// One file of this size is read at once, however it is laid out.
constexpr uint64_t kTrivialFileBytes = uint64_t{256} * 1024;
constexpr size_t kMostFindings = 20;

Rewrite table_as_is(const IoContext& io, const TableFacts& facts, const Selection& selection) {
  if (selection.steps.filters.empty() && !selection.steps.shard) return rewrite_as_is(facts);
  // A fix rewrites all of the table, whose order the few row groups that a filter leaves may not show.
  const auto whole = select_groups(io, {selection.snapshot});
  return rewrite_as_is(TableFacts(io, *whole));
}

Findings find_all(const Subject& subject) {
  Findings findings;
  for (const auto advise : {advise_on_order, advise_on_sizes, advise_on_bloom_filters, advise_on_statistics,
                            advise_on_encodings, advise_on_schemas}) {
    advise(subject, findings);
  }
  std::erase_if(findings, [](const Finding& finding) { return finding.gain < kLeastGain; });
  std::ranges::stable_sort(findings, std::greater<>(), &Finding::gain);
  return findings;
}

/// Its last line is the one command to run.
std::string findings_text(const IoContext& io, const TableFacts& facts, const Selection& selection) {
  if (facts.rows == 0 || (facts.files.size() == 1 && facts.file_bytes < kTrivialFileBytes)) return {};
  const bool filters_rows = selection.filters_rows();
  const TableQuery bound = filters_rows ? selection.bind(io) : TableQuery{facts.groups->snapshot};
  const Subject subject{io, facts, bound, filters_rows, table_as_is(io, facts, selection)};
  const Findings findings = find_all(subject);
  if (findings.empty()) return {};

  const table::Snapshot& snapshot = *selection.snapshot;
  const std::string command = write_command(io, snapshot);
  std::string text;
  for (size_t i = 0; i < std::min(findings.size(), kMostFindings); ++i) {
    text += fmt::format("\n{}. {}\n", i + 1, findings[i].title);
    for (const std::string& line : findings[i].lines) text += fmt::format("   {}\n", line);
    text += fmt::format("     {}{}\n", command, write_options(findings[i].fix));
  }
  if (findings.size() > kMostFindings) {
    text += fmt::format("\nNot shown: {}.\n", counted(findings.size() - kMostFindings, "smaller finding"));
  }
  if (has_versions(snapshot))
    text += "\nEach command makes a plain Parquet copy of the table's current rows, without its log or history.\n";
  const CombinedFix combined = combine_fixes(subject, findings);
  const std::string last_line = fmt::format("     {}{}\n", command, write_options(combined.rewrite));
  if (findings.size() == 1 && text.ends_with(last_line)) return text;
  text += "\nAll in one: run only this command.\n";
  for (const std::string& remark : combined.remarks) text += fmt::format("   {}\n", remark);
  return text + last_line;
}

}  // namespace

std::string advice_text(const IoContext& io, const SelectedGroups& groups, const Selection& selection) {
  const auto turn = io.take_turn();
  const TableFacts facts(io, groups);
  const std::string findings = findings_text(io, facts, selection);
  const size_t unreadable = groups.files.size() - facts.files.size();
  std::string text = notes_text(selection.notes);
  if (findings.empty() && unreadable == 0) return text.empty() ? "nothing to fix\n" : text + "nothing else to fix\n";

  text += fmt::format("{} in {} of {} ({}){}.\n", counted(facts.rows, "row"), counted(facts.row_groups, "row group"),
                      counted(facts.files.size(), "file"), size_text(facts.file_bytes),
                      selection.filters_rows() ? " are left by skipping" : "");
  if (groups.has_deletes()) text += "These are the stored rows, deleted ones included.\n";
  if (unreadable > 0)
    text += fmt::format("Not judged: {} that cannot be read. See check.txt.\n", counted(unreadable, "file"));
  return text + findings;
}

}  // namespace parquetfs::views
