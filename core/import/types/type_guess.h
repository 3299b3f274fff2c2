#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "core/import/types/reading.h"

namespace parquetfs::import {

/// Counts the cells, such as `Total`, that keep a column of numbers or dates as text, and the cells that do not.
struct Outliers {
  uint64_t count = 0, others = 0;
  std::string first;  ///< Or the start of it.
  std::string place;  ///< Where the first outlier is, if that is known.

  void add(std::string_view cell) {
    constexpr size_t kLongestKept = 1024;
    if (count++ == 0) first = cell.substr(0, kLongestKept);
  }

  void merge(const Outliers& later) {
    if (count == 0) {
      first = later.first;
      place = later.place;
    }
    count += later.count;
    others += later.others;
  }

  bool are_few() const { return count > 0 && count * 2 <= others; }
  /// Whether the column is plainly text, so that further cells may count as outliers unseen.
  bool are_many() const { return count >= 20 && count >= others; }
};

/// What is known about how a file spells its values.
struct Spelling {
  std::string date_format;
  bool decimal_comma = false;       ///< The user says so.
  bool comma_may_be_point = false;  ///< `1,5` is taken as a number, as between semicolons.
  bool point_may_group = false;     ///< `1.234` is in doubt, as beside a column with decimal commas.
  bool has_codes = false;           ///< Text that is no number may look like one, as it cannot in JSON.
};

/// The value of a text, where finding its type has shown that too.
using Glimpse = std::variant<std::monostate, int64_t, double, Moment>;

/// Finds the type that holds all the values of a column and changes none. Their order makes no difference.
class TypeGuess {
 public:
  /// `spelling` outlives the guess.
  explicit TypeGuess(const Spelling& spelling) : spelling_(&spelling) {}

  /// Takes in a value that is not null. A value of nothing but spaces fits every type.
  void observe(std::string_view text);
  /// observe(), quicker for a value that is like those before it. A numeral must be spelled as in JSON.
  Glimpse observe_numeral(std::string_view text);
  Glimpse observe_string(std::string_view text);
  void merge(const TypeGuess& other);

  /// Has Kind::kNull until a value is seen, and Kind::kString if nothing else fits.
  Reading reading() const;
  /// For a type that the user chose: the values still tell the order of day and month, and the decimal mark.
  Reading reading_as(const Type& type) const;
  /// Whether the column is text whatever else it holds.
  bool is_surely_text() const { return forms_ == 0; }
  bool has_only_blanks() const { return !has_value_ && null_word_.empty(); }
  /// Why values that look like numbers or dates are text, and the option that settles it. Empty if none do.
  std::string doubt(std::string_view column) const;
  /// Throws if the values are times that `--date-format` reads, but for the name of a zone.
  void check_zones(std::string_view column) const;
  /// What all the values are, such as "numbers". Empty if they are text, or if one is a word for null.
  std::string_view kind_of_values() const;

 private:
  /// The numbers, as read with one of the two decimal marks.
  struct Numbers {
    bool has_digits = false, has_name = false;  ///< NaN and the infinities are names.
    bool has_fraction = false, has_groups = false;
    bool has_code = false;  ///< Such as `12E3`, which does not count as a fraction.
    bool exceeds_int64 = false, exceeds_double = false;
    int whole_digits = 0, scale = 0;

    bool observe(std::string_view text, char point, bool may_be_code);
    void observe_digits(int before_point, int after_point);
    void merge(const Numbers& other);
    Type type() const;
  };

  struct Moments {
    bool has_clock = false, has_zone = false, lacks_zone = false;
    bool has_nanos = false, exceeds_nanos = false;
    bool needs_order = false;

    void observe(const Moment& moment);
    void merge(const Moments& other);
    Type type() const;
  };

  enum Form : uint8_t {
    kBool = 1,
    kPointNumber = 2,
    kCommaNumber = 4,
    kDayFirst = 8,
    kMonthFirst = 16,
    kShortYear = 32,  ///< Or any other date.
    kTime = 64,
    kAnyForm = 127,
  };

  bool may_be(Form form) const { return (forms_ & form) != 0; }
  unsigned observe_moment(std::string_view text);
  DayOrder order() const;
  std::optional<char> point() const;
  const Numbers& numbers(char point) const { return point == ',' ? with_comma_ : with_point_; }
  Reading reading_of_values() const;

  const Spelling* spelling_;
  unsigned forms_ = kAnyForm;  ///< The forms that every value has.
  bool has_text_ = false;
  bool has_value_ = false;      ///< Text that is neither blank nor a word for null.
  std::string_view null_word_;  ///< Such as `NA`, if one was seen.
  std::string unknown_zone_;
  Numbers with_point_, with_comma_;
  Moments moments_;
};

}  // namespace parquetfs::import
