#include "core/base/error.h"
#include "core/parquet/crypto/decryptor.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/parquet/meta/page_index.h"
#include "core/parquet/meta/statistics.h"
#include "core/parquet/read/check.h"
#include "core/value/print/print.h"
#include "views/meta/file/file_reports.h"
#include "views/meta/report/plain_text.h"

namespace parquetfs::views {
namespace {

using SummaryRow = std::vector<std::string>;

constexpr size_t kLongestSummaryValue = 40;
constexpr size_t kLongestSummaryName = 100;

std::string bound_text(const Cell& bound) {
  if (is_null(bound.value)) return "-";
  const std::string text = value_text(kMixed.children[bound.member].type, bound.value);
  return text.empty() ? "\"\"" : one_line(text, kLongestSummaryValue);
}

std::string listed_encodings(const parquet::Chunk& chunk) {
  std::string text;
  for (int bit = 0; bit < 32; ++bit) {
    if (const auto encoding = static_cast<parquet::Encoding>(bit); chunk.lists(encoding))
      add_item(text, parquet::name_of(encoding), ",");
  }
  return text;
}

std::string listed_indexes(const parquet::Chunk& chunk) {
  std::string text;
  if (chunk.column_index.size > 0) add_item(text, "column", ",");
  if (chunk.offset_index.size > 0) add_item(text, "offset", ",");
  if (chunk.bloom_filter.offset > 0) add_item(text, "Bloom", ",");
  return text.empty() ? "-" : text;
}

bool index_vouches_for_bounds(const InspectedChunk& at) {
  if (!parquet::bounds_depend_on_index(at.footer, at.leaf)) return false;
  const auto pages = parquet::parse_offset_index(at.offset_index().view, at.footer, at.chunk, at.rows());
  return parquet::page_bounds(at.column_index().view, at.footer, at.leaf, pages, at.rows()).has_value();
}

std::string count_remarks(const InspectedChunk& at) {
  const parquet::Statistics& stored = at.chunk.statistics;
  std::string text;
  if (stored.null_count && !parquet::trusted_null_count(at.footer, at.leaf, at.chunk)) {
    text = at.column.max_repetition > 0 ? "nulls may include empty lists" : "null count not trusted";
  }
  if (stored.nan_count > 0) add_item(text, fmt::format("{} NaN", *stored.nan_count));
  if (stored.distinct_count) add_item(text, fmt::format("{} distinct", *stored.distinct_count));
  return text;
}

SummaryRow chunk_summary(const InspectedChunk& at, const std::string& label) {
  const parquet::Chunk& chunk = at.chunk;
  const auto count = [](int64_t n) { return n < 0 ? std::to_string(n) : count_text(static_cast<uint64_t>(n)); };
  const auto size = [](int64_t n) { return n < 0 ? std::to_string(n) : size_text(static_cast<uint64_t>(n)); };
  const ShownBounds bounds = show_bounds(at, chunk.statistics, index_vouches_for_bounds(at));
  std::string remarks = bounds.remark;
  add_item(remarks, count_remarks(at), "; ");
  return {label,
          parquet::name_of(chunk.codec),
          listed_encodings(chunk),
          size(chunk.compressed_size),
          size(chunk.uncompressed_size),
          listed_indexes(chunk),
          count(chunk.value_count),
          chunk.statistics.null_count ? count(*chunk.statistics.null_count) : "-",
          bound_text(bounds.min),
          bound_text(bounds.max),
          remarks};
}

std::string sort_order_text(const parquet::RowGroup& group, const std::vector<std::string>& labels) {
  std::string text;
  for (const parquet::SortingColumn& column : group.sorting) {
    const auto leaf = static_cast<size_t>(column.leaf);
    add_item(text, fmt::format("{}{}{}", leaf < labels.size() ? labels[leaf] : "an unknown column",
                               column.descending ? " descending" : "", column.nulls_first ? " nulls first" : ""));
  }
  return text.empty() ? text : ", sorted by " + text;
}

std::string row_group_summary(parquet::RangeReader& reader, size_t row_group, const std::vector<std::string>& labels) {
  std::vector<SummaryRow> rows{
      {"column", "codec", "encodings", "stored", "raw", "indexes", "values", "nulls", "min", "max", "statistics"}};
  std::string problems;
  uint64_t bytes = 0;
  for (size_t leaf = 0; leaf < labels.size(); ++leaf) {
    try {
      const InspectedChunk at(reader, row_group, leaf);
      rows.push_back(chunk_summary(at, labels[leaf]));
      bytes += static_cast<uint64_t>(at.chunk.compressed_size);
    } catch (const Error& error) {
      if (!error.is_lasting()) throw;
      problems += fmt::format("  {} cannot be described: {}\n", labels[leaf], one_line(error.cause()));
    }
  }
  const parquet::RowGroup& group = reader.footer().row_groups[row_group];
  return fmt::format("\nRow group {}: {} rows from row {}, {}{}\n{}{}", row_group, count_text(group.rows),
                     count_text(group.first_row), size_text(bytes), sort_order_text(group, labels), aligned_rows(rows),
                     problems);
}

std::string column_summary(const parquet::Footer& footer, const std::vector<std::string>& labels) {
  std::vector<SummaryRow> rows{{"column", "type", "stored as", "max definition", "max repetition"}};
  for (size_t i = 0; i < labels.size(); ++i) {
    const parquet::Leaf& leaf = footer.schema->leaves[i];
    const std::string length =
        leaf.physical == parquet::Physical::kFixedLenByteArray ? fmt::format("({})", leaf.type_length) : "";
    rows.push_back({labels[i], one_line(type_name(leaf.type)), parquet::name_of(leaf.physical) + length,
                    std::to_string(leaf.max_definition), std::to_string(leaf.max_repetition)});
  }
  return "\nColumns\n" + aligned_rows(rows);
}

std::string key_value_summary(const parquet::Footer& footer) {
  std::vector<SummaryRow> rows;
  rows.reserve(footer.key_values.size());
  for (const auto& [key, value] : footer.key_values) {
    rows.push_back({one_line(key, kLongestSummaryName), one_line(value, kLongestSummaryName)});
  }
  return rows.empty() ? "" : "\nKeys and values\n" + aligned_rows(rows);
}

std::string footer_summary(const IoContext& io, const InspectedFile& file, const parquet::Footer& footer) {
  std::vector<std::string> labels = leaf_labels(footer);
  for (std::string& label : labels) label = one_line(label, kLongestSummaryName);
  std::vector<SummaryRow> facts{{"rows", count_text(footer.rows)},
                                {"row groups", count_text(footer.row_groups.size())},
                                {"footer", size_text(footer.thrift().size())},
                                {"created by", footer.created_by.empty() ? "-" : one_line(footer.created_by)}};
  if (footer.decryptor) facts.push_back({"encryption", footer.decryptor->description()});
  std::string text = aligned_rows(facts) + key_value_summary(footer) + column_summary(footer, labels);
  parquet::RangeReader reader(io, *file.store, file.info, footer);
  for (size_t i = 0; i < footer.row_groups.size(); ++i) text += row_group_summary(reader, i, labels);
  reader.check_unchanged();
  return text;
}

}  // namespace

std::string file_summary(const IoContext& io, const InspectedFile& file) {
  const std::string_view path = file.info.path;
  const std::string title =
      fmt::format("{}: {}\n", one_line(path.substr(path.rfind('/') + 1)), size_text(file.info.size));
  try {
    return title + footer_summary(io, file, *file.footer(io));
  } catch (const Error& error) {
    if (!error.is_lasting()) throw;
    return fmt::format("{}  The footer cannot be read: {}\n", title, one_line(error.cause()));
  }
}

namespace {

constexpr size_t kMostFlaws = 1000;
constexpr size_t kLongestFlawPart = 400;

std::string flaw_line(const parquet::Footer& footer, const parquet::Flaw& flaw) {
  return fmt::format("row group {}, column '{}'{}{}: {}\n", flaw.row_group,
                     one_line(footer.schema->leaves[flaw.leaf].name(), kLongestFlawPart),
                     flaw.place.empty() ? "" : ", ", flaw.place, one_line(flaw.what, kLongestFlawPart));
}

}  // namespace

std::string check_text(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  std::shared_ptr<const parquet::Footer> footer;
  try {
    footer = parquet::load_footer(io, store, file);
  } catch (const Error& error) {
    if (!error.is_lasting()) throw;
    return fmt::format("footer: {}\n", one_line(error.cause(), kLongestFlawPart));
  }
  std::string text;
  size_t flaws = 0;
  parquet::check_file(io, store, file, *footer, [&](const parquet::Flaw& flaw) {
    const bool fits = ++flaws <= kMostFlaws;
    text += fits ? flaw_line(*footer, flaw) : fmt::format("stopped in row group {}: too many faults\n", flaw.row_group);
    return fits;
  });
  return text.empty() ? "ok\n" : text;
}

}  // namespace parquetfs::views
