#include "core/import/csv/column_plan.h"

#include <algorithm>
#include <utility>

#include "core/import/types/moment_text.h"
#include "core/value/parse/ddl.h"
#include "core/value/parse/number.h"
#include "core/value/parse/text_cursor.h"

namespace parquetfs::import {
namespace {

constexpr uint32_t kZerosBits = 8, kZerosMask = (1U << kZerosBits) - 1;

/// For up to four digits, a point, a digit that is not 0, and any zeros. `3.0` beside `3.00` is no second version.
std::optional<uint32_t> version_spelling(std::string_view cell) {
  if (cell.size() < 3 || (cell.back() != '0' && cell[cell.size() - 2] != '.')) return std::nullopt;
  TextCursor cursor(cell);
  const std::optional<int64_t> major = cursor.number(1, 4);
  const int64_t minor = cursor.skip(".") ? cursor.number(1, 1).value_or(0) : 0;
  const std::string_view zeros = cursor.rest();
  if (!major || minor == 0 || zeros.size() > kZerosMask || zeros.find_first_not_of('0') < zeros.size()) return {};
  return static_cast<uint32_t>(*major * 10 + minor) << kZerosBits | static_cast<uint32_t>(zeros.size());
}

std::string version_text(uint32_t spelling) {
  const uint32_t tenths = spelling >> kZerosBits;
  return fmt::format("{}.{}{}", tenths / 10, tenths % 10, std::string(spelling & kZerosMask, '0'));
}

}  // namespace

void Versions::observe(std::string_view cell) {
  const std::optional<uint32_t> spelling = version_spelling(cell);
  if (!spelling) return;
  ((*spelling & kZerosMask) == 0 ? has_short_ : has_padded_) = true;
  spellings_.push_back(*spelling);
}

void Versions::merge(const Versions& other) {
  has_short_ |= other.has_short_;
  has_padded_ |= other.has_padded_;
  spellings_.insert(spellings_.end(), other.spellings_.begin(), other.spellings_.end());
  std::ranges::sort(spellings_);
  spellings_.erase(std::unique(spellings_.begin(), spellings_.end()), spellings_.end());
}

bool Versions::is_news(std::string_view cell) const {
  const std::optional<uint32_t> spelling = version_spelling(cell);
  return spelling && ((*spelling & kZerosMask) == 0 ? has_padded_ && !has_short_ : !has_padded_);
}

std::string Versions::clash() const {
  const auto found =
      std::ranges::adjacent_find(spellings_, [](uint32_t a, uint32_t b) { return a == (b & ~kZerosMask); });
  return found == spellings_.end() ? "" : fmt::format("{} beside {}", version_text(found[1]), version_text(found[0]));
}

void Evidence::observe(const Cells& cells, size_t column) {
  const bool may_escape = cells.has_backslash_between_tabs();
  for (size_t row = 0; row < cells.rows() && (may_escape || !guess.is_surely_text()); ++row) {
    const std::string_view cell = cells.at(row, column);
    if (cell.data() == nullptr) continue;
    guess.observe(cell);
    versions.observe(cell);
    if (may_escape) backslashes.observe(cell);
  }
  count_strays(cells, column);
}

void Evidence::merge(const Evidence& later) {
  guess.merge(later.guess);
  backslashes.merge(later.backslashes);
  outliers.merge(later.outliers);
  without_strays.merge(later.without_strays);
  versions.merge(later.versions);
}

void Evidence::count_strays(const Cells& cells, size_t column) {
  const bool has_strays = guess.kind_of_values().empty();
  if (!has_strays) without_strays.merge(guess);
  const auto joins_the_others = [&](std::string_view cell) {
    TypeGuess with_cell = without_strays;
    with_cell.observe(cell);
    if (with_cell.kind_of_values().empty()) return false;
    without_strays = std::move(with_cell);
    return true;
  };
  // Outliers gather at the ends, so the middle says best what the others are.
  const std::string_view middle = cells.rows() > 0 ? without_spaces_around(cells.at(cells.rows() / 2, column)) : "";
  const bool has_others = has_strays && !middle.empty() && joins_the_others(middle);
  for (size_t row = 0; row < cells.rows(); ++row) {
    const std::string_view cell = without_spaces_around(cells.at(row, column));
    if (cell.empty()) continue;
    if (!has_strays || ((has_others || !outliers.are_many()) && joins_the_others(cell))) {
      ++outliers.others;
    } else {
      if (outliers.count == 0) outliers.place = fmt::format("{}: line {}", cells.file().name, cells.line_of(row));
      outliers.add(cell);
    }
  }
}

std::string Evidence::note_on_strays(std::string_view column) const {
  if (!outliers.are_few() || without_strays.is_surely_text()) return {};
  const Reading reading = without_strays.reading();
  const std::string shown = excerpt_of(outliers.first);
  std::string advice;
  if (reading.type.kind != Kind::kString && read_value(reading, outliers.first)) {
    advice = fmt::format("; --schema {} reads it as one", schema_argument(column, reading.type));
  } else if (shown == outliers.first) {
    advice = fmt::format("; --null {} reads it as null", single_quoted(shown));
  }
  const std::string more = outliers.count > 1 ? fmt::format(" and {} more", outliers.count - 1) : "";
  return fmt::format("{}: column '{}' stays text: it holds '{}'{} among {} {}{}", outliers.place, column, shown, more,
                     outliers.others, without_strays.kind_of_values(), advice);
}

void ColumnPlan::settle() {
  if (origin != Origin::kInferred) {
    reading = evidence.guess.reading_as(reading.type);
  } else if (evidence.guess.has_only_blanks()) {
    reading = {Type::of(heading.is_blank ? Kind::kNull : Kind::kString)};
  } else {
    reading = evidence.guess.reading();
    if (reading.type.kind == Kind::kFloat && !evidence.versions.clash().empty()) reading = {Type::of(Kind::kString)};
  }
}

bool ColumnPlan::is_undecided() const {
  if (origin != Origin::kInferred) return false;
  if (reading.type.kind == Kind::kFloat) return evidence.versions.has_both_kinds();
  return reading.type.kind == Kind::kString && !evidence.guess.is_surely_text();
}

std::string ColumnPlan::note() const {
  const std::string& name = heading.name;
  if (origin == Origin::kInferred) {
    const std::string doubt = evidence.guess.doubt(name);
    if (!doubt.empty()) return fmt::format("column '{}' stays text: {}", name, doubt);
    if (evidence.guess.reading() != reading && evidence.guess.reading().type.kind == Kind::kFloat) {
      return fmt::format("column '{}' stays text: it holds {}, as versions do; --schema {} reads both as one number",
                         name, evidence.versions.clash(), schema_argument(name, Type::floating(64)));
    }
    if (std::string outliers = evidence.note_on_strays(name); !outliers.empty()) return outliers;
  }
  if (reading.type.kind != Kind::kString) return {};
  switch (evidence.backslashes.use()) {
    case Backslashes::Use::kInDoubt:
      return fmt::format(R"(column '{}' keeps its backslashes; --format tsv reads \t, \n and \\ as escapes)", name);
    case Backslashes::Use::kEscapes:
      return fmt::format(R"(column '{}': read \t, \n and \\ as escapes; --format csv keeps the backslashes)", name);
    default: return {};
  }
}

Error ColumnPlan::misfit(const Cells& cells, size_t row) const {
  const std::string_view cell = cells.at(row, column);
  std::string cause = fmt::format("'{}' does not fit {}", excerpt_of(cell), type_name(reading.type));
  ColumnPlan wider = *this;
  wider.origin = Origin::kInferred;
  wider.evidence.guess.observe(cell);
  wider.settle();
  if (reading.type.kind == Kind::kString) {
    cause =
        fmt::format("'{}' has a backslash that starts no escape; --format csv keeps all backslashes", excerpt_of(cell));
  } else if (origin == Origin::kDeclared) {
    cause += ", which --schema asks for";
  } else {
    cause += fmt::format(", the type of the rows before it, which cannot be read again; give --schema {}",
                         schema_argument(heading.name, wider.reading.type));
  }
  const std::string doubt = wider.evidence.guess.doubt(heading.name);
  if (!doubt.empty()) cause += fmt::format(" ({})", doubt);
  return error_at_line(cells.line_of(row), cause).in_column(heading.name).in_file(cells.file().name);
}

namespace {

/// By its exact name, or else in another letter case, unless that is the exact name of one of the `given` fields.
ColumnPlan* plan_named(std::span<ColumnPlan> plans, std::string_view name, std::span<const Field> given) {
  auto found = std::ranges::find_if(plans, [&](const ColumnPlan& plan) { return plan.heading.name == name; });
  const auto is_alike = [&](const ColumnPlan& plan) {
    return same_letters(plan.heading.name, name) && std::ranges::count(given, plan.heading.name, &Field::name) == 0;
  };
  if (found == plans.end()) found = std::ranges::find_if(plans, is_alike);
  return found == plans.end() ? nullptr : &*found;
}

bool can_be_spelled(const Type& type) {
  return !type.is_nested() && type.kind != Kind::kGeometry && type.kind != Kind::kUnreadable &&
         type.kind != Kind::kNull;
}

}  // namespace

void declare_types(std::span<ColumnPlan> plans, std::string_view schema, const TextOptions& options) {
  if (schema.empty()) return;
  const std::vector<Field> declared = parse_ddl(schema);
  std::vector<Field> fields = declared;
  if (options.has_header || fields.size() != plans.size()) {
    std::erase_if(fields, [&](const Field& field) {
      return plan_named(plans, field.name, declared) == nullptr && options.is_folder_key(field.name);
    });
  }
  const bool by_place = !options.has_header && fields.size() == plans.size();
  for (size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    ColumnPlan* plan = by_place ? &plans[i] : plan_named(plans, field.name, declared);
    if (plan == nullptr) {
      fail(Fault::kUsage, "--schema names '{}', which is none of the text's {} columns, '{}' to '{}'", field.name,
           plans.size(), plans.front().heading.name, plans.back().heading.name);
    }
    if (!can_be_spelled(field.type))
      fail(Fault::kUsage, "--schema: '{}' cannot be read from CSV as {}", field.name, type_name(field.type));
    plan->heading = {field.name};
    plan->origin = ColumnPlan::Origin::kDeclared;
    plan->reading.type = field.type;
  }
}

void expect_types(std::span<ColumnPlan> plans, std::span<const Field> expected) {
  for (const Field& field : expected) {
    ColumnPlan* plan = plan_named(plans, field.name, expected);
    if (plan == nullptr) continue;
    if (plan->heading.name != field.name) plan->heading = {field.name};
    if (plan->origin != ColumnPlan::Origin::kInferred || !can_be_spelled(field.type)) continue;
    plan->origin = ColumnPlan::Origin::kExpected;
    plan->reading.type = field.type;
  }
}

namespace {

// Each type has a quick way to read the cells that plainly fit it.
// Any other cell takes the general way, which has the last word.

std::optional<double> read_double(std::string_view cell, char point) {
  const std::optional<ShortNumber> number = read_short_number(cell, point);
  if (number && number->fits_double()) return number->as_double();
  return point == '.' && shape_of_number(cell) ? exact_double(cell) : std::nullopt;
}

class CellConversion {
 public:
  CellConversion(const ColumnPlan& plan, const Cells& cells, Column& out) : plan_(plan), cells_(cells), out_(out) {}

  std::optional<size_t> run(bool can_change) {
    const Type& type = plan_.reading.type;
    out_.reset(type);
    out_.size = cells_.rows();
    out_.values.resize(out_.size * width_of(type.storage()));
    switch (type.kind) {
      case Kind::kString: return fill_text(can_change);
      case Kind::kBool:
        return fill<int64_t>([](std::string_view cell) {
          return cell == "true" ? std::optional(1) : cell == "false" ? std::optional(0) : std::nullopt;
        });
      case Kind::kFloat:
        if (type.bits != 64) return fill<double>(never<double>);
        for (size_t row = 0; can_change && plan_.origin == ColumnPlan::Origin::kInferred && row < out_.size; ++row) {
          if (plan_.evidence.versions.is_news(cells_.at(row, plan_.column))) return row;
        }
        return fill<double>([point = plan_.reading.point](std::string_view cell) { return read_double(cell, point); });
      default: break;
    }
    if (type.storage() == Storage::kBytes) return fill<std::string_view>(never<std::string_view>);
    return type.storage() == Storage::kInt128 ? fill_integers<Int128>(type) : fill_integers<int64_t>(type);
  }

 private:
  template <typename T>
  static std::optional<T> never(std::string_view /*cell*/) {
    return std::nullopt;
  }

  template <typename T>
  std::optional<size_t> fill_integers(const Type& type) {
    if (type.kind == Kind::kInt || type.kind == Kind::kDecimal) {
      return fill<T>([&, range = declared_range(type)](std::string_view cell) -> std::optional<T> {
        const std::optional<ShortNumber> number = read_short_number(cell, plan_.reading.point);
        if (!number || static_cast<size_t>(type.scale - number->scale) >= kPowersOfTen.size()) return std::nullopt;
        const Int128 value =
            Int128{number->negative ? -number->digits : number->digits} * kPowersOfTen[type.scale - number->scale];
        return range.holds(value) ? std::optional(static_cast<T>(value)) : std::nullopt;
      });
    }
    if ((type.kind == Kind::kDate || type.kind == Kind::kTimestamp) && plan_.reading.date_format.empty()) {
      return fill<T>([&](std::string_view cell) -> std::optional<int64_t> {
        const std::optional<Moment> moment = read_iso_moment(cell);
        if (!moment || moment->has_zone != type.utc || (moment->has_clock && type.kind == Kind::kDate)) return {};
        return ticks_of(*moment, type);
      });
    }
    return fill<T>(never<T>);
  }

  template <typename T, typename Quick>
  std::optional<size_t> fill(Quick quick) {
    T* values = out_.data<T>();
    for (size_t row = 0; row < out_.size; ++row) {
      const std::string_view cell = cells_.at(row, plan_.column);
      if (const auto value = quick(cell)) {
        values[row] = *value;
      } else if (cell.data() == nullptr || (out_.type->kind != Kind::kBinary && is_blank(cell))) {
        set_null<T>(row);
      } else if (const std::optional<Value> general = read_generally(cell)) {
        values[row] = stored<T>(*general);
      } else {
        return row;
      }
    }
    return std::nullopt;
  }

  std::optional<size_t> fill_text(bool can_change) {
    auto* values = out_.data<std::string_view>();
    out_.keep.push_back(cells_.memory());
    for (size_t row = 0; row < out_.size; ++row) {
      values[row] = cells_.at(row, plan_.column);
      if (values[row].data() == nullptr) set_null<std::string_view>(row);
    }
    if (!cells_.has_backslash_between_tabs()) return std::nullopt;
    Backslashes backslashes = plan_.evidence.backslashes;
    const Backslashes::Use use = backslashes.use();
    const bool has_escapes = use == Backslashes::Use::kEscapes;
    for (size_t row = 0; row < out_.size; ++row) {
      backslashes.observe(values[row]);
      if (backslashes.use() != use && (can_change || has_escapes)) return row;
      if (has_escapes) values[row] = unescape(values[row], out_.arena);
    }
    return std::nullopt;
  }

  std::optional<Value> read_generally(std::string_view cell) const {
    if (plan_.reading.type.kind == Kind::kNull) return std::nullopt;
    if (plan_.origin == ColumnPlan::Origin::kInferred) {
      TypeGuess guess = plan_.evidence.guess;
      guess.observe(cell);
      if (guess.reading() != plan_.reading) return std::nullopt;
    }
    std::optional<Value> value = read_value(plan_.reading, cell);
    const bool may_round = plan_.origin != ColumnPlan::Origin::kExpected;
    if (value && !may_round && rounds_whole_number(plan_.reading, cell, *value)) return std::nullopt;
    return value;
  }

  template <typename T>
  T stored(const Value& value) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return out_.arena.copy(std::get<std::string>(value));
    } else if constexpr (std::is_same_v<T, double>) {
      return std::get<double>(value);
    } else {
      return static_cast<T>(std::get<Int128>(value));
    }
  }

  template <typename T>
  void set_null(size_t row) {
    if (out_.valid.empty()) out_.valid.assign(out_.size, 1);
    out_.valid[row] = 0;
    if constexpr (std::is_same_v<T, std::string_view>) {
      out_.data<T>()[row] = empty_text();
    } else {
      out_.data<T>()[row] = 0;
    }
  }

  const ColumnPlan& plan_;
  const Cells& cells_;
  Column& out_;
};

}  // namespace

std::optional<size_t> ColumnPlan::convert(const Cells& cells, bool can_change, Column& out) const {
  return CellConversion(*this, cells, out).run(can_change);
}

}  // namespace parquetfs::import
