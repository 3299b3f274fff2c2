#include "core/value/print/json_writer.h"
#include "core/value/variant/member_type.h"
#include "views/output/text/escape.h"
#include "views/output/text/printer.h"
#include "views/output/text/record_printer.h"

namespace parquetfs::views::format {
namespace {

/// Prints all the elements of its slots, each with a comma, and then copies each slot's stretch of that text.
class ListPrinter final : public CursorPrinter<ListPrinter> {
 public:
  ListPrinter(bool is_map, const Style& style)
      : CursorPrinter(style), opening_(is_map ? '{' : '['), closing_(is_map ? '}' : ']') {
    if (is_map) elements_.add_column({.dialect = Dialect::kJsonKey, .quotes_nulls = true}, ":");
    elements_.add_column({Dialect::kJson}, ",");
  }

  void bind(const Column& column, double density) override {
    CursorPrinter::bind(column, density);
    elements_.bind(column.children, density);
  }

  size_t widest(Slots slots) override {
    // Far more than is ever allocated on trust, and far from overflowing when added up.
    constexpr UInt128 kVast = UInt128{1} << 36;
    const uint32_t* offsets = &column().offsets[slots.first];
    uint32_t longest = 0;
    for (size_t i = 0; i < slots.count; ++i) longest = std::max(longest, offsets[i + 1] - offsets[i]);
    const size_t element = longest == 0 ? 0 : elements_.widest(elements_of(slots));
    return framed(2 + static_cast<size_t>(std::min(UInt128{longest} * element, kVast)));
  }

  uint64_t measure(Slots slots) override {
    const Run run = run_of(slots);
    const uint32_t* offsets = &column().offsets[slots.first];
    uint64_t hidden = 0;
    for (size_t i = 0; run.valid != nullptr && i < slots.count; ++i) {
      if (offsets[i + 1] != offsets[i] && run.is_null(i)) hidden += measure_elements({slots.first + i, 1});
    }
    const uint64_t brackets = measure_each(run, [&](size_t i) { return offsets[i + 1] == offsets[i] ? 2U : 1U; });
    return brackets + measure_elements(slots) - hidden;
  }

  template <typename Cursor>
  void print(Slots slots, Cursor cursor) {
    const Slots elements = elements_of(slots);
    elements_.print_all(elements, text_, text_offsets_);
    print_each(run_of(slots), cursor,
               [text = text_.data(), text_offsets = text_offsets_.data(), offsets = &column().offsets[slots.first],
                first = elements.first, opening = opening_, closing = closing_](char* out, size_t i) {
                 const size_t start = text_offsets[offsets[i] - first];
                 const size_t size = text_offsets[offsets[i + 1] - first] - start;
                 *out = opening;
                 copy_padded(out + 1, text + start, size);
                 // The bracket takes the place of the last comma, if there is one.
                 out += std::max<size_t>(size, 1);
                 *out = closing;
                 return out + 1;
               });
  }

 private:
  Slots elements_of(Slots slots) const {
    const size_t first = column().offsets[slots.first];
    return {first, column().offsets[slots.end()] - first};
  }

  uint64_t measure_elements(Slots slots) {
    const Slots elements = elements_of(slots);
    return elements.count == 0 ? 0 : elements_.measure(elements);
  }

  char opening_;
  char closing_;
  RecordPrinter elements_;
  Buffer text_;
  Array<size_t> text_offsets_;
};

class StructPrinter final : public ValuePrinter {
 public:
  StructPrinter(const Type& type, const Style& style) : ValuePrinter(style) {
    std::vector<std::string> names;
    names.reserve(type.children.size());
    for (const Field& field : type.children) names.push_back(field.name);
    fields_.add_json_object(names, style.ending.view());
  }

  void bind(const Column& column, double density) override {
    ValuePrinter::bind(column, density);
    fields_.bind(column.children, density);
  }

  size_t breadth() const override { return fields_.breadth(); }
  size_t widest(Slots slots) override { return std::max(fields_.widest(slots), framed(0)); }

  uint64_t measure(Slots slots) override {
    const Run run = run_of(slots);
    if (run.valid == nullptr) return fields_.measure(slots);
    uint64_t total = 0;
    for (size_t i = 0; i < run.count;) {
      const auto present = static_cast<size_t>(std::find(run.valid + i, run.valid + run.count, 0) - (run.valid + i));
      total += present == 0 ? framed(0) : fields_.measure(slots.after(i, present));
      i += std::max<size_t>(present, 1);
    }
    return total;
  }

  /// Printing every slot's fields and writing over the nulls is faster than stepping around them.
  void print_apart(Slots slots, char** lines) override {
    const Run run = run_of(slots);
    if (run.valid == nullptr) return fields_.print_apart(slots, lines);
    char* starts[kMostSlots];
    std::copy_n(lines, run.count, starts);
    if (std::memchr(run.valid, 1, run.count) != nullptr) fields_.print_apart(slots, lines);
    for (size_t i = 0; i < run.count; ++i) {
      if (run.is_null(i)) lines[i] = run.ending.print(run.null.print(starts[i]));
    }
  }

  void append(Slots slots, size_t width, Buffer& out, size_t* ends) override {
    fields_.append_lines(slots.count, width, out, ends, [&](char** lines) { print_apart(slots, lines); });
  }

 private:
  RecordPrinter fields_;
};

}  // namespace

std::unique_ptr<ValuePrinter> list_printer(const Type& list_or_map, const Style& style) {
  return std::make_unique<ListPrinter>(list_or_map.kind == Kind::kMap, style);
}

std::unique_ptr<ValuePrinter> struct_printer(const Type& type, const Style& style) {
  return std::make_unique<StructPrinter>(type, style);
}

namespace {

/// Only printing tells a variant's size, so a whole column is printed when it is bound, and the text is kept.
class VariantPrinter final : public CursorPrinter<VariantPrinter> {
 public:
  VariantPrinter(const Type& type, const Style& style)
      : CursorPrinter(style), dialect_(is_member_type(type) ? style.dialect : Dialect::kJson) {}

  void bind(const Column& column, double density) override {
    // A few bytes of a dictionary can stand for any amount of text. What lies past this is printed again when wanted.
    constexpr size_t kMostKeptText = size_t{8} << 20;
    CursorPrinter::bind(column, density);
    kept_.clear();
    offsets_.assign(1, 0);
    for (size_t slot = 0; slot < column.size; ++slot) {
      const std::string_view text = column.is_null(slot) ? "" : print_anew(slot);
      offsets_.push_back(offsets_[slot] + text.size());
      if (offsets_[slot + 1] <= kMostKeptText) kept_.append(text);
    }
  }

  size_t widest(Slots slots) override {
    size_t longest = 0;
    for (size_t slot = slots.first; slot < slots.end(); ++slot) longest = std::max(longest, size_of(slot));
    return framed(longest);
  }

  uint64_t measure(Slots slots) override {
    return measure_each(run_of(slots), [&](size_t i) { return size_of(slots.first + i); });
  }

  template <typename Cursor>
  void print(Slots slots, Cursor cursor) {
    print_each(run_of(slots), cursor,
               [&](char* out, size_t i) { return std::ranges::copy(text_of(slots.first + i), out).out; });
  }

 private:
  size_t size_of(size_t slot) const { return offsets_[slot + 1] - offsets_[slot]; }

  std::string_view text_of(size_t slot) {
    return offsets_[slot + 1] <= kept_.size() ? view_of(kept_).substr(offsets_[slot], size_of(slot)) : print_anew(slot);
  }

  std::string_view print_anew(size_t slot) {
    const std::vector<Column>& parts = column().children;
    const auto metadata = parts[0].at<std::string_view>(slot);
    const VariantValue value(parts[1].at<std::string_view>(slot));
    if (dialect_ != Dialect::kPlain && dialect_ != Dialect::kTsv) return variant_json(metadata, value, latest_);
    const std::string_view text = bare_variant_text(metadata, value, latest_);
    const bool needs_escapes = dialect_ == Dialect::kTsv && value.type() == VariantType::kString &&
                               std::ranges::any_of(text, [](uint8_t byte) { return is_special(Special::kTsv, byte); });
    return needs_escapes ? latest_ = escaped(Escaping::kTsv, text) : text;
  }

  Dialect dialect_;
  Array<size_t> offsets_;  ///< Where each slot's text would start, were it all kept.
  Buffer kept_;
  std::string latest_;
};

}  // namespace

std::unique_ptr<ValuePrinter> variant_printer(const Type& type, const Style& style) {
  return std::make_unique<VariantPrinter>(type, style);
}

}  // namespace parquetfs::views::format
