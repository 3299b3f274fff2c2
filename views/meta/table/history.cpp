#include "views/meta/table/history.h"

#include "core/value/print/json_writer.h"

namespace parquetfs::views {
namespace {

Cell text_or_null(const std::string& text) { return text.empty() ? Cell() : Cell(text); }

std::vector<Cell> commit_cells(const table::Commit& commit) {
  std::string refs;
  for (const std::string& ref : commit.refs) refs.append(refs.empty() ? "" : " ").append(ref);
  return {commit.version,
          {Type::timestamp(3, /*utc=*/true), Int128{commit.time_ms}},
          text_or_null(commit.operation),
          commit.parent,
          text_or_null(refs),
          text_or_null(commit.details)};
}

}  // namespace

Records history_records(const IoContext& io, const table::TableLog& log) {
  const auto commits = std::make_shared<const std::vector<table::Commit>>(log.history(io));
  return {.labels = {"version", "timestamp", "operation", "parent", "refs", "details"},
          .make_part = [commits](const IoContext& /*io*/, size_t /*part*/, const AddRecord& add) {
            for (const table::Commit& commit : *commits) add(commit_cells(commit));
          }};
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
