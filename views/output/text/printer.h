#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "core/value/column.h"
#include "views/output/text/cursor.h"

namespace parquetfs::views::format {

// Text is made a column at a time, so that the type is looked at once for many values. To interleave columns, each row
// gets a roomy line of scratch memory; every column adds its values to the lines, which are then copied together.

enum class Dialect : uint8_t {
  kPlain,  ///< Nothing is quoted or escaped.
  kCsv,
  kExcel,
  kTsv,
  kJson,
  kJsonKey,  ///< Every value is a JSON string.
};
inline constexpr size_t kDialects = 6;

struct Style {
  Dialect dialect = Dialect::kPlain;
  Snippet ending;             ///< The punctuation that follows each value.
  bool quotes_nulls = false;  ///< A null is `""`.
  /// If set, a null is this text instead, and CSV quotes a value that has the same. It outlives the printer.
  const std::string* null_text = nullptr;

  Snippet null() const { return Snippet(quotes_nulls ? "\"\"" : dialect == Dialect::kJson ? "null" : ""); }
};

/// The most values that are printed at once.
inline constexpr size_t kMostSlots = 256;

/// The room in which rows of so many scalars are printed. Turning to a column costs as much as several values, so it
/// has room for about ten rows however wide they are.
inline size_t bytes_at_once(size_t breadth) { return std::max(size_t{1} << 20, breadth * 256); }

struct Slots {
  size_t first;
  size_t count;

  size_t end() const { return first + count; }
  /// All but the first `skipped`, up to `most` of them.
  Slots after(size_t skipped, size_t most = SIZE_MAX) const {
    return {first + skipped, std::min(count - skipped, most)};
  }
};

/// Prints values, each with its ending. No method takes an empty range of slots.
class Printer {
 public:
  virtual ~Printer() = default;

  /// A size that no value's text exceeds.
  virtual size_t widest(Slots slots) = 0;
  /// The exact size of all the values' text.
  virtual uint64_t measure(Slots slots) = 0;
  /// Adds one value to each of up to kMostSlots lines, which have room for the widest and kJunk, and moves their ends.
  virtual void print_apart(Slots slots, char** lines) = 0;
  /// Appends up to kMostSlots values, none longer than `width`, and notes out.size() after each in `ends`.
  virtual void append(Slots slots, size_t width, Buffer& out, size_t* ends) = 0;

  /// How many scalars a value has side by side. Valid once it is bound.
  virtual size_t breadth() const { return 1; }

  /// Appends the first values, at least one and as many as go in a bounded amount of memory, and returns their number.
  size_t append_some(Slots slots, Buffer& out, size_t* ends);
  /// Makes value i of any number the bytes of `out` from offsets[i] to offsets[i + 1].
  void print_all(Slots slots, Buffer& out, Array<size_t>& offsets);
};

/// A printer for columns of one type.
class ValuePrinter : public Printer {
 public:
  explicit ValuePrinter(const Style& style) : null_(style.null()), ending_(style.ending) {}

  /// Makes slots refer to `column`. `density` is the batch's.
  virtual void bind(const Column& column, double /*density*/) { column_ = &column; }

 protected:
  const Column& column() const { return *column_; }
  Run run_of(Slots slots) const {
    return {slots.count, column_->valid.empty() ? nullptr : column_->valid.data() + slots.first, null_, ending_};
  }
  /// What widest() is, when no value that is not null is longer than `text`.
  size_t framed(size_t text) const { return std::max(text, null_.size) + ending_.size; }

  /// Calls `use(part, values)` for each kMostSlots of the slots, with their scalars out of the dictionary, if any.
  template <typename T, typename Use>
  void with_values(Slots slots, Use use) const {
    alignas(T) std::byte storage[kMostSlots * sizeof(T)];
    for (size_t done = 0; done < slots.count; done += kMostSlots) {
      const Slots part = slots.after(done, kMostSlots);
      use(part, column_->dictionary ? look_up(part, reinterpret_cast<T*>(storage)) : column_->data<T>() + part.first);
    }
  }

 private:
  template <typename T>
  const T* look_up(Slots slots, T* values) const {
    const T* entries = column_->dictionary->entries.data<T>();
    const uint32_t* indices = column_->indices.data() + slots.first;
    for (size_t i = 0; i < slots.count; ++i) values[i] = entries[indices[i]];
    return values;
  }

  const Column* column_ = nullptr;
  Snippet null_;
  Snippet ending_;
};

/// Prints a run's nulls, and has `print(run, values, cursor)` print the rest as a run of their own. So no work is done
/// for a null's value, and no branch has to guess where the nulls are.
template <typename T, typename Print>
void print_nulls_and_rest(const Run run, const T* values, Apart cursor, Print print) {
  if (run.valid == nullptr) return print(run, values, cursor);
  static_assert(kMostSlots <= UINT8_MAX + 1);
  uint8_t slots[kMostSlots];
  size_t present = 0;
  const size_t null_size = run.null.size + run.ending.size;
  for (size_t i = 0; i < run.count; ++i) {
    const size_t is_valid = run.valid[i];
    char* line = cursor.lines[i];
    run.ending.print(run.null.print(line));
    cursor.lines[i] = line + (null_size & (is_valid - 1));
    slots[present] = static_cast<uint8_t>(i);
    present += is_valid;
  }
  if (present == 0) return;
  alignas(T) std::byte storage[kMostSlots * sizeof(T)];
  T* kept = reinterpret_cast<T*>(storage);
  char* lines[kMostSlots];
  for (size_t i = 0; i < present; ++i) {
    kept[i] = values[slots[i]];
    lines[i] = cursor.lines[slots[i]];
  }
  print(Run{present, nullptr, run.null, run.ending}, kept, Apart{lines});
  for (size_t i = 0; i < present; ++i) cursor.lines[slots[i]] = lines[i];
}

/// Values that follow each other must be printed in order.
template <typename T, typename Print>
void print_nulls_and_rest(const Run& run, const T* values, Joined cursor, Print print) {
  print(run, values, cursor);
}

/// Gives both ways of printing to a class that has `print(Slots, Cursor)` for any cursor.
template <typename Derived>
class CursorPrinter : public ValuePrinter {
 public:
  using ValuePrinter::ValuePrinter;

  void print_apart(Slots slots, char** lines) final { static_cast<Derived*>(this)->print(slots, Apart{lines}); }

  void append(Slots slots, size_t width, Buffer& out, size_t* ends) final {
    out.reserve(out.size() + slots.count * width);
    static_cast<Derived*>(this)->print(slots, Joined{out.data(), out.end(), ends});
    out.resize(ends[slots.count - 1]);
  }
};

/// The printers for one column of a view, or one child of a nested column.
class ColumnPrinter {
 public:
  explicit ColumnPrinter(const Style& style) : style_(style) {}

  /// Chooses the printer that suits `column` best. The text is the same whichever it is.
  void bind(const Column& column, double density);

  Printer& operator*() const { return *chosen_; }
  Printer* operator->() const { return chosen_; }

 private:
  Style style_;
  Type type_;
  std::unique_ptr<ValuePrinter> by_value_;
  std::unique_ptr<ValuePrinter> by_index_;
  ValuePrinter* chosen_ = nullptr;
};

/// Prints each value anew, also when the column has a dictionary.
std::unique_ptr<ValuePrinter> value_printer(const Type& type, const Style& style);

// Its parts, each in the file of its name.

/// Any scalar but a string that needs escaping. Binary comes out plain, whatever the dialect.
std::unique_ptr<ValuePrinter> scalar_printer(const Type& type, const Style& style);
std::unique_ptr<ValuePrinter> string_printer(const Style& style);
/// Prints the plain text of values as if it were a string.
std::unique_ptr<ValuePrinter> stringifying_printer(const Type& type, const Style& style);
/// These three print JSON, whatever the dialect, except that a member's string is bare in kPlain and kTsv.
std::unique_ptr<ValuePrinter> list_printer(const Type& list_or_map, const Style& style);
std::unique_ptr<ValuePrinter> struct_printer(const Type& type, const Style& style);
std::unique_ptr<ValuePrinter> variant_printer(const Type& type, const Style& style);
/// Any type, in a style that has a text for nulls.
std::unique_ptr<ValuePrinter> null_text_printer(const Style& style);
/// Prints a dictionary's entries once, for all threads, and copies their text.
std::unique_ptr<ValuePrinter> dictionary_printer(const Style& style);

}  // namespace parquetfs::views::format
