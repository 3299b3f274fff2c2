#include "views/output/text/cells.h"

namespace parquetfs::views::format {
namespace {

bool has_number_at(const Column& column, size_t slot) {
  if (!column.type->is_union()) return holds_numbers(*column.type);
  return std::ranges::any_of(
      column.children, [&](const Column& member) { return !member.is_null(slot) && holds_numbers(*member.type); });
}

}  // namespace

bool holds_numbers(const Type& type) {
  return type.kind == Kind::kInt || type.kind == Kind::kFloat || type.kind == Kind::kDecimal || type.numeral;
}

bool CellReader::next() {
  if (next_slot_ == printed_.end() && !print_more()) return false;
  const size_t slot = next_slot_++;
  for (size_t i = 0; i < row_.size(); ++i) {
    const size_t* offsets = &columns_[i].offsets[slot - printed_.first];
    row_[i] = {.text = {columns_[i].text.data() + offsets[0], offsets[1] - offsets[0]},
               .is_null = batch_->columns[i].is_null(slot),
               .is_number = has_number_at(batch_->columns[i], slot)};
  }
  return true;
}

bool CellReader::print_more() {
  if (batch_ == nullptr || next_slot_ == batch_->rows) {
    batch_ = batches_->next();
    if (batch_ == nullptr) return false;
    next_slot_ = 0;
    columns_.resize(batch_->columns.size());
    row_.resize(columns_.size());
    for (size_t i = 0; i < columns_.size(); ++i) columns_[i].printer.bind(batch_->columns[i], batch_->density);
  }
  printed_ = {next_slot_, std::min(batch_->rows - next_slot_, kMostSlots)};
  size_t widest = 1;
  for (const PrintedColumn& column : columns_) widest += column.printer->widest(printed_);
  printed_.count = std::clamp<size_t>(bytes_at_once(columns_.size()) / widest, 1, printed_.count);
  for (PrintedColumn& column : columns_) column.printer->print_all(printed_, column.text, column.offsets);
  return true;
}

}  // namespace parquetfs::views::format
