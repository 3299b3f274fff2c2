#include "core/table/delta/data_files.h"

#include <algorithm>
#include <string>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/table/packing.h"
#include "core/value/parse/parse.h"
#include "core/value/print/print.h"

namespace parquetfs::table::delta {
namespace {

/// Five letters make four bytes. Rust's writers start the last five with a `#` for each byte that it lacks.
std::string decode_z85(std::string_view text) {
  constexpr std::string_view kLetters =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
  constexpr size_t kGroup = 5;
  const auto require = [](bool holds) {
    if (!holds) corrupt("its 'pathOrInlineDv' is not valid Z85");
  };
  require(text.size() % kGroup == 0 && text.find_first_not_of(kLetters) == std::string_view::npos);
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(kGroup)) {
    const size_t lacking = text.size() == kGroup ? text.find_first_not_of('#') : 0;
    require(lacking < 4);
    uint64_t word = 0;
    for (const char letter : text.substr(lacking, kGroup - lacking))
      word = word * kLetters.size() + kLetters.find(letter);
    const size_t size = 4 - lacking;
    require(word >> (8 * size) == 0);
    for (size_t i = size; i-- > 0;) bytes += static_cast<char>(word >> (8 * i));
  }
  return bytes;
}

/// From a folder's name, which may be empty, and a UUID in Z85.
std::string vector_path(std::string_view table, std::string_view text) {
  constexpr size_t kEncodedUuid = 20;
  if (text.size() < kEncodedUuid) corrupt("its 'pathOrInlineDv' is too short to hold a UUID");
  const std::string_view folder = text.substr(0, text.size() - kEncodedUuid);
  const std::string uuid = value_text(Type::of(Kind::kUuid), decode_z85(text.substr(folder.size())));
  return fmt::format("{}{}{}deletion_vector_{}.bin", table, folder, folder.empty() ? "" : "/", uuid);
}

/// A timestamp that names no zone is taken as UTC: the log does not record its writer's.
Value partition_value(const Field& field, std::string_view text) {
  if (text.empty()) return {};
  if (field.type.kind == Kind::kBinary) return std::string(text);
  std::optional<Value> value = parse_value(field.type, text);
  if (!value) corrupt("the value '{}' of the partition column '{}' is no {}", text, field.name, type_name(field.type));
  return std::move(*value);
}

}  // namespace

std::vector<PartitionValue> partition_of(std::string_view packed, const TableSchema& schema) {
  struct Named {
    std::string_view name, text;
  };
  std::vector<Named> given;
  for (Unpacker from{packed}; !from.rest.empty();) given.push_back({from.text(), from.text()});
  std::vector<PartitionValue> values;
  values.reserve(schema.partition_fields.size());
  for (const Field& field : schema.partition_fields) {
    if (field.type.kind == Kind::kUnreadable) {
      values.emplace_back();
      continue;
    }
    const std::string& name = schema.stored_name(field);
    auto found = std::ranges::find(given, name, &Named::name);
    if (found == given.end()) found = std::ranges::find_if(given, AnyCase(name), &Named::name);
    const Value value = found == given.end() ? Value() : partition_value(field, found->text);
    values.push_back({true, value, value});
  }
  return values;
}

DeletionVector vector_described_by(const VectorDescriptor& descriptor, const Locator& locator) {
  try {
    const auto& [storage, text, offset, size, cardinality] = descriptor;
    if (!size) corrupt("'sizeInBytes' must be a whole number that is not negative");
    DeletionVector vector;
    vector.size = *size;
    vector.cardinality = cardinality;
    if (storage == "i") {
      vector.inline_bytes = decode_z85(text);
      if (vector.size == 0 || vector.size > vector.inline_bytes.size()) {
        corrupt("it has {} bytes, but its size is given as {}", vector.inline_bytes.size(), vector.size);
      }
      vector.inline_bytes.resize(vector.size);
      return vector;
    }
    if (storage != "u" && storage != "p") unsupported("the storage type '{}' is not supported", storage);
    vector.path = storage == "u" ? vector_path(locator.base, text) : locator.path_of(text);
    // The file's first byte is its format version.
    vector.offset = offset.value_or(1);
    return vector;
  } catch (Error& error) {
    throw error.at("deletion vector");
  }
}

}  // namespace parquetfs::table::delta
