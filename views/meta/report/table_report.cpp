#include "views/meta/report/table_report.h"

#include <cmath>

#include "core/value/print/print.h"

namespace parquetfs::views {
namespace {

enum MixedMember : size_t { kTextMember, kLiteralMember, kBinaryMember };

/// JSON puts no quotes around a literal, and TSV does not double the backslashes of binary.
MixedMember member_for(const Type& type, const Value& scalar) {
  switch (type.kind) {
    case Kind::kBool:
    case Kind::kInt:
    case Kind::kDecimal: return kLiteralMember;
    case Kind::kFloat: return std::isfinite(std::get<double>(scalar)) ? kLiteralMember : kTextMember;
    case Kind::kBinary: return kBinaryMember;
    default: return type.numeral ? kLiteralMember : kTextMember;
  }
}

void append_cell(Column& column, const Cell& cell) {
  if (!column.type->is_union()) return append_value(column, cell.value);
  for (size_t i = 0; i < column.children.size(); ++i)
    append_value(column.children[i], i == cell.member ? cell.value : Value());
  column.valid.push_back(is_null(cell.value) ? 0 : 1);
  ++column.size;
}

}  // namespace

const Type kMixed{.kind = Kind::kStruct,
                  .children = {{"text", kString},
                               {"literal", {.kind = Kind::kString, .numeral = true}},
                               {"binary", Type::of(Kind::kBinary)}},
                  .note = "union"};

Cell::Cell(const Type& type, const Value& scalar) {
  if (is_null(scalar)) return;
  member = member_for(type, scalar);
  value = member == kBinaryMember ? scalar : Value(value_text(type, scalar));
}

exec::RowsPtr table_report(const std::vector<Field>& fields, size_t segments,
                           std::function<void(const IoContext& io, size_t segment, const AddRow& add)> make) {
  auto fill = [make = std::move(make)](const IoContext& io, size_t segment, Batch& out) {
    make(io, segment, [&](const std::vector<Cell>& cells) {
      for (size_t i = 0; i < out.columns.size(); ++i) append_cell(out.columns[i], cells.at(i));
    });
  };
  return exec::generate(fields, segments, std::move(fill));
}

}  // namespace parquetfs::views
