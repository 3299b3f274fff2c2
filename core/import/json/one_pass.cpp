#include "core/import/json/one_pass.h"

#include "core/base/error.h"
#include "core/json/reader.h"
#include "core/value/parse/time.h"

namespace parquetfs::import {
namespace {

using Is = json::Json::Is;

/// Adds a scalar whose value is known already, if the type plainly holds it.
bool append_glimpsed(const Glimpse& glimpse, const Type& type, Column& column) {
  const auto append = [&](auto value) {
    append_filled(value, column);
    return true;
  };
  const bool is_double = type.kind == Kind::kFloat && type.bits == 64;
  if (const auto* whole = std::get_if<int64_t>(&glimpse)) {
    if (type.kind == Kind::kInt && type.bits == 64 && type.is_signed && !type.duration_scale) return append(*whole);
    return is_double && append(static_cast<double>(*whole));
  }
  if (const auto* real = std::get_if<double>(&glimpse)) return is_double && append(*real);
  const auto* moment = std::get_if<Moment>(&glimpse);
  if (moment == nullptr || type.wide || (type.kind != Kind::kDate && type.kind != Kind::kTimestamp)) return false;
  const std::optional<int64_t> ticks = ticks_of(*moment, type);
  return ticks && append(*ticks);
}

class OnePass {
 public:
  OnePass(std::span<const std::string> nulls, JsonShape& shape) : nulls_(nulls), rows_(shape) {}

  bool read_row(std::string_view text, const Conversion& conversion, Column& columns) {
    // The general way counts the elements of a long row first, so that its columns need not grow step by step.
    constexpr size_t kLongestInOnePass = size_t{1} << 20;
    if (text.size() > kLongestInOnePass) return false;
    allowed_bytes_ += kDenseFactor * text.size();
    reader_.start(text, kMaxRowDepth, /*has_bare_floats=*/true);
    return read_value(conversion, rows_, columns) && reader_.finish();
  }

 private:
  [[gnu::always_inline]] bool read_value(const Conversion& conversion, JsonShape& shape, Column& column) {
    json::Token token;
    if (!reader_.next(token)) return false;
    if (!token.is_nested()) return take_scalar(token, conversion, shape, column);
    const Kind kind = conversion.type().kind;
    if (token.is == Is::kArray) return kind == Kind::kList && read_list(conversion, shape, column);
    if (kind == Kind::kStruct) return read_struct(conversion, shape, column);
    return kind == Kind::kMap && read_map(conversion, shape, column);
  }

  [[gnu::always_inline]] bool take_scalar(const json::Token& token, const Conversion& conversion, JsonShape& shape,
                                          Column& column) {
    if (token.is == Is::kNull || token.is_among(nulls_)) {
      append_value(column, {});
      return true;
    }
    const Type& type = conversion.type();
    if (append_glimpsed(shape.observe_scalar(token), type, column)) return true;
    if (token.is == Is::kNumber && json::is_past_any_double(token.text)) return false;
    if (type.kind == Kind::kString) {
      append_filled(column.arena.copy(token.text), column);
    } else if (type.kind == Kind::kBool && token.is == Is::kBool) {
      append_filled(int64_t{token.text == "true" ? 1 : 0}, column);
    } else {
      conversion.append({.is = token.is, .text = token.text}, column);
    }
    return true;
  }

  bool read_struct(const Conversion& conversion, JsonShape& shape, Column& column) {
    shape.observe_object();
    add_filled_slot(column);
    size_t likely = 0, likely_in_shape = 0, members = 0;
    const bool fits = reader_.items(Is::kObject, [&](std::string_view key) {
      const std::optional<size_t> place =
          conversion.keys.is_at(key, likely) ? likely : conversion.keys.find(key, likely);
      if (!place || column.children[*place].size == column.size) return false;
      likely = *place + 1;
      ++members;
      JsonShape& member = shape.observe_key(key, likely_in_shape, rows_);
      return read_value(conversion.children[*place], member, column.children[*place]);
    });
    if (!fits || members == column.children.size()) return fits;
    for (Column& child : column.children) {
      if (child.size < column.size) append_value(child, {});
    }
    return true;
  }

  bool read_list(const Conversion& conversion, JsonShape& shape, Column& column) {
    JsonShape& element = shape.observe_array(rows_);
    return read_elements(Is::kArray, conversion, column, [&](std::string_view /*key*/) {
      return read_value(conversion.children.back(), element, column.children.back());
    });
  }

  bool read_map(const Conversion& conversion, JsonShape& shape, Column& column) {
    if (conversion.children.front().type().kind != Kind::kString) return false;
    shape.observe_object();
    Column& keys = column.children.front();
    const size_t first = keys.size;
    size_t likely = 0;
    const bool fits = read_elements(Is::kObject, conversion, column, [&](std::string_view key) {
      append_filled(keys.arena.copy(key), keys);
      return read_value(conversion.children.back(), shape.observe_key(key, likely, rows_), column.children.back());
    });
    keys_.clear();
    keys_.append({keys.data<std::string_view>() + first, keys.size - first});
    return fits && !repeated_key({keys_.data(), keys_.size()});
  }

  template <typename ReadElement>
  bool read_elements(Is is, const Conversion& conversion, Column& column, const ReadElement& read_element) {
    const size_t bytes_of_each = conversion.has_wide_elements ? conversion.children_bytes : 0;
    add_filled_slot(column);
    if (column.offsets.empty()) column.offsets.push_back(0);
    const bool fits = reader_.items(is, [&](std::string_view key) {
      wide_bytes_ += bytes_of_each;
      return wide_bytes_ <= allowed_bytes_ && read_element(key);
    });
    column.offsets.push_back(static_cast<uint32_t>(column.children.back().size));
    return fits;
  }

  const std::span<const std::string> nulls_;
  JsonShape& rows_;
  json::Reader reader_;
  Array<std::string_view> keys_;
  size_t wide_bytes_ = 0, allowed_bytes_ = kLeastWideBytes;
};

}  // namespace

bool convert_in_one_pass(std::span<const JsonRow> rows, std::span<const std::string> nulls,
                         const Conversion& conversion, JsonShape& shape, Column& columns) {
  try {
    OnePass pass(nulls, shape);
    return std::ranges::all_of(rows, [&](const JsonRow& row) { return pass.read_row(row.text, conversion, columns); });
  } catch (const Error&) {
    return false;
  }
}

}  // namespace parquetfs::import
