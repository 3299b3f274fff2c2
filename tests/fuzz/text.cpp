#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/base/text.h"
#include "core/import/text_source.h"
#include "core/json/json.h"
#include "core/value/parse/ddl.h"
#include "tests/fuzz/memory_table.h"
#include "tests/fuzz/targets.h"

namespace parquetfs::fuzz {
namespace {

/// Text is read only from real files. Their names are ours, never the input's.
class TemporaryFiles {
 public:
  TemporaryFiles() { require(mkdtemp(folder_.data()) != nullptr, "cannot make a temporary folder"); }
  TemporaryFiles(const TemporaryFiles&) = delete;
  TemporaryFiles& operator=(const TemporaryFiles&) = delete;
  ~TemporaryFiles() { std::filesystem::remove_all(folder_); }

  std::vector<std::string> write(const Bundle& bundle, std::string_view suffix) const {
    std::vector<std::string> paths;
    for (const auto& [name, bytes] : bundle.files) {
      paths.push_back(fmt::format("{}/{}{}", folder_, paths.size(), name.ends_with(".tsv") ? ".tsv" : suffix));
      std::filesystem::remove(paths.back());  // ext4 flushes a file that is truncated and written again.
      require((std::ofstream(paths.back()) << bytes).flush().good(), "cannot write a temporary file");
    }
    return paths;
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "parquetfs-fuzz-XXXXXX";
};

void set_option(std::string_view name, std::string_view value, import::TextOptions& text, ReadOptions& read) {
  if (name == "schema") read.schema = value;
  if (name == "expected") text.expected = parse_ddl(value);
  if (name == "delimiter" && value.size() == 1 && value.find_first_of(",;\t|: ") == 0) text.delimiter = value[0];
  if (name == "encoding" && (value == "utf-16" || value == "windows-1252")) text.encoding = value;
  if (name == "quoting") text.quoting = static_cast<import::Quoting>(value.size() % 3);
  if (name == "no-header") text.has_header = false;
  if (name == "skip-lines") text.skip_lines = whole_number<size_t>(value);
  if (name == "null") text.nulls.emplace_back(value);
  if (name == "date-format") text.date_format = value;
  if (name == "decimal-comma") text.decimal_comma = true;
  if (name == "keep-empty-rows") text.keep_empty_rows = true;
}

void check_batch(std::span<const Field> fields, const Batch& batch) {
  require(batch.columns.size() == fields.size(), "a batch has other columns than its source");
  for (size_t i = 0; i < fields.size(); ++i) {
    const Column& column = batch.columns[i];
    require(column.size == batch.rows && *column.type == fields[i].type, "a column does not fit its batch");
    for (size_t row = 0; row < batch.rows; ++row) {
      const json::Json value = json::json_of(column, row);
      require(!value.is_string() || is_valid_utf8(value.text), "a string is not UTF-8");
    }
  }
}

void read_text(const Bundle& bundle, std::string_view suffix) {
  constexpr int kMostPasses = 100;
  static const TemporaryFiles files;
  if (bundle.files.empty()) return;
  import::TextOptions text;
  ReadOptions read = one_thread();
  for (std::string_view lines = bundle.head; !lines.empty();) {
    std::string_view value = take_until(lines, "\n");
    const std::string_view name = take_until(value, "=");
    set_option(name, value, text, read);
  }
  Runtime runtime(read);
  const IoContext io(runtime);
  const import::TextSource source(io, import::local_text_files(io, files.write(bundle, suffix)), text,
                                  [](const std::string& /*note*/) {});
  for (int pass = 0;; ++pass) {
    try {
      return exec::read_in_order(io, source, [&](const Batch& batch) { check_batch(source.fields(), batch); });
    } catch (const exec::FieldsChanged&) {
      require(pass < kMostPasses, "the write starts again without end");
    }
  }
}

void check_round_trip(std::string_view text) {
  const json::Json parsed = json::parse_json(text);
  const std::string once = json::to_text(parsed);
  json::Json reused = json::parse_json(R"({"a": [1, {"b": "c"}, []], "d": {"e": null}})");
  require(!json::try_parse_json(once, reused) && json::to_text(reused) == once, "printed JSON reads as another value");
}

}  // namespace

void csv(std::string_view input) { read_text(Bundle(input), ".csv"); }

void json(std::string_view input) {
  const Bundle bundle(input);
  for (const auto& file : bundle.files) accepted([&] { check_round_trip(file.second); });
  read_text(bundle, ".jsonl");
}

}  // namespace parquetfs::fuzz
