#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/value/type.h"

namespace parquetfs::inline value {

/// Lists, maps and structs inside each other.
inline constexpr int kMaxDdlDepth = 100;

/// The columns of "id bigint, `first name` string": Spark's spellings, common aliases, and those of type_name().
/// NOT NULL and COMMENT are taken and change nothing. Throws Fault::kUsage, saying where the mistake is.
std::vector<Field> parse_ddl(std::string_view text);

/// Whether two names differ in nothing but the case of ASCII letters.
bool same_letters(std::string_view a, std::string_view b);

/// Letter case aside.
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words);

/// The text as one word of a shell's command.
std::string single_quoted(std::string_view text);

/// One column as parse_ddl() takes it: "`first name` string".
std::string column_ddl(const Field& column);

/// What to type after `--schema`, in a shell, for these columns.
std::string schema_argument(std::span<const Field> columns);

inline std::string schema_argument(std::string_view column, const Type& type) {
  const Field field{std::string(column), type};
  return schema_argument({&field, 1});
}

}  // namespace parquetfs::inline value
