#include "views/output/text/text_format.h"

#include "core/base/error.h"
#include "views/output/text/escape.h"
#include "views/output/text/record_printer.h"

namespace parquetfs::views {
namespace {

using format::Dialect;
using format::Escaping;

/// A format of delimited fields.
struct Delimiting {
  Dialect dialect;
  Escaping escaping;
  std::string_view separator;
  std::string_view line_end;

  std::string_view after(size_t field, size_t fields) const { return field + 1 < fields ? separator : line_end; }
};

Delimiting delimiting_of(TextFormat format) {
  switch (format) {
    case TextFormat::kCsv: return {Dialect::kCsv, Escaping::kCsv, ",", "\n"};
    case TextFormat::kExcelCsv: return {Dialect::kExcel, Escaping::kExcel, ",", "\r\n"};
    default: return {Dialect::kTsv, Escaping::kTsv, "\t", "\n"};
  }
}

bool is_json_format(TextFormat format) { return format == TextFormat::kJsonl || format == TextFormat::kJson; }

}  // namespace

void check_null_text(TextFormat format, const NullText& null_text) {
  if (!null_text || is_json_format(format)) return;
  const bool is_csv = delimiting_of(format).dialect != Dialect::kTsv;
  if (null_text->find_first_of(is_csv ? ",\"\r\n" : "\t\r\n") == std::string::npos) return;
  not_found("the text of @null cannot hold {} or a line end in this format", is_csv ? "a comma, a quote" : "a tab");
}

std::string header_text(TextFormat format, std::span<const std::string> labels, const NullText& null_text) {
  if (format == TextFormat::kTxt || is_json_format(format)) return {};
  const Delimiting delimiting = delimiting_of(format);
  std::string text = format == TextFormat::kExcelCsv ? "\xEF\xBB\xBF" : "";
  for (size_t i = 0; i < labels.size(); ++i) {
    const std::string label = format::escaped(delimiting.escaping, labels[i]);
    text += label == null_text && delimiting.dialect != Dialect::kTsv ? '"' + label + '"' : label;
    text += delimiting.after(i, labels.size());
  }
  if (labels.empty()) text += delimiting.line_end;
  return text;
}

struct RowPrinter::State {
  NullText null_text;
  format::RecordPrinter rows;
  size_t usual_row_bytes = 256;

  /// Enough rows to spread the cost of turning to each column, few enough for their lines to stay in the nearest cache,
  /// and not many more than `wanted_bytes` need.
  size_t rows_at_once(size_t wanted_bytes) const {
    constexpr size_t kCacheBytes = size_t{16} * 1024;
    constexpr size_t kFewestRows = 32;
    return std::min(std::max(kCacheBytes / usual_row_bytes, kFewestRows), wanted_bytes / usual_row_bytes + 1);
  }
};

RowPrinter::RowPrinter(TextFormat format, std::span<const std::string> labels, const NullText& null_text)
    : state_(std::make_unique<State>()) {
  format::RecordPrinter& rows = state_->rows;
  if (is_json_format(format)) {
    if (format == TextFormat::kJson) rows.add_text(",\n");
    rows.add_json_object(labels, format == TextFormat::kJson ? "" : "\n");
    return;
  }
  state_->null_text = null_text;
  const Delimiting delimiting = delimiting_of(format);
  // Readers of CSV drop blank lines.
  const format::Style style{.dialect = delimiting.dialect,
                            .quotes_nulls = labels.size() == 1 && delimiting.dialect != Dialect::kTsv,
                            .null_text = null_text ? &*state_->null_text : nullptr};
  rows.reserve(labels.size());
  for (size_t i = 0; i < labels.size(); ++i) rows.add_column(style, delimiting.after(i, labels.size()));
  if (labels.empty()) rows.add_text(delimiting.line_end);
}

RowPrinter::~RowPrinter() = default;

size_t RowPrinter::print(const Batch& batch, size_t first_row, Buffer& out, size_t limit) {
  if (first_row >= batch.rows) return batch.rows;
  state_->rows.bind(batch.columns, batch.density);
  // Very wide rows pass the limit rather than be printed one or two at a time.
  constexpr size_t kVeryWide = 1024;
  constexpr size_t kLeastColumnBytes = 64;
  if (const size_t breadth = state_->rows.breadth(); breadth > kVeryWide) {
    limit = std::max(limit, out.size() + breadth * kLeastColumnBytes);
  }
  size_t ends[format::kMostSlots];
  size_t row = first_row;
  do {
    const size_t start = out.size();
    const size_t wanted = std::min(batch.rows - row, state_->rows_at_once(limit - std::min(limit, start)));
    size_t count = state_->rows.append_some({row, wanted}, out, ends);
    state_->usual_row_bytes = (out.size() - start) / count;
    // The row that reaches the limit is the last, however many were printed with it.
    if (out.size() >= limit) count = static_cast<size_t>(std::lower_bound(ends, ends + count, limit) - ends) + 1;
    out.resize(ends[count - 1]);
    row += count;
  } while (row < batch.rows && out.size() < limit);
  return row;
}

uint64_t RowPrinter::measure(const Batch& batch) {
  if (batch.rows == 0) return 0;
  state_->rows.bind(batch.columns, batch.density);
  return state_->rows.measure({0, batch.rows});
}

}  // namespace parquetfs::views
