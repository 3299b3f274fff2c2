#include "views/output/text/printer.h"

#include "core/base/error.h"

namespace parquetfs::views::format {

static_assert(kJunk <= kPadding, "the last value's junk lands in the padding of its buffer");

size_t Printer::append_some(Slots slots, Buffer& out, size_t* ends) {
  const size_t most_bytes = bytes_at_once(breadth());
  slots.count = std::min(slots.count, kMostSlots);
  size_t width = widest(slots);
  while (slots.count > 1 && slots.count * width > most_bytes) {
    slots.count = std::max({most_bytes / width, slots.count / 8, size_t{1}});
    if (slots.count * width > most_bytes) width = widest(slots);
  }
  // The estimate for one huge value can be far more than memory holds.
  if (width > most_bytes) width = measure(slots);
  append(slots, width, out, ends);
  return slots.count;
}

void Printer::print_all(Slots slots, Buffer& out, Array<size_t>& offsets) {
  out.resize(0);
  offsets.resize(slots.count + 1);
  offsets[0] = 0;
  for (size_t done = 0; done < slots.count;) done += append_some(slots.after(done), out, &offsets[done + 1]);
}

namespace {

bool worth_printing_dictionary(const Column& column, double density) {
  constexpr double kLeastUsesOfAnEntry = 3;
  // A few rows, such as a table's head, should not wait for a large dictionary.
  constexpr size_t kMostEntriesForARow = 256;
  const size_t entries = column.dictionary->entries.size;
  const double uses =
      std::max(static_cast<double>(column.dictionary->uses) * density, static_cast<double>(column.size));
  return uses >= kLeastUsesOfAnEntry * static_cast<double>(entries) && entries <= column.size * kMostEntriesForARow;
}

/// Hands each slot to the printer of the member that has its value.
class UnionPrinter final : public ValuePrinter {
 public:
  UnionPrinter(const Type& type, const Style& style) : ValuePrinter(style) {
    for (const Field& member : type.children) members_.push_back(value_printer(member.type, style));
  }

  void bind(const Column& column, double density) override {
    ValuePrinter::bind(column, density);
    for (size_t i = 0; i < members_.size(); ++i) members_[i]->bind(column.children[i], density);
  }
  size_t widest(Slots slots) override {
    size_t width = 0;
    for (const auto& member : members_) width = std::max(width, member->widest(slots));
    return width;
  }
  uint64_t measure(Slots slots) override {
    uint64_t total = 0;
    for (size_t slot = slots.first; slot < slots.end(); ++slot) total += member_of(slot).measure({slot, 1});
    return total;
  }
  void print_apart(Slots slots, char** lines) override {
    for (size_t slot = slots.first; slot < slots.end(); ++slot) member_of(slot).print_apart({slot, 1}, lines++);
  }
  void append(Slots slots, size_t width, Buffer& out, size_t* ends) override {
    for (size_t slot = slots.first; slot < slots.end(); ++slot) member_of(slot).append({slot, 1}, width, out, ends++);
  }

 private:
  Printer& member_of(size_t slot) const {
    size_t member = members_.size() - 1;
    while (member > 0 && column().children[member].is_null(slot)) --member;
    return *members_[member];
  }

  std::vector<std::unique_ptr<ValuePrinter>> members_;
};

/// Whether the dialect must quote or escape the type's text.
bool needs_stringifying(const Type& type, Dialect dialect) {
  const bool is_free_text = type.kind == Kind::kBinary || type.kind == Kind::kGeometry;
  switch (dialect) {
    case Dialect::kCsv:
    case Dialect::kExcel: return is_free_text || type.is_nested();
    case Dialect::kJson: return is_free_text;
    case Dialect::kJsonKey: return type.kind != Kind::kString;
    default: return false;
  }
}

}  // namespace

std::unique_ptr<ValuePrinter> value_printer(const Type& type, const Style& style) {
  if (style.null_text != nullptr) return null_text_printer(style);
  if (type.is_union()) return std::make_unique<UnionPrinter>(type, style);
  if (needs_stringifying(type, style.dialect)) return stringifying_printer(type, style);
  switch (type.kind) {
    case Kind::kString: {
      const bool bare = style.dialect == Dialect::kPlain || (type.numeral && style.dialect != Dialect::kJsonKey);
      return bare ? scalar_printer(type, style) : string_printer(style);
    }
    case Kind::kList:
    case Kind::kMap: return list_printer(type, style);
    case Kind::kStruct: return struct_printer(type, style);
    case Kind::kVariant: return variant_printer(type, style);
    case Kind::kUnreadable: unsupported("values of the type {} cannot be printed", type_name(type));
    default: return scalar_printer(type, style);
  }
}

void ColumnPrinter::bind(const Column& column, double density) {
  if (!by_value_ || type_ != *column.type) {
    by_value_ = value_printer(*column.type, style_);
    type_ = *column.type;
  }
  const bool by_index = column.dictionary && style_.null_text == nullptr && worth_printing_dictionary(column, density);
  if (by_index && !by_index_) by_index_ = dictionary_printer(style_);
  chosen_ = by_index ? by_index_.get() : by_value_.get();
  chosen_->bind(column, density);
}

}  // namespace parquetfs::views::format
