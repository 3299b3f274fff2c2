#include "tests/views/format/random_columns.h"

#include <cmath>

namespace parquetfs::views::format {

std::string RandomColumns::bytes(size_t count) {
  std::string out(count, '\0');
  for (char& byte : out) byte = static_cast<char>(random_());
  return out;
}

std::string RandomColumns::text() {
  static constexpr std::string_view kAscii = ",\"\r\n\t;|\\=+-@\b\f\x1F\x7F <L";
  static constexpr std::string_view kCharacters[] = {"\u0080", "\u07FF",     "\u0800",    "\uD7FF",
                                                     "\uE000", "\U00010000", "\U0010FFFF"};
  static constexpr std::string_view kEdges = "\x80\x8F\x90\x9F\xA0\xBF\xC0\xC1\xC2\xE0\xED\xEF\xF0\xF4\xF5\xFF";
  const size_t size = below(size_t{1} << below(9));
  const size_t rarity = size_t{2} << below(7);
  const size_t kinds = 1 + below(4);
  std::string out;
  while (out.size() < size) {
    const size_t kind = below(rarity) == 0 ? below(kinds) : SIZE_MAX;
    std::string piece = kind == 0 ? std::string(1, kAscii[below(kAscii.size())]) : "x";
    if (kind == 1 || kind == 2) piece = kCharacters[below(std::size(kCharacters))];
    if (kind == 2) piece[below(2)] = kEdges[below(kEdges.size())];
    out += kind == 3 ? bytes(1) : piece;
  }
  return out.substr(0, size);
}

Type RandomColumns::type(int depth) {
  if (depth > 0 && below(2) == 0) {
    Type nested = Type::of(std::array{Kind::kList, Kind::kMap, Kind::kStruct}[below(3)]);
    const size_t children = nested.kind == Kind::kList ? 1 : nested.kind == Kind::kMap ? 2 : below(4);
    for (size_t i = 0; i < children; ++i) nested.children.push_back({text(), type(depth - 1)});
    return nested;
  }
  const int unit = 3 + 3 * static_cast<int>(below(3));
  switch (below(16)) {
    case 0: return Type::integer(64, below(4) != 0);
    case 1: return Type::floating(16 << below(3));
    case 2: return Type::floating(64);
    case 3: return Type::decimal(18, static_cast<int>(below(10)));
    case 4: return Type::decimal(18 + 20 * static_cast<int>(below(3)), static_cast<int>(below(19)));
    case 5: return Type::time(unit);
    case 6: return Type::timestamp(unit, below(2) == 0);
    case 7: return Type::int96_timestamp();
    case 8: return Type::of(std::array{Kind::kNull, Kind::kBool, Kind::kUuid, Kind::kInterval}[below(4)]);
    case 9: return Type::of(Kind::kDate);
    case 10: return Type::of(Kind::kBinary);
    case 11: return Type::integer(64);
    default: return {.kind = Kind::kString, .numeral = below(8) == 0};
  }
}

double RandomColumns::real(const Type& type, size_t bits) {
  if (bits > 40 && below(20) == 0) return std::array<double, 4>{NAN, INFINITY, -INFINITY, -0.0}[below(4)];
  if (type.bits == 16) return std::ldexp(static_cast<double>(below(2048)), static_cast<int>(below(30)) - 24);
  const auto whole = static_cast<double>(static_cast<int64_t>(random_()) >> (63 - std::min<size_t>(below(bits), 63)));
  const double value = whole / std::pow(10, below(1 + bits % 11));
  return type.bits == 32 ? static_cast<float>(value) : value;
}

Value RandomColumns::scalar(const Type& type, size_t bits) {
  const size_t most_bits = type.storage() == Storage::kInt128 ? 2 * bits : bits;
  const Int128 number = static_cast<Int128>(UInt128{random_()} << 64 | random_()) >> (127 - below(most_bits));
  switch (type.kind) {
    case Kind::kNull: return {};
    case Kind::kBool: return number & 1;
    case Kind::kFloat: return real(type, bits);
    case Kind::kString:
      return type.numeral ? std::to_string(static_cast<int64_t>(number)) : text().substr(0, bits * bits / 8);
    case Kind::kBinary: return text();
    case Kind::kUuid: return bytes(16);
    case Kind::kInterval: return bytes(12);
    default: return type.storage() == Storage::kBytes ? Value(bytes(below(30))) : number;
  }
}

void RandomColumns::fill_scalars(size_t count, Column& out) {
  const Type& type = *out.type;
  const size_t bits = below(4) == 0 ? 64 : 1 + below(64);
  if (type.kind == Kind::kNull || below(2) == 0) {
    Array<uint8_t> valid = std::exchange(out.valid, {});
    for (size_t i = 0; i < count; ++i) append_value(out, valid.empty() || valid[i] != 0 ? scalar(type, bits) : Value());
    return;
  }
  auto dictionary = std::make_shared<Dictionary>();
  const size_t entries = 1 + below(1 + count);
  dictionary->entries.reset(type);
  for (size_t i = 0; i < entries; ++i) append_value(dictionary->entries, scalar(type, bits));
  append_blank_entry(dictionary->entries);
  dictionary->uses = below(2) * 1'000'000;
  for (size_t i = 0; i < count; ++i) out.indices.push_back(out.is_null(i) ? entries : below(entries));
  out.dictionary = dictionary;
  out.size = count;
}

void RandomColumns::fill(const Type& type, size_t count, Column& out, const Column* parent) {
  out.reset(type);
  const size_t nulls_in_four = below(2) * below(5);
  if (nulls_in_four > 0 || (parent != nullptr && !parent->valid.empty())) {
    for (size_t i = 0; i < count; ++i) {
      out.valid.push_back(below(4) < nulls_in_four || (parent != nullptr && parent->is_null(i)) ? 0 : 1);
    }
  }
  if (!type.is_nested()) return fill_scalars(count, out);
  out.size = count;
  const bool is_struct = type.kind == Kind::kStruct;
  if (!is_struct) {
    out.offsets.push_back(0);
    for (size_t i = 0; i < count; ++i) out.offsets.push_back(out.offsets[i] + (out.is_null(i) ? 0 : below(4)));
  }
  for (size_t i = 0; i < type.children.size(); ++i) {
    fill(type.children[i].type, is_struct ? count : out.offsets[count], out.children[i], is_struct ? &out : nullptr);
  }
}

}  // namespace parquetfs::views::format
