#include "core/parquet/write/file_options.h"

namespace parquetfs::parquet {

const Field& field_at(std::span<const Field> fields, const FieldRoute& route) {
  const Field* field = &fields[route.front()];
  for (const size_t child : std::span(route).subspan(1)) field = &field->type.children[child];
  return *field;
}

Type written_type(Type type) {
  if (type.int96) return Type::timestamp(6, true);
  type.wide = type.numeral = false;
  for (Field& child : type.children) child.type = written_type(std::move(child.type));
  return type;
}

}  // namespace parquetfs::parquet
