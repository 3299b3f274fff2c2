#include "core/value/print/json_writer.h"
#include "views/meta/reports.h"

namespace parquetfs::views {
namespace {

std::vector<Cell> commit_cells(const table::Commit& commit) {
  std::string refs;
  for (const std::string& ref : commit.refs) refs.append(refs.empty() ? "" : " ").append(ref);
  return {commit.version, commit.time_ms,     text_or_null(commit.operation),
          commit.parent,  text_or_null(refs), text_or_null(commit.details)};
}

}  // namespace

exec::RowsPtr history_report(const IoContext& io, const table::TableLog& log) {
  auto make = [commits = log.history(io)](const IoContext&, size_t, const AddRow& add) {
    for (const table::Commit& commit : commits) add(commit_cells(commit));
  };
  return table_report({{"version", kSigned},
                       {"timestamp", Type::timestamp(3, /*utc=*/true)},
                       {"operation", kString},
                       {"parent", kSigned},
                       {"refs", kString},
                       {"details", kString}},
                      1, std::move(make));
}

std::string current_json(const IoContext& io, const table::TableLog& log) {
  const table::CurrentVersion current = log.current(io);
  JsonWriter json;
  json.object([&] {
    json.key("version").scalar(Type::integer(64, true), current.version ? Value(Int128{*current.version}) : Value());
    if (!current.metadata_file.empty()) json.key("metadata_file").string(current.metadata_file);
  });
  return std::move(json).finish();
}

}  // namespace parquetfs::views
