#include "views/tree/completion.h"

#include <algorithm>
#include <array>

#include "core/table/catalog/source_names.h"
#include "core/table/plain/hive_names.h"
#include "views/meta/meta_folder.h"
#include "views/output/formats.h"
#include "views/path/columns.h"
#include "views/path/names.h"
#include "views/path/steps.h"
#include "views/tree/known_values.h"
#include "views/tree/location.h"
#include "views/tree/table_files.h"

namespace parquetfs::views {
namespace {

/// What stands up to and including the last separator.
std::string through_last(std::string_view text, std::string_view separator) {
  return std::string(text.substr(0, text.size() - split(text, separator).back().size()));
}

/// Adds a struct's fields only once its name and a dot are typed, so that they do not crowd out the columns.
void add_column_names(const std::string& name, const Type& type, std::string_view typed,
                      std::vector<std::string>& names) {
  names.push_back(name);
  if (type.kind != Kind::kStruct || !typed.starts_with(name + ".")) return;
  for (const Field& field : type.children) add_column_names(name + "." + escape(field.name), field.type, typed, names);
}

std::vector<std::string> column_names(const IoContext& io, const Selection& selection, std::string_view typed) {
  const std::vector<Field> fields = selection.fields(io);
  const Columns columns(fields, {});
  const std::vector<scan::ColumnRef> all = columns.all();
  const std::vector<std::string> spelt = columns.typed_names();
  std::vector<std::string> names{std::string(kAllColumns), std::string(kFileColumn), std::string(kRowColumn),
                                 std::string(kCountColumn)};
  for (size_t i = 0; i < all.size(); ++i) add_column_names(spelt[i], all[i].type(), typed, names);
  return names;
}

/// A step is a folder, so one that needs no value is complete with its `/`.
Completion as_step(const std::string& before, const std::string& word) {
  return {before + word + (word.ends_with('~') ? "" : "/")};
}

/// The columns that a name may start with. After `@by`, those of the table before it can still be aggregated.
std::vector<std::string> names_in_reach(const IoContext& io, Selection selection, std::string_view typed) {
  std::vector<std::string> names = column_names(io, selection, typed);
  std::vector<Step>& later = selection.steps.later;
  const auto by = std::find_if(later.rbegin(), later.rend(),
                               [](const Step& step) { return std::holds_alternative<Step::By>(step.form); });
  if (by == later.rend()) return names;
  later.erase(by.base() - 1, later.end());
  for (std::string& name : column_names(io, selection, typed)) {
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return names;
}

/// A name that is being typed, cut before the column that it has reached.
struct TypedName {
  explicit TypedName(std::string_view name) {
    for (const std::string& word : column_step_words()) {
      if (name.starts_with(word)) step = word;
    }
    before = through_last(name, "~or~");
    is_filter = step.empty() && !before.empty();
    if (!is_filter) before = std::max(through_last(name, ","), step);
    column = name.substr(before.size());
  }

  bool may_filter() const { return is_filter || before.empty(); }

  std::string step;  ///< Such as `@sort~`, if the name is one.
  std::string before;
  std::string_view column;
  bool is_filter = false;
};

/// What may follow a whole column, with any functions. `word` is all that is typed up to there.
void offer_endings(const TypedName& name, const std::string& word, bool is_all, std::vector<Completion>& offers) {
  if (!is_all) offers.push_back({word + "~"});
  if (name.is_filter) return;
  offers.push_back({word + ","});
  if (!name.step.empty()) return offers.push_back({word + "/"});
  for (const std::string& suffix : view_suffixes()) offers.push_back({word + suffix, true});
}

/// What may follow a column and a `~`.
void offer_words(const IoContext& io, const TypedName& name, const std::string& start,
                 std::vector<Completion>& offers) {
  const std::string chain = through_last(name.column, "~");
  const std::string_view typed = name.column.substr(chain.size());
  if (chain.ends_with("~inlist~") || chain.ends_with("~notinlist~")) {
    for (const std::string& side : side_table_names(io)) offers.push_back(as_step(start + chain, escape(side)));
    return;
  }
  const std::vector<std::string_view> words = split(chain, "~");
  const std::span<const std::string_view> operations = std::span(words).subspan(1, words.size() - 2);
  if (count_operation_words(operations) < operations.size()) return;  // A value comes next.
  std::vector<std::string> steps = name.may_filter() ? operator_words() : std::vector<std::string>();
  if (name.step == "@sort~") steps = {"asc", "desc"};
  for (const std::string& word : steps) offers.push_back(as_step(start + chain, word));
  const std::string before = start + chain;
  std::vector<std::string> functions = function_words();
  std::ranges::move(aggregate_words(), std::back_inserter(functions));
  for (const std::string& word : functions) {
    if (typed.starts_with(word) && !word.ends_with('~')) {
      offer_endings(name, before + word, /*is_all=*/false, offers);
    } else {
      offers.push_back({before + word});
    }
  }
}

/// Columns, and what may follow a column once it is the only one that fits or is typed in full.
void offer_columns(const IoContext& io, const Selection& selection, const std::string& folder, std::string_view typed,
                   std::vector<Completion>& offers) {
  const TypedName name(typed);
  const std::string start = folder + name.before;
  const std::vector<std::string> columns = names_in_reach(io, selection, name.column);
  const auto fits = [&](const std::string& column) { return column.starts_with(name.column); };
  const bool is_settled = std::ranges::count_if(columns, fits) == 1;
  for (const std::string& column : columns) {
    const bool is_all = column == kAllColumns;
    if (is_all && (name.is_filter || !name.step.empty())) continue;
    if (!is_all && name.column.starts_with(column + "~")) {
      offer_words(io, name, start, offers);
    } else if (name.column.starts_with(column) || (is_settled && fits(column))) {
      offer_endings(name, start + column, is_all, offers);
    } else {
      offers.push_back({start + column});
    }
  }
}

/// The side table of an `@join`, and then its key.
void offer_join(const IoContext& io, const Selection& selection, const std::string& folder, std::string_view typed,
                std::vector<Completion>& offers) {
  for (const std::string& side : side_table_names(io)) {
    const std::string start = "@join~" + escape(side) + "~";
    if (!typed.starts_with(start)) offers.push_back({folder + start});
    for (const std::string& column : typed.starts_with(start) ? column_names(io, selection, typed.substr(start.size()))
                                                              : std::vector<std::string>()) {
      if (column != kAllColumns) offers.push_back(as_step(folder + start, column));
    }
  }
}

std::vector<std::string> steps_from(const Location& location, std::string_view typed) {
  std::vector<std::string> steps;
  if (location.has_table()) steps = step_words();
  // What is typed in full is no offer, beside those that go on from it.
  std::erase_if(steps, [&](const std::string& step) {
    return step == typed && (step == "@join~" || std::ranges::count(column_step_words(), step) > 0);
  });
  if (location.is_top() && location.listing().of == table::Listing::Of::kFolder) steps.emplace_back(kRecursiveStep);
  if (location.is_top() && has_versions(*location.listing().snapshot)) {
    std::ranges::move(version_words(), std::back_inserter(steps));
  }
  return steps;
}

bool is_view_name(std::string_view name) { return name.ends_with(".csv") || name.ends_with(".meta"); }

/// A comparison that is being typed, cut before the value that it has reached.
struct TypedValue {
  std::string_view column, op;
  std::vector<std::string> earlier;  ///< The values before it in a list, unescaped.
  std::string_view value;

  bool takes_list() const { return op == "~in~" || op == "~notin~"; }
  bool takes_range() const { return op == "~between~"; }
};

/// Empty unless the name ends in a comparison of a column, as it is, with whole values.
std::optional<TypedValue> typed_value(std::string_view name) {
  // Each comes before any that it starts with.
  constexpr auto kOnWholeValues =
      std::to_array<std::string_view>({"=", "!=", "<=", "<", ">=", ">", "~eq~", "~ne~", "~le~", "~lt~", "~ge~", "~gt~",
                                       "~between~", "~in~", "~notin~"});
  const std::string_view last = split(name, "~or~").back();
  const std::string_view column = last.substr(0, std::min(last.find_first_of("~=<>"), last.find("!=")));
  const std::string_view rest = last.substr(column.size());
  const auto* op = std::ranges::find_if(kOnWholeValues, [&](std::string_view it) { return rest.starts_with(it); });
  if (op == kOnWholeValues.end() || column.empty() || column.starts_with('@')) return std::nullopt;
  TypedValue typed{column, *op, {}, rest.substr(op->size())};
  if (typed.takes_list() || typed.takes_range()) {
    const std::vector<std::string_view> items = split(typed.value, ",");
    std::transform(items.begin(), items.end() - 1, std::back_inserter(typed.earlier), percent_decoded);
    typed.value = items.back();
  }
  return typed;
}

/// As escape(), and without bytes that a terminal would garble or obey.
std::string printable_spelling(std::string_view value) {
  const auto is_c1_control = [](char a, char b) { return a == '\xC2' && static_cast<uint8_t>(b) < 0xA0; };
  const bool is_printable = is_valid_utf8(value) && std::ranges::adjacent_find(value, is_c1_control) == value.end();
  return percent_encoded(escape(value),
                         [&](char c, bool /*is_first*/) { return !is_printable && static_cast<uint8_t>(c) >= 0x80; });
}

/// What is typed of a value, less an escape that is not yet whole.
std::string_view without_open_escape(std::string_view value) {
  return value.substr(0, value.find('%', value.size() - std::min<size_t>(value.size(), 2)));
}

/// A spelling of the value that starts as typed, if there is one. The value starts with what the typed part means.
std::optional<std::string> spelling_from(std::string_view typed, std::string_view value) {
  std::string spelt = printable_spelling(value);
  if (spelt.starts_with(typed)) return spelt;
  // It may have been typed with more escapes, or with fewer.
  const std::string_view whole = without_open_escape(typed);
  const std::string_view rest = value.substr(percent_decoded(whole).size());
  spelt = std::string(whole) + printable_spelling("x" + std::string(rest)).substr(1);
  return spelt.starts_with(typed) ? std::optional(spelt) : std::nullopt;
}

std::vector<Completion> offer_values(const KnownValues& known, const TypedValue& typed, std::string_view path) {
  constexpr size_t kMostValues = 200;
  const std::string before(path.substr(0, path.size() - typed.value.size()));
  const size_t name_so_far = split(before, "/").back().size();
  std::vector<std::string> spellings;
  for (const std::string& value : known.texts) {
    const bool is_listed = typed.takes_list() && std::ranges::count(typed.earlier, value) > 0;
    if (is_listed || (typed.op == "=" && value == table::kNullPartition)) continue;
    std::optional<std::string> spelt = spelling_from(typed.value, value);
    if (spelt && name_so_far + spelt->size() <= kMaxNameSize) spellings.push_back(std::move(*spelt));
  }
  if (known.has_null && typed.op == "=" && table::kNullPartition.starts_with(typed.value)) {
    spellings.emplace_back(table::kNullPartition);
  }
  // The shell types all that the offers have in common, so the first and the last must stay.
  std::ranges::sort(spellings);
  std::vector<Completion> offers;
  for (const std::string& spelt : evenly_spread(std::move(spellings), kMostValues)) {
    if (!typed.takes_list()) {
      offers.push_back({before + spelt + (typed.takes_range() && typed.earlier.empty() ? "," : "/")});
    } else if (spelt == typed.value) {
      offers.insert(offers.end(), {{before + spelt + ","}, {before + spelt + "/"}});
    } else {
      offers.push_back({before + spelt});
    }
  }
  return offers;
}

}  // namespace

std::optional<std::vector<Completion>> complete_value(const IoContext& io, const std::vector<std::string>& sources,
                                                      std::string_view typed) {
  const std::string folder = through_last(typed, "/");
  const std::optional<TypedValue> value = typed_value(typed.substr(folder.size()));
  if (!value) return std::nullopt;
  table::ListingCache listings = table::listings_of(sources, io.options());
  const std::vector<std::string_view> names = split_path(folder);
  Location location(io, listings, names, {table::Coverage::kGlimpse, table::Coverage::kChosen});
  if (!std::ranges::all_of(names, [&](std::string_view name) { return location.enter(name); })) return std::nullopt;
  const std::optional<KnownValues> known =
      known_values(io, location, value->column, percent_decoded(without_open_escape(value->value)));
  return known ? std::optional(offer_values(*known, *value, typed)) : std::nullopt;
}

std::vector<Completion> complete_path(const IoContext& io, const std::vector<std::string>& sources,
                                      std::string_view typed) {
  table::ListingCache listings = table::listings_of(sources, io.options());
  Location location(io, listings);
  const std::string folder = through_last(typed, "/");
  const std::vector<std::string_view> names = split_path(folder);
  std::span left(names);
  while (!left.empty() && location.enter(left.front())) left = left.subspan(1);

  std::vector<Completion> offers;
  const auto offer = [&](const ListedName& listed) {
    offers.push_back({folder + listed.name + (listed.is_folder ? "/" : ""), !listed.is_folder});
  };
  if (left.empty()) {
    for (const ListedName& listed : list_location(io, location)) {
      if (listed.is_folder || !is_view_name(listed.name)) offer(listed);
    }
    const std::string_view name = typed.substr(folder.size());
    for (const std::string& step : steps_from(location, name)) offers.push_back(as_step(folder, step));
    if (location.has_table()) {
      (name.starts_with("@join~") ? offer_join : offer_columns)(io, location.selection(), folder, name, offers);
    }
  } else if (left.front() == kMetaFolder && location.has_table()) {
    std::ranges::for_each(list_meta(io, location.selection(), left.subspan(1)), offer);
  }
  return offers;
}

}  // namespace parquetfs::views
