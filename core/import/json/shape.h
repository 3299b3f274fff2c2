#pragma once

#include <string>
#include <vector>

#include "core/import/json/conversion.h"
#include "core/import/text_source.h"
#include "core/import/types/type_guess.h"
#include "core/json/json.h"
#include "core/json/reader.h"

namespace parquetfs::import {

/// What the booleans, numbers and strings at one place in the rows have been.
class ScalarShape {
 public:
  /// `spelling` outlives the shape.
  explicit ScalarShape(const Spelling& spelling) : spelling_(&spelling), numbers_(spelling), strings_(spelling) {}

  Glimpse observe(const json::Token& scalar);
  void merge(const ScalarShape& other);

  bool empty() const { return !has_bool_ && !has_number_ && !has_float_name_ && !has_string_; }
  bool is_mixed() const;
  /// The type that changes no value. A string stays one unless it is a date, a timestamp, or a NaN among numbers.
  Reading reading() const;
  /// For a type that was given.
  Reading reading_as(const Type& type) const;
  /// As TypeGuess::doubt(), for dates and for numbers that are not in quotes.
  std::string doubt(std::string_view column) const;
  /// Names the first of a few strings among numbers or dates, or is empty.
  std::string outliers() const;
  void check_zones(std::string_view column) const { strings_.check_zones(column); }

 private:
  /// `strings_` has seen the text.
  bool is_moment(std::string_view text) const;

  const Spelling* spelling_;
  TypeGuess numbers_, strings_;
  Outliers outliers_;
  bool has_bool_ = false, has_number_ = false, has_float_name_ = false, has_string_ = false;
  bool has_blank_ = false, has_digits_ = false;
};

/// Whether a column of the type, which the user did not choose for it, would keep the scalar as it is.
bool keeps(const Reading& reading, const json::Token& scalar);

/// Objects with more distinct keys than this become maps, unless they are the rows themselves.
inline constexpr size_t kMaxStructKeys = 500;
inline constexpr size_t kMaxJsonColumns = 10'000;

/// The types that values are to have, where not inferred. They outlive the shapes.
struct Guide {
  const Type* declared = nullptr;  ///< By `--schema`: a value that it does not hold is an error.
  const Type* expected = nullptr;  ///< By the table that the rows join: given up if it does not hold every value.
};

/// What the JSON values at one place in the rows have been, and so what type holds them all.
class JsonShape {
 public:
  /// The shape of whole rows, for which the guide's types are structs. `spelling` outlives it. It may take about
  /// half of `memory`: past that, observe() and merge() throw.
  static JsonShape of_rows(const Spelling& spelling, Guide guide, size_t memory);

  void observe(const json::Json& row) { observe(row, places_); }
  /// The steps of observe(), for a reader that has no tree. `rows` is the shape of the whole rows, and
  /// `likely` starts at 0 for each object.
  Glimpse observe_scalar(const json::Token& scalar);
  JsonShape& observe_array(JsonShape& rows) { return observe_array(rows.places_); }
  void observe_object();
  JsonShape& observe_key(std::string_view key, size_t& likely, JsonShape& rows) {
    if (!keys_.is_at(key, likely) || !members_[likely].has_appeared_) return member(key, likely, rows.places_);
    return members_[likely++];
  }
  /// Takes in a shape, of the same guide, of values that came later.
  void merge(const JsonShape& later) { merge(later, places_); }

  /// Throws if it has more than kMaxJsonColumns.
  Conversion conversion() const;
  /// Whether a conversion of an earlier state of this shape is still the right one.
  bool agrees_with(const Conversion& earlier) const;
  /// Tells of each type that the user may not expect. Throws for times in a zone that is not known.
  void explain(const TextOptions& options, const TakeNote& note) const;
  /// Whether some object has had the key, in any letter case.
  bool has_had_key(std::string_view key) const;

 private:
  /// Counts the shapes below that of the rows. They may be far more than the columns, until objects become maps.
  struct PlaceCount {
    ptrdiff_t count = 0, most = PTRDIFF_MAX;

    void add();
  };

  JsonShape(const Spelling& spelling, Guide guide);

  void observe(const json::Json& json, PlaceCount& places);
  JsonShape& observe_array(PlaceCount& places);
  void merge(const JsonShape& later, PlaceCount& places);
  JsonShape& member(std::string_view key, size_t& likely, PlaceCount& places);
  JsonShape& element(PlaceCount& places);
  bool may_become_map() const;
  void become_map(PlaceCount& places);
  ptrdiff_t count_places() const;
  /// Kind::kNull if the values are to be scalars.
  Kind nested_kind() const;
  Reading scalar_reading() const;
  const Type* given_type() const;
  std::vector<size_t> member_order() const;
  Conversion convert() const;
  void explain(const std::string& path, bool is_column, const TakeNote& note) const;

  const Spelling* spelling_;
  Guide guide_;
  PlaceCount places_;  ///< Kept by the shape of the rows.
  bool is_row_ = false;
  bool has_appeared_ = false;
  bool misfits_expected_ = false;
  bool has_array_ = false, has_object_ = false;
  ScalarShape scalars_;
  std::vector<JsonShape> element_;    ///< Of arrays: one or none.
  std::vector<JsonShape> map_value_;  ///< One once objects are taken as maps, which have no members.
  KeyIndex keys_;
  std::vector<JsonShape> members_;  ///< The given ones first.
  std::vector<size_t> appeared_;    ///< The members that objects have had, in order of first appearance.
};

}  // namespace parquetfs::import
