#include "core/import/types/type_guess.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/error.h"
#include "core/value/parse/ddl.h"
#include "core/value/parse/number.h"

namespace parquetfs::import {
namespace {

constexpr int kMostDecimalDigits = 38;
constexpr int kDigitsOfAnyDouble = 15;
constexpr int kDigitsOfInt64 = 19;
constexpr auto kNullWords =
    std::to_array<std::string_view>({"NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N", "-", "?"});

/// `10:15` may as well be a score, or minutes and seconds.
std::optional<int64_t> read_sure_time(std::string_view text) {
  return text.size() > std::string_view("10:15").size() ? read_time_of_day(text) : std::nullopt;
}

/// Programs print an exponent with a point or a sign, or as `1e21`. `12E3` and `4E5` may as well be a part or a seat.
bool looks_like_code(std::string_view number) {
  const size_t mark = number.find_first_of("eE");
  if (mark == std::string_view::npos || number.find_first_of(".+-") != std::string_view::npos) return false;
  return mark > 1 || number[mark] == 'E';
}

/// The parts of a JSON numeral.
struct Digits {
  bool is_negative = false, has_exponent = false;
  int before_point = 0, after_point = 0;  ///< A lone 0 before the point does not count.
  uint64_t value = 0;                     ///< Of all the digits as one number, if an integer or any double holds it.
};

Digits digits_of(std::string_view numeral) {
  const bool is_negative = numeral.starts_with('-');
  const std::string_view size = numeral.substr(is_negative ? 1 : 0);
  const std::string_view whole = size.substr(0, count_digits(size));
  const bool has_point = whole.size() < size.size() && size[whole.size()] == '.';
  const std::string_view rest = size.substr(whole.size() + (has_point ? 1 : 0));
  const std::string_view fraction = rest.substr(0, count_digits(rest));
  uint64_t value = 0;
  if (!has_point || whole.size() + fraction.size() <= kDigitsOfAnyDouble + 1) {
    for (const char digit : whole) value = 10 * value + static_cast<uint64_t>(digit - '0');
    for (const char digit : fraction) value = 10 * value + static_cast<uint64_t>(digit - '0');
  }
  return {is_negative, fraction.size() < rest.size(), whole.front() == '0' ? 0 : static_cast<int>(whole.size()),
          static_cast<int>(fraction.size()), value};
}

/// `-0` does not, since a double keeps its sign.
bool fits_int64(const Digits& whole) {
  return whole.before_point <= kDigitsOfInt64 && whole.value <= INT64_MAX && (whole.value != 0 || !whole.is_negative);
}

}  // namespace

bool TypeGuess::Numbers::observe(std::string_view text, char point, bool may_be_code) {
  if (const std::optional<int64_t> whole = short_integer(text)) {
    observe_digits(static_cast<int>(text.size()) - (*whole > 0 ? 0 : 1), 0);
    return true;
  }
  const std::optional<PlainNumber> plain = plain_number(text, point);
  const std::optional<NumberShape> shape = plain ? shape_of_number(plain->text) : std::nullopt;
  if (!shape) {
    has_name = true;
    return is_one_of(text, {"nan", "inf", "-inf", "infinity", "-infinity"});
  }
  const std::string_view number = plain->text;
  const bool is_long = shape->whole_digits + shape->scale > kDigitsOfAnyDouble;
  const bool is_code = may_be_code && !shape->is_whole && looks_like_code(number);
  int64_t whole = 0;
  merge({.has_digits = true,
         .has_fraction = !shape->is_whole && !is_code,
         .has_groups = plain->was_grouped,
         .has_code = is_code,
         .exceeds_int64 = is_long && std::from_chars(number.begin(), number.end(), whole).ec != std::errc(),
         .exceeds_double = is_long && !exact_double(number),
         .whole_digits = shape->whole_digits,
         .scale = shape->scale});
  return true;
}

void TypeGuess::Numbers::observe_digits(int before_point, int after_point) {
  has_digits = true;
  has_fraction |= after_point > 0;
  whole_digits = std::max(whole_digits, before_point);
  scale = std::max(scale, after_point);
}

void TypeGuess::Numbers::merge(const Numbers& other) {
  has_digits |= other.has_digits;
  has_name |= other.has_name;
  has_fraction |= other.has_fraction;
  has_groups |= other.has_groups;
  has_code |= other.has_code;
  exceeds_int64 |= other.exceeds_int64;
  exceeds_double |= other.exceeds_double;
  whole_digits = std::max(whole_digits, other.whole_digits);
  scale = std::max(scale, other.scale);
}

Type TypeGuess::Numbers::type() const {
  if (has_code && !has_fraction) return Type::of(Kind::kString);
  const bool is_whole = !has_fraction && !has_name;
  if (is_whole && !exceeds_int64) return Type::integer(64);
  if (!is_whole && has_digits && !exceeds_double) return Type::floating(64);
  if (!has_name && whole_digits + scale <= kMostDecimalDigits) return Type::decimal(kMostDecimalDigits, scale);
  return Type::of(Kind::kString);
}

void TypeGuess::Moments::observe(const Moment& moment) {
  static const Type kNanos = Type::timestamp(9, false), kMicros = Type::timestamp(6, false);
  constexpr int64_t kSecondsInAnyType = INT64_MAX / 1'000'000'000;
  const bool is_near = std::abs(moment.seconds) < kSecondsInAnyType;
  merge({.has_clock = moment.has_clock,
         .has_zone = moment.has_zone,
         .lacks_zone = !moment.has_zone,
         .has_nanos = is_near ? moment.nanos % 1000 != 0 : !ticks_of(moment, kMicros),
         .exceeds_nanos = !is_near && !ticks_of(moment, kNanos)});
}

void TypeGuess::Moments::merge(const Moments& other) {
  has_clock |= other.has_clock;
  has_zone |= other.has_zone;
  lacks_zone |= other.lacks_zone;
  has_nanos |= other.has_nanos;
  exceeds_nanos |= other.exceeds_nanos;
  needs_order |= other.needs_order;
}

Type TypeGuess::Moments::type() const {
  if ((has_zone && lacks_zone) || (has_nanos && exceeds_nanos)) return Type::of(Kind::kString);
  return has_clock ? Type::timestamp(has_nanos ? 9 : 6, has_zone) : Type::of(Kind::kDate);
}

void TypeGuess::observe(std::string_view text) {
  has_text_ = true;
  if (is_surely_text()) return;
  text = without_spaces_around(text);
  if (text.empty()) return;
  if (const auto* word = std::ranges::find(kNullWords, text); word != kNullWords.end()) {
    null_word_ = std::max(null_word_, *word);
    return;
  }
  has_value_ = true;
  unsigned forms = 0;
  if (may_be(kBool) && is_one_of(text, {"true", "false"})) forms |= kBool;
  if (may_be(kPointNumber) && with_point_.observe(text, '.', spelling_->has_codes)) forms |= kPointNumber;
  if (may_be(kCommaNumber) && with_comma_.observe(text, ',', spelling_->has_codes)) forms |= kCommaNumber;
  if (may_be(kShortYear)) forms |= observe_moment(text);
  if (const auto nanos = may_be(kTime) ? read_sure_time(text) : std::nullopt) {
    moments_.has_nanos |= *nanos % 1000 != 0;
    forms |= kTime;
  }
  forms_ &= forms;
}

Glimpse TypeGuess::observe_numeral(std::string_view text) {
  constexpr size_t kLongestQuick = 32;
  if (may_be(kPointNumber) && (forms_ & ~(kPointNumber | kCommaNumber)) == 0 && text.size() <= kLongestQuick) {
    const Digits digits = digits_of(text);
    if (!digits.has_exponent && digits.after_point == 0 && fits_int64(digits)) {
      // A long one may be the first that no double holds.
      if (digits.before_point <= kDigitsOfAnyDouble || (with_point_.exceeds_double && with_comma_.exceeds_double)) {
        with_point_.observe_digits(digits.before_point, 0);
        with_comma_.observe_digits(digits.before_point, 0);
        return digits.is_negative ? -static_cast<int64_t>(digits.value) : static_cast<int64_t>(digits.value);
      }
    } else if (!digits.has_exponent && digits.after_point > 0 && !may_be(kCommaNumber)) {
      if (digits.before_point + digits.after_point <= kDigitsOfAnyDouble) {
        with_point_.observe_digits(digits.before_point, digits.after_point);
        return ShortNumber{digits.is_negative, static_cast<int64_t>(digits.value), digits.after_point}.as_double();
      }
      if (const std::optional<double> value = exact_double(text)) {
        with_point_.observe_digits(digits.before_point, digits.after_point);
        return *value;
      }
    }
  }
  observe(text);
  return {};
}

Glimpse TypeGuess::observe_string(std::string_view text) {
  if (forms_ == (kDayFirst | kMonthFirst | kShortYear) && spelling_->date_format.empty()) {
    if (const std::optional<Moment> moment = read_iso_moment(text)) {
      moments_.observe(*moment);
      return *moment;
    }
  }
  observe(text);
  return {};
}

unsigned TypeGuess::observe_moment(std::string_view text) {
  const std::string& format = spelling_->date_format;
  if (const auto moment = read_moment(text, DayOrder::kUnknown, format)) {
    moments_.observe(*moment);
    return kDayFirst | kMonthFirst | kShortYear;
  }
  if (std::string zone = unknown_zone(text, format); !zone.empty()) {
    if (unknown_zone_.empty()) unknown_zone_ = std::move(zone);
    return kShortYear;
  }
  const auto day_first = read_moment(text, DayOrder::kDayFirst, format);
  const auto month_first = read_moment(text, DayOrder::kMonthFirst, format);
  if (!day_first && !month_first) return is_date_with_short_year(text) ? kShortYear : 0;
  moments_.needs_order = true;
  moments_.observe(day_first ? *day_first : *month_first);
  return (day_first ? kDayFirst : 0) | (month_first ? kMonthFirst : 0) | kShortYear;
}

void TypeGuess::merge(const TypeGuess& other) {
  forms_ &= other.forms_;
  has_text_ |= other.has_text_;
  has_value_ |= other.has_value_;
  null_word_ = std::max(null_word_, other.null_word_);
  if (unknown_zone_.empty()) unknown_zone_ = other.unknown_zone_;
  with_point_.merge(other.with_point_);
  with_comma_.merge(other.with_comma_);
  moments_.merge(other.moments_);
}

DayOrder TypeGuess::order() const {
  if (may_be(kDayFirst) == may_be(kMonthFirst)) return DayOrder::kUnknown;
  return may_be(kDayFirst) ? DayOrder::kDayFirst : DayOrder::kMonthFirst;
}

/// Marks set thousands apart only where a fraction shows which mark is the point.
std::optional<char> TypeGuess::point() const {
  const auto mark_if = [](bool is_sure, char mark) { return is_sure ? std::optional(mark) : std::nullopt; };
  if (spelling_->decimal_comma) return mark_if(may_be(kCommaNumber), ',');
  if (may_be(kPointNumber) && may_be(kCommaNumber))
    return mark_if(!with_point_.has_groups && !(with_comma_.has_groups && spelling_->point_may_group), '.');
  if (may_be(kPointNumber)) return mark_if(!with_point_.has_groups || with_point_.has_fraction, '.');
  const bool is_likely = spelling_->comma_may_be_point || with_comma_.has_groups;
  return mark_if(may_be(kCommaNumber) && with_comma_.has_fraction && is_likely, ',');
}

Reading TypeGuess::reading() const {
  if (!has_text_) return {};
  const Reading reading = reading_of_values();
  return reading.type.kind != Kind::kString && null_word_.empty() ? reading : Reading{Type::of(Kind::kString)};
}

Reading TypeGuess::reading_of_values() const {
  if (!has_value_) return {Type::of(Kind::kString)};
  if (may_be(kBool)) return {Type::of(Kind::kBool)};
  if (may_be(kTime)) return {Type::time(moments_.has_nanos ? 9 : 6)};
  if (order() != DayOrder::kUnknown || (may_be(kDayFirst) && !moments_.needs_order))
    return {.type = moments_.type(), .order = order(), .date_format = spelling_->date_format};
  if (const std::optional<char> mark = point())
    return {numbers(*mark).type(), *mark, numbers(*mark).has_groups || spelling_->decimal_comma};
  return {Type::of(Kind::kString)};
}

Reading TypeGuess::reading_as(const Type& type) const {
  const bool only_comma = may_be(kCommaNumber) && !may_be(kPointNumber);
  const char mark = spelling_->decimal_comma || only_comma ? ',' : '.';
  const bool is_whole = type.kind != Kind::kFloat && type.scale == 0;
  const bool grouped = spelling_->decimal_comma || is_whole || may_be(kPointNumber) != may_be(kCommaNumber);
  return {type, mark, grouped, order(), spelling_->date_format};
}

void TypeGuess::check_zones(std::string_view column) const {
  if (!unknown_zone_.empty() && !is_surely_text()) throw Error(Fault::kCorrupt, doubt(column)).in_column(column);
}

std::string_view TypeGuess::kind_of_values() const {
  if (is_surely_text() || !null_word_.empty()) return {};
  if (may_be(kPointNumber) || may_be(kCommaNumber)) return "numbers";
  return may_be(kBool) ? "booleans" : may_be(kTime) || moments_.has_clock ? "times" : "dates";
}

std::string TypeGuess::doubt(std::string_view column) const {
  if (!has_value_ || is_surely_text() || reading().type.kind != Kind::kString) return {};
  if (!unknown_zone_.empty()) {
    return fmt::format(
        "%Z reads UTC, GMT, Z and offsets, and not the zone '{}'; in its place in --date-format, that name reads the "
        "times as they stand, with no zone",
        unknown_zone_);
  }
  if (reading_of_values().type.kind != Kind::kString)
    return fmt::format("it holds '{0}'; --null '{0}' reads that as null", null_word_);
  if (may_be(kDayFirst) || may_be(kMonthFirst)) {
    if (order() == DayOrder::kUnknown && moments_.needs_order) {
      return "its dates may have the day or the month first; say which with a --date-format such as '%d/%m/%Y' or "
             "'%m/%d/%Y'";
    }
    if (!moments_.has_zone || !moments_.lacks_zone) return "no timestamp type holds both its years and its digits";
    return fmt::format("only some of its times have a zone; --schema {} takes the others as UTC",
                       schema_argument(column, Type::timestamp(6, true)));
  }
  if (may_be(kShortYear) && moments_.needs_order) return "its dates are not all spelled in one way";
  if (may_be(kShortYear)) return "its years have two digits; a --date-format such as '%d/%m/%y' reads them";
  if (const std::optional<char> mark = point()) {
    if (!numbers(*mark).has_digits) return {};
    if (numbers(*mark).has_code && !numbers(*mark).has_fraction) {
      return fmt::format("values spelled like 12E3 may be codes; --schema {} reads them as numbers",
                         schema_argument(column, Type::floating(64)));
    }
    return fmt::format("its numbers have more digits than any type keeps; --schema {} rounds them",
                       schema_argument(column, Type::floating(64)));
  }
  if (spelling_->decimal_comma) return "its numbers have decimal points, which --decimal-comma rules out";
  if (!may_be(kPointNumber)) return "its numbers seem to have ',' as their decimal mark; --decimal-comma says so";
  return fmt::format("its numbers depend on the decimal mark; give --decimal-comma for ',' or --schema {} for '.'",
                     schema_argument(column, with_point_.type()));
}

}  // namespace parquetfs::import
