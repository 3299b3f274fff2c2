#include "core/base/vector_support.h"
#include "views/output/text/escape.h"
#include "views/output/text/printer.h"

namespace parquetfs::views::format {
namespace {

Escaping escaping_of(Dialect dialect) {
  switch (dialect) {
    case Dialect::kCsv: return Escaping::kCsv;
    case Dialect::kExcel: return Escaping::kExcel;
    case Dialect::kTsv: return Escaping::kTsv;
    default: return Escaping::kJson;
  }
}

EscapeKernels best_escape_kernels(Escaping escaping) {
  return vectors_supported() ? vector_escape_kernels(escaping) : scalar_escape_kernels(escaping);
}

class StringPrinter final : public CursorPrinter<StringPrinter> {
 public:
  explicit StringPrinter(const Style& style) : CursorPrinter(style), escaping_(escaping_of(style.dialect)) {}

  size_t widest(Slots slots) override {
    size_t longest = 0;
    with_values<std::string_view>(slots, [&](Slots part, const auto* texts) {
      size_t all_bits = 0;  // Under twice the longest, and faster to find.
#pragma GCC unroll 4
      for (size_t i = 0; i < part.count; ++i) all_bits |= texts[i].size();
      longest |= all_bits;
    });
    return framed(widest_escaped(escaping_, longest));
  }

  uint64_t measure(Slots slots) override {
    uint64_t total = 0;
    with_values<std::string_view>(
        slots, [&](Slots part, const auto* texts) { total += kernels_.measure(run_of(part), texts); });
    return total;
  }

  template <typename Cursor>
  void print(Slots slots, Cursor cursor) {
    with_values<std::string_view>(slots, [&](Slots part, const auto* texts) {
      print_nulls_and_rest(run_of(part), texts, cursor, [this](const auto&... run) { kernels_.print(run...); });
    });
  }

 private:
  Escaping escaping_;
  EscapeKernels kernels_ = best_escape_kernels(escaping_);
};

class StringifyingPrinter final : public CursorPrinter<StringifyingPrinter> {
 public:
  StringifyingPrinter(const Type& type, const Style& style)
      : CursorPrinter(style), escaping_(escaping_of(style.dialect)), plain_(value_printer(type, {Dialect::kPlain})) {}

  void bind(const Column& column, double density) override {
    CursorPrinter::bind(column, density);
    plain_->bind(column, density);
  }

  size_t breadth() const override { return plain_->breadth(); }
  size_t widest(Slots slots) override { return framed(widest_escaped(escaping_, plain_->widest(slots))); }

  uint64_t measure(Slots slots) override {
    uint64_t total = 0;
    offsets_.assign(kMostSlots + 1, 0);
    for (size_t done = 0; done < slots.count;) {
      text_.clear();
      const size_t count = plain_->append_some(slots.after(done), text_, &offsets_[1]);
      total += kernels_.measure(run_of(slots.after(done, count)), plain_texts(count));
      done += count;
    }
    return total;
  }

  template <typename Cursor>
  void print(Slots slots, Cursor cursor) {
    plain_->print_all(slots, text_, offsets_);
    kernels_.print(run_of(slots), plain_texts(slots.count), cursor);
  }

 private:
  const std::string_view* plain_texts(size_t count) {
    texts_.resize(count);
    for (size_t i = 0; i < count; ++i) texts_[i] = {text_.data() + offsets_[i], offsets_[i + 1] - offsets_[i]};
    return texts_.data();
  }

  Escaping escaping_;
  EscapeKernels kernels_ = best_escape_kernels(escaping_);
  std::unique_ptr<ValuePrinter> plain_;
  Buffer text_;
  Array<size_t> offsets_;
  Array<std::string_view> texts_;
};

}  // namespace

std::unique_ptr<ValuePrinter> string_printer(const Style& style) { return std::make_unique<StringPrinter>(style); }

std::unique_ptr<ValuePrinter> stringifying_printer(const Type& type, const Style& style) {
  return std::make_unique<StringifyingPrinter>(type, style);
}

}  // namespace parquetfs::views::format
