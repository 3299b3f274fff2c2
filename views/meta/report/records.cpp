#include "views/meta/report/records.h"

#include <algorithm>
#include <array>

#include "core/value/column.h"

namespace parquetfs::views {
namespace {

class RecordsWriter final : public SegmentWriter {
 public:
  RecordsWriter(const IoContext& io, const Records& records, TextFormat format, size_t part)
      : io_(io), records_(records), format_(format), part_(part) {}

  bool write(Buffer& out, size_t /*limit*/) override {
    if (part_ == 0) out.append(header_text(format_, records_.labels));
    if (part_ == records_.parts) return false;
    RowPrinter printer(format_, records_.labels);
    Batch row{.rows = 1, .columns = std::vector<Column>(records_.labels.size())};
    records_.make_part(io_, part_, [&](const std::vector<Cell>& cells) {
      for (size_t i = 0; i < row.columns.size(); ++i) {
        row.columns[i].reset(cells.at(i).type);
        append_value(row.columns[i], cells[i].value);
      }
      printer.print(row, 0, out, SIZE_MAX);
    });
    return false;
  }

 private:
  const IoContext io_;
  const Records& records_;
  TextFormat format_;
  size_t part_;
};

class RecordsProducer final : public Producer {
 public:
  RecordsProducer(Records records, TextFormat format) : records_(std::move(records)), format_(format) {}

  size_t segment_count() const override { return std::max<size_t>(records_.parts, 1); }
  std::unique_ptr<SegmentWriter> open(size_t segment, const IoContext& io) const override {
    return std::make_unique<RecordsWriter>(io, records_, format_, segment);
  }

 private:
  Records records_;
  TextFormat format_;
};

}  // namespace

std::shared_ptr<const Producer> records_producer(Records records, TextFormat format) {
  return std::make_shared<const RecordsProducer>(std::move(records), format);
}

std::optional<std::pair<std::string_view, TextFormat>> split_table_suffix(std::string_view name) {
  constexpr auto kTableSuffixes = std::to_array<std::pair<std::string_view, TextFormat>>(
      {{".csv", TextFormat::kCsv}, {".tsv", TextFormat::kTsv}, {".jsonl", TextFormat::kJsonl}});
  for (const auto& [suffix, format] : kTableSuffixes) {
    if (name.ends_with(suffix)) return std::pair(name.substr(0, name.size() - suffix.size()), format);
  }
  return std::nullopt;
}

}  // namespace parquetfs::views
