#include <algorithm>
#include <array>

#include "views/output/cell_view.h"
#include "views/output/formats.h"
#include "views/output/table_layout.h"
#include "views/output/text/terminal.h"

namespace parquetfs::views {
namespace {

using format::CellText;
using format::TerminalText;

constexpr size_t kRowsForWidths = 1'000;

TerminalText shown_cell(const CellText& cell, size_t cut_at) {
  return TerminalText(cell.is_null ? "∅" : cell.text, cell.is_number ? SIZE_MAX : cut_at);
}

/// A cell that is wider than any above it in its segment. Numbers are held against numbers alone.
struct Widening {
  uint32_t row;
  uint32_t lane;
  uint32_t cells;
  bool is_number;
};

/// Of the first rows of a segment, only some of which may turn out to count.
struct FirstWidths {
  uint32_t rows = 0;
  Array<Widening> widenings;
};

std::shared_ptr<const FirstWidths> measure_first_rows(format::CellReader cells, size_t count) {
  auto first = std::make_shared<FirstWidths>();
  std::vector<std::array<uint32_t, 2>> widest;
  for (; first->rows < count && cells.next(); ++first->rows) {
    widest.resize(cells.row().size());
    for (uint32_t lane = 0; lane < widest.size(); ++lane) {
      const CellText& cell = cells.row()[lane];
      const auto width = static_cast<uint32_t>(shown_cell(cell, TableLayout::kWidestText).cells());
      uint32_t& so_far = widest[lane][cell.is_number ? 1 : 0];
      if (width > so_far) first->widenings.push_back({first->rows, lane, so_far = width, cell.is_number});
    }
  }
  return first;
}

}  // namespace

TableLayout::TableLayout(std::span<const Field> fields) {
  for (const Field& field : fields) {
    Lane lane{field.name, field.type.is_union() ? "any" : type_name(field.type), format::holds_numbers(field.type)};
    lane.width = std::max(TerminalText(lane.name, kWidestText).cells(), TerminalText(lane.type, kWidestText).cells());
    lanes.push_back(std::move(lane));
  }
}

std::vector<bool> TableLayout::widen_for(const IoContext& io, const exec::Rows& rows, size_t count) {
  std::vector<bool> is_empty;
  size_t rows_left = count;
  const auto widen = [&](const FirstWidths& first) {
    is_empty.push_back(first.rows == 0);
    const size_t taken = std::min<size_t>(first.rows, rows_left);
    for (const Widening& cell : first.widenings) {
      if (cell.row >= taken) break;
      Lane& lane = lanes[cell.lane];
      lane.width = std::max<size_t>(lane.width, cell.cells);
      if (cell.is_number) lane.widest_number = std::max<size_t>(lane.widest_number, cell.cells);
    }
    rows_left -= taken;
    return rows_left > 0;
  };
  // Under a filter that few rows pass, this is most of the scan.
  run_ordered(io.pool(), rows.segment_count(), io.pool().width() + 1, [&](size_t segment) -> Delivery {
    io.check_stop();
    return [&, first = measure_first_rows(format::CellReader(rows.open(segment, io)), count)] { return widen(*first); };
  });
  return is_empty;
}

std::string TableLayout::header() const {
  size_t widest = 0;
  for (const Lane& lane : lanes) widest = std::max(widest, lane.width);
  const std::string dashes(widest, '-');
  std::vector<CellText> names, types, rule;
  for (const Lane& lane : lanes) {
    names.push_back({lane.name});
    types.push_back({lane.type});
    rule.push_back({.text = std::string_view(dashes).substr(0, lane.width), .is_number = true});
  }
  Buffer out;
  for (const auto* line : {&names, &types, &rule}) append_line(*line, out);
  return std::string(view_of(out));
}

void TableLayout::append_line(std::span<const CellText> row, Buffer& out) const {
  size_t lane_start = 0;
  size_t earliest = 0;  // Where the next cell may start.
  size_t written = 0;
  for (size_t i = 0; i < lanes.size(); ++i) {
    const Lane& lane = lanes[i];
    const TerminalText cell = shown_cell(row[i], lane.cut_at);
    const bool is_right_aligned = lane.is_right_aligned || row[i].is_number;
    const size_t indent = is_right_aligned ? lane.width - std::min(lane.width, cell.cells()) : 0;
    const size_t start = std::max(lane_start + indent, earliest);
    // Spaces wait for text to follow them, so that no line ends in padding.
    if (!cell.view().empty()) {
      std::fill_n(out.extend(start - written), start - written, ' ');
      out.append(cell.view());
      written = start + cell.cells();
    }
    earliest = start + cell.cells() + kGap;
    lane_start += lane.width + kGap;
  }
  out.push_back('\n');
}

std::shared_ptr<const Producer> table_view(const IoContext& io, FormatInput input) {
  TableLayout layout(input.rows->fields());
  std::vector<bool> is_empty = layout.widen_for(io, *input.rows, kRowsForWidths);
  std::string header = layout.header();
  const auto append_line = [layout = std::move(layout)](std::span<const CellText> row, Buffer& out) {
    layout.append_line(row, out);
  };
  return cell_view(std::move(input.rows), std::move(header), append_line, std::move(is_empty));
}

}  // namespace parquetfs::views
