#include "core/value/field_index.h"

#include <gtest/gtest.h>

#include "core/base/text.h"

namespace parquetfs::inline value {
namespace {

template <typename Fits>
FieldIndex::Places searched(std::span<const Field> fields, Fits fits) {
  FieldIndex::Places places;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fits(fields[i])) places.push_back(i);
  }
  return places;
}

TEST(FieldIndex, FindsWhatASearchDoesBeforeAndAfterItHasTables) {
  // Among them are letters that have several small forms, the Kelvin sign, and bytes that are not UTF-8.
  const std::vector<std::string> names{"",  "a", "A", "ab", "σ", "ς", "Σ", "k", "\u212A", "s",
                                       "ſ", "ß", "ẞ", "ǆ",  "ǅ", "i", "İ", "ı", "a\xFF",  "absent"};
  std::vector<Field> fields;
  for (size_t i = 0; i < 50; ++i) {
    fields.push_back({names[i % (names.size() - 1)], Type::integer(64)});
    if (i % 3 != 0) fields.back().id = static_cast<int32_t>(i % 7) - 1;
  }
  const FieldIndex index(fields);
  EXPECT_TRUE(index.has_ids());
  for (size_t i = 0; i < 3 * names.size(); ++i) {
    const std::string& name = names[i % names.size()];
    const int32_t id = static_cast<int32_t>(i % 9) - 2;
    const AnyCase is_name(name);
    EXPECT_EQ(index.named(name), searched(fields, [&](const Field& field) { return field.name == name; })) << name;
    EXPECT_EQ(index.named_in_any_case(name), searched(fields, [&](const Field& field) { return is_name(field.name); }))
        << name;
    EXPECT_EQ(index.with_id(id), searched(fields, [&](const Field& field) { return field.id == id; })) << id;
  }
}

}  // namespace
}  // namespace parquetfs::inline value
