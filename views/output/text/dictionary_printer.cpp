#include "views/output/text/printer.h"

namespace parquetfs::views::format {
namespace {

/// Texts shorter than these are copied with one move, or two.
constexpr size_t kSmallMove = 16;
constexpr size_t kLargeMove = 32;

/// The text of each entry of a dictionary, and then of null. Short texts lie in cells of one size, each after its
/// length, so that a value costs one look into memory. That look is most of the cost, so cells are as small as can be.
struct EntryTexts {
  Buffer bytes;
  Array<size_t> offsets;  ///< Empty when the texts are in cells.
  size_t longest = 0;

  size_t size_of(size_t entry) const { return offsets[entry + 1] - offsets[entry]; }
  size_t cell_size() const { return 1 + longest; }

  template <size_t kMove>
  void move_into_cells() {
    const size_t count = offsets.size() - 1;
    const size_t step = cell_size();
    Buffer cells(count * step);
    const char* text = bytes.data();
    const size_t* starts = offsets.data();
    char* cell = cells.data();
    for (size_t entry = 0; entry < count; ++entry, cell += step) {
      const size_t start = starts[entry];
      *cell = static_cast<char>(starts[entry + 1] - start);
      std::memcpy(cell + 1, text + start, kMove);
    }
    bytes = std::move(cells);
    offsets = {};
  }
};

std::shared_ptr<const EntryTexts> print_entries(const Type& type, const Column& entries, const Style& style) {
  auto texts = std::make_shared<EntryTexts>();
  const auto printer = value_printer(type, style);
  printer->bind(entries, 1);
  texts->bytes.reserve(entries.size * kSmallMove);
  texts->offsets.reserve(entries.size + 2);
  printer->print_all({0, entries.size}, texts->bytes, texts->offsets);
  texts->bytes.append(style.null().view());
  texts->bytes.append(style.ending.view());
  texts->offsets.push_back(texts->bytes.size());

  size_t longest = 0;
  for (size_t entry = 0; entry <= entries.size; ++entry) longest = std::max(longest, texts->size_of(entry));
  texts->longest = longest;
  if (longest < kSmallMove) {
    texts->move_into_cells<kSmallMove>();
  } else if (longest < kLargeMove) {
    texts->move_into_cells<kLargeMove>();
  }
  return texts;
}

class DictionaryPrinter final : public CursorPrinter<DictionaryPrinter> {
 public:
  explicit DictionaryPrinter(const Style& style) : CursorPrinter(style), entry_style_(style) {
    if (style.ending.size != 1) entry_style_.ending = {};
  }

  void bind(const Column& column, double density) override {
    static char keys[kDialects][2][256];
    CursorPrinter::bind(column, density);
    const void* key = &keys[static_cast<size_t>(entry_style_.dialect)][entry_style_.quotes_nulls ? 1 : 0]
                           [static_cast<uint8_t>(entry_style_.ending.bytes[0])];
    texts_ = &column.dictionary->derived<EntryTexts>(
        key, [&] { return print_entries(*column.type, column.dictionary->entries, entry_style_); });
  }

  size_t widest(Slots slots) override {
    constexpr size_t kWorthALook = 256;
    if (texts_->longest < kWorthALook) return framed(texts_->longest);
    size_t longest = 0;
    for (size_t slot = slots.first; slot < slots.end(); ++slot) {
      longest = std::max(longest, texts_->size_of(column().indices[slot]));
    }
    return framed(longest);
  }

  uint64_t measure(Slots slots) override {
    const uint32_t* indices = &column().indices[slots.first];
    if (!texts_->offsets.empty())
      return measure_each(entry_run(slots), [&](size_t i) { return texts_->size_of(indices[i]); });
    const size_t cell = texts_->cell_size();
    const char* sizes = texts_->bytes.data();
    return measure_each(entry_run(slots), [&](size_t i) { return static_cast<size_t>(sizes[indices[i] * cell]); });
  }

  template <typename Cursor>
  void print(Slots slots, Cursor cursor) {
    if (texts_->longest < kSmallMove) return print_cells<kSmallMove>(slots, cursor);
    if (texts_->longest < kLargeMove) return print_cells<kLargeMove>(slots, cursor);
    print_each(entry_run(slots), cursor,
               [bytes = texts_->bytes.data(), offsets = texts_->offsets.data(),
                indices = &column().indices[slots.first]](char* out, size_t i) {
                 const size_t* entry = offsets + indices[i];
                 return copy_padded<64>(out, bytes + entry[0], entry[1] - entry[0]);
               });
  }

 private:
  /// Null is an entry like any other.
  Run entry_run(Slots slots) const {
    Run run = run_of(slots);
    run.valid = nullptr;
    if (entry_style_.ending.size != 0) run.ending = {};
    return run;
  }

  /// Lets the cells of the slots that come next arrive while other columns are printed.
  [[gnu::always_inline]] void prefetch_after(Slots slots, size_t cell) const {
    constexpr size_t kCachedBytes = size_t{64} * 1024;
    if (texts_->bytes.size() <= kCachedBytes) return;
    const size_t end = std::min(slots.end() + slots.count, column().size);
    for (size_t slot = slots.end(); slot < end; ++slot)
      __builtin_prefetch(&texts_->bytes[column().indices[slot] * cell], 0, 2);
  }

  template <size_t kMove, typename Cursor>
  void print_cells(Slots slots, Cursor cursor) {
    prefetch_after(slots, texts_->cell_size());
    const auto print_cell = [cells = texts_->bytes.data(), step = texts_->cell_size(),
                             indices = &column().indices[slots.first]](char* out, size_t i) {
      const char* cell = cells + size_t{indices[i]} * step;
      const auto size = static_cast<uint8_t>(*cell);
      std::memcpy(out, cell + 1, kMove);
      return out + size;
    };
    if (entry_style_.ending.size == 0) return print_each(entry_run(slots), cursor, print_cell);
#pragma GCC unroll 2
    for (size_t i = 0; i < slots.count; ++i) cursor.finish(i, print_cell(cursor.start(i), i));
  }

  Style entry_style_;  ///< An ending of one byte is part of each entry's text.
  const EntryTexts* texts_ = nullptr;
};

}  // namespace

std::unique_ptr<ValuePrinter> dictionary_printer(const Style& style) {
  return std::make_unique<DictionaryPrinter>(style);
}

}  // namespace parquetfs::views::format
