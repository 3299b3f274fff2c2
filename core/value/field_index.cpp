#include "core/value/field_index.h"

#include <utf8proc.h>

#include <algorithm>
#include <functional>

#include "core/base/text.h"

namespace parquetfs::inline value {

namespace {

constexpr size_t kSearchesBeforeTable = 16;

/// The same for names that differ in letter case alone.
size_t hash_of_letters(std::string_view name) {
  constexpr size_t kOddMultiplier = 0x01000193;
  size_t hash = 0;
  while (!name.empty()) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(name.data()),
                                                   static_cast<utf8proc_ssize_t>(name.size()), &character);
    if (size <= 0) break;
    // Through the capital, since some have several small forms.
    hash = hash * kOddMultiplier + static_cast<size_t>(utf8proc_tolower(utf8proc_toupper(character)));
    name.remove_prefix(static_cast<size_t>(size));
  }
  return hash;
}

template <typename Fits>
FieldIndex::Places places_that_fit(std::span<const Field> fields, Fits fits) {
  FieldIndex::Places places;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fits(fields[i])) places.push_back(i);
  }
  return places;
}

}  // namespace

template <typename HashOf>
FieldIndex::Places FieldIndex::with_hash(Table& table, size_t hash, HashOf hash_of) const {
  auto& entries = table.places_by_hash;
  std::call_once(table.is_made, [&] {
    entries.reserve(fields_.size());
    for (const Field& field : fields_) {
      entries.emplace_back(static_cast<uint32_t>(hash_of(field)), static_cast<uint32_t>(entries.size()));
    }
    std::ranges::sort(entries);
  });
  Places places;
  const std::pair first(static_cast<uint32_t>(hash), uint32_t{0});
  for (auto at = std::ranges::lower_bound(entries, first); at != entries.end() && at->first == first.first; ++at) {
    places.push_back(at->second);
  }
  return places;
}

FieldIndex::Places FieldIndex::named(std::string_view name) const {
  if (++by_name_.searches <= kSearchesBeforeTable) {
    return places_that_fit(fields_, [&](const Field& field) { return field.name == name; });
  }
  const std::hash<std::string_view> hash;
  Places places = with_hash(by_name_, hash(name), [&](const Field& field) { return hash(field.name); });
  std::erase_if(places, [&](size_t place) { return fields_[place].name != name; });
  return places;
}

FieldIndex::Places FieldIndex::named_in_any_case(std::string_view name) const {
  Places places =
      with_hash(by_letters_, hash_of_letters(name), [](const Field& field) { return hash_of_letters(field.name); });
  if (places.empty()) return places;
  const AnyCase is_name(name);
  std::erase_if(places, [&](size_t place) { return !is_name(fields_[place].name); });
  return places;
}

FieldIndex::Places FieldIndex::with_id(int32_t id) const {
  if (++by_id_.searches <= kSearchesBeforeTable) {
    return places_that_fit(fields_, [&](const Field& field) { return field.id == id; });
  }
  Places places = with_hash(by_id_, static_cast<size_t>(id), [](const Field& field) { return field.id.value_or(-1); });
  std::erase_if(places, [&](size_t place) { return fields_[place].id != id; });
  return places;
}

bool FieldIndex::has_ids() const {
  std::call_once(has_looked_for_ids_, [&] {
    has_ids_ = std::ranges::any_of(fields_, [](const Field& field) { return field.id.has_value(); });
  });
  return has_ids_;
}

const Field* FieldIndex::find(std::string_view name) const {
  const Places places = named(name);
  return places.empty() ? nullptr : &fields_[places.front()];
}

}  // namespace parquetfs::inline value
