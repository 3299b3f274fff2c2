#include "core/base/vector_support.h"
#include "views/output/text/digit_counts.h"
#include "views/output/text/printer.h"
#include "views/output/text/spelling.h"

namespace parquetfs::views::format {
namespace {

template <typename Spelling>
concept Preparable = requires(const Spelling spelling, DigitWords words) { spelling.prepare(nullptr, 0, words); };

template <typename T>
std::span<const T> without_nulls(const Run& run, const T* values, T* storage) {
  if (run.valid == nullptr) return {values, run.count};
  size_t kept = 0;
  for (size_t i = 0; i < run.count; ++i) {
    storage[kept] = values[i];
    kept += run.valid[i];
  }
  return {storage, kept};
}

/// Makes JSON strings of text that needs no escaping.
template <typename Spelling>
struct MaybeQuoted {
  using Scalar = typename Spelling::Scalar;
  static constexpr size_t kWidest = Spelling::kWidest + 2;

  Spelling bare;
  size_t quotes;  ///< On each side: 0 or 1.

  size_t size(Scalar value) const { return spelled_size(bare, value) + 2 * quotes; }

  bool prepare(const Scalar* values, size_t count, DigitWords& words) const
    requires Preparable<Spelling>
  {
    return bare.prepare(values, count, words);
  }

  template <typename... Source>
  char* print(char* out, const Source&... source) const {
    *out = '"';
    out = bare.print(out + quotes, source...);
    *out = '"';
    return out + quotes;
  }
};

template <typename Spelling>
class ScalarPrinter final : public CursorPrinter<ScalarPrinter<Spelling>> {
  using Scalar = typename Spelling::Scalar;

 public:
  ScalarPrinter(Spelling spelling, const Style& style) : CursorPrinter<ScalarPrinter>(style), spelling_(spelling) {}

  size_t widest([[maybe_unused]] Slots slots) override {
    if constexpr (requires { Spelling::kWidest; }) {
      return this->framed(Spelling::kWidest);
    } else {
      size_t longest = 0;
      for (size_t slot = slots.first; slot < slots.end(); ++slot) {
        longest = std::max(longest, spelling_.widest(this->column().template at<Scalar>(slot)));
      }
      return this->framed(longest);
    }
  }

  uint64_t measure(Slots slots) override {
    uint64_t total = 0;
    this->template with_values<Scalar>(
        slots, [&](Slots part, const Scalar* values) { total += measure_values(part, values); });
    return total;
  }

  template <typename Cursor>
  void print(Slots slots, Cursor cursor) {
    this->template with_values<Scalar>(slots, [&](Slots part, const Scalar* values) {
      print_nulls_and_rest(this->run_of(part), values, cursor,
                           [this](const auto&... run) { this->print_values(run...); });
    });
  }

 private:
  template <typename Cursor>
  [[gnu::noinline, gnu::flatten]] void print_values(const Run& run, const Scalar* values, Cursor cursor) const {
    const Spelling spelling = spelling_;
    if constexpr (Preparable<Spelling>) {
      if (DigitWords words; vectors_supported() && spelling.prepare(values, run.count, words)) {
        if constexpr (requires(char* out) { Spelling::print_plain(out, words, 0); }) {
          if (words.are_plain && run.valid == nullptr) {
            return print_each_present(run.count, run.ending, cursor,
                                      [&](char* out, size_t i) { return Spelling::print_plain(out, words, i); });
          }
        }
        return print_each(run, cursor, [&](char* out, size_t i) {
          return words.shape[i].head_size != 0 ? spelling.print(out, words, i) : spelling.print(out, values[i]);
        });
      }
    }
    print_each(run, cursor, [&](char* out, size_t i) { return spelling.print(out, values[i]); });
  }

  uint64_t measure_values(Slots slots, const Scalar* values) const {
    const Run run = this->run_of(slots);
    if constexpr (requires { total_size(spelling_, std::span(values, run.count)); }) {
      if (Scalar storage[kMostSlots]; vectors_supported()) {
        const std::span<const Scalar> present = without_nulls(run, values, storage);
        return total_size(spelling_, present) + (run.count - present.size()) * run.null.size +
               run.count * run.ending.size;
      }
    }
    return measure_each(run, [&](size_t i) { return spelled_size(spelling_, values[i]); });
  }

  Spelling spelling_;
};

template <typename Spelling>
std::unique_ptr<ValuePrinter> bare_printer(Spelling spelling, const Style& style) {
  return std::make_unique<ScalarPrinter<Spelling>>(spelling, style);
}

template <typename Spelling>
std::unique_ptr<ValuePrinter> quoted_printer(Spelling spelling, const Style& style) {
  return bare_printer(MaybeQuoted<Spelling>{spelling, style.dialect == Dialect::kJson ? 1U : 0U}, style);
}

std::unique_ptr<ValuePrinter> decimal_printer(const Type& type, const Style& style) {
  const auto scale = static_cast<unsigned>(type.scale);
  switch (type.storage()) {
    case Storage::kInt64:
      return scale == 0 ? bare_printer(IntSpelling(), style) : bare_printer(DecimalSpelling<int64_t>{scale}, style);
    case Storage::kInt128:
      return scale == 0 ? bare_printer(WholeDecimalSpelling(), style)
                        : bare_printer(DecimalSpelling<Int128>{scale}, style);
    default: return bare_printer(LongDecimalSpelling{type.scale}, style);
  }
}

template <unsigned kScale>
std::unique_ptr<ValuePrinter> clock_printer(const Type& type, const Style& style) {
  if (type.kind == Kind::kTime) return quoted_printer(TimeSpelling<kScale>(), style);
  return type.wide ? quoted_printer(TimestampSpelling<kScale, Int128>{type.utc}, style)
                   : quoted_printer(TimestampSpelling<kScale, int64_t>{type.utc}, style);
}

}  // namespace

std::unique_ptr<ValuePrinter> scalar_printer(const Type& type, const Style& style) {
  switch (type.kind) {
    case Kind::kBool: return bare_printer(BoolSpelling(), style);
    case Kind::kFloat: return bare_printer(FloatSpelling{type.bits, style.dialect == Dialect::kJson}, style);
    case Kind::kDecimal: return decimal_printer(type, style);
    case Kind::kDate: return quoted_printer(DateSpelling(), style);
    case Kind::kTime:
    case Kind::kTimestamp:
      return (type.scale == 3 ? clock_printer<3> : type.scale == 6 ? clock_printer<6> : clock_printer<9>)(type, style);
    case Kind::kString: return bare_printer(VerbatimSpelling(), style);
    case Kind::kBinary: return bare_printer(BinarySpelling(), style);
    case Kind::kGeometry: return bare_printer(WktSpelling(), style);
    case Kind::kUuid: return quoted_printer(FixedBytesSpelling{print_uuid}, style);
    case Kind::kInterval: return quoted_printer(FixedBytesSpelling{print_interval}, style);
    default: return type.is_uint64() ? bare_printer(UintSpelling(), style) : bare_printer(IntSpelling(), style);
  }
}

}  // namespace parquetfs::views::format
