#include <fmt/core.h>

#include <clocale>
#include <cwctype>
#include <map>
#include <vector>

#include "core/base/text.h"
#include "core/value/geometry/spatial.h"
#include "core/write/layout/table_writer.h"

namespace parquetfs::write {
namespace {

bool spark_reads(const Type& type) {
  switch (type.kind) {
    case Kind::kFloat: return type.bits != 16;
    case Kind::kDecimal: return type.precision <= 38;
    case Kind::kTimestamp: return type.scale != 9 || type.int96;
    case Kind::kGeometry: return is_stored_as_binary(type);
    case Kind::kTime:
    case Kind::kUuid:
    case Kind::kInterval: return false;
    default: return true;
  }
}

/// Spark compares names in lower case, in any script.
std::vector<wint_t> lower_case(std::string_view name) {
  static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::vector<wint_t> letters;
  while (!name.empty()) {
    const size_t size = first_sequence(name).size;
    wint_t letter = static_cast<uint8_t>(name[0]) & (size == 1 ? 0xFF : 0x7F >> size);
    for (const char byte : name.substr(1, size - 1)) letter = letter << 6 | (byte & 0x3F);
    letters.push_back(utf8 != nullptr ? towlower_l(letter, utf8) : towlower(letter));
    name.remove_prefix(size);
  }
  return letters;
}

void find_refusals(std::span<const Field> fields, const std::string& parent, bool are_named,
                   std::vector<std::string>& found) {
  std::map<std::vector<wint_t>, std::string> names;
  for (const Field& field : fields) {
    const std::string name = !are_named ? parent : parent.empty() ? field.name : parent + '.' + field.name;
    if (const auto [twin, is_new] = names.emplace(lower_case(field.name), name); are_named && !is_new) {
      found.push_back(fmt::format("'{}' and '{}' are one name to it", twin->second, name));
    }
    if (!spark_reads(field.type)) {
      found.push_back(fmt::format("'{}' {} {}", name, are_named ? "is" : "holds", type_name(field.type)));
    }
    find_refusals(field.type.children, name, field.type.kind == Kind::kStruct, found);
  }
}

}  // namespace

std::string spark_refusal(std::span<const Field> fields, std::span<const size_t> in_folders) {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> found;
  std::vector<Field> columns(fields.begin(), fields.end());
  for (const size_t place : in_folders) columns[place].type = Type::of(Kind::kString);
  find_refusals(columns, "", true, found);
  std::string text;
  for (size_t i = 0; i < found.size() && i < kMostNamed; ++i) text += (i == 0 ? "" : ", ") + found[i];
  if (found.size() > kMostNamed) text += fmt::format(", and {} more", found.size() - kMostNamed);
  return text;
}

}  // namespace parquetfs::write
