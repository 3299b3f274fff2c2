#include "core/parquet/meta/page_index.h"
#include "core/parquet/meta/statistics.h"
#include "tests/fuzz/targets.h"
#include "views/meta/file/file_reports.h"

namespace parquetfs::fuzz {
namespace {

constexpr uint64_t kFileSize = 1 << 20;

void read_chunk(const parquet::Footer& parsed, size_t group, size_t leaf, std::string_view indexes) {
  const parquet::Chunk chunk = parsed.chunk(group, leaf);
  const uint64_t rows = parsed.row_groups[group].rows;
  parquet::chunk_bounds(parsed, leaf, chunk);
  parquet::why_no_bounds(parsed, leaf, chunk, true);
  if (indexes.empty()) return;
  parquet::parse_offset_index(indexes, parsed, chunk, rows);
  parquet::ThriftReader reader(indexes);
  reader.skip(parquet::Wire::kStruct);
  parquet::page_bounds(reader.rest(), parsed, leaf, parquet::read_offset_index(indexes), rows);
}

}  // namespace

void footer(std::string_view input) {
  const SharedBytes bytes = padded(input);
  Runtime runtime({.threads = 1, .binary_as_string = input.size() % 2 == 0});
  const parquet::Footer parsed(runtime, bytes, kFileSize);
  parquet::ThriftReader reader(bytes.view);
  reader.skip(parquet::Wire::kStruct);
  for (size_t group = 0; group < parsed.row_groups.size(); ++group) {
    for (size_t leaf = 0; leaf < parsed.schema->leaves.size(); ++leaf) {
      accepted([&] { read_chunk(parsed, group, leaf, reader.rest()); });
    }
  }
  views::footer_json(parsed);
}

}  // namespace parquetfs::fuzz
