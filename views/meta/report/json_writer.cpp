#include "views/meta/report/json_writer.h"

#include <cmath>
#include <utility>

#include "core/value/print/print.h"
#include "views/output/text/escape.h"

namespace parquetfs::views {

JsonWriter& JsonWriter::key(std::string_view name) {
  string(name);
  out_ += ": ";
  after_key_ = true;
  return *this;
}

void JsonWriter::string(std::string_view text) { bare(format::escaped(format::Escaping::kJson, text)); }

void JsonWriter::scalar(const Type& type, const Value& value) {
  if (is_null(value)) return null();
  const std::string text = value_text(type, value);
  const bool is_finite_float = type.kind == Kind::kFloat && std::isfinite(std::get<double>(value));
  if (is_finite_float || type.kind == Kind::kBool || type.kind == Kind::kInt || type.kind == Kind::kDecimal) {
    bare(text);
  } else {
    string(text);
  }
}

void JsonWriter::open(char bracket) {
  start_item();
  out_ += bracket;
  ++depth_;
  after_item_ = false;
}

void JsonWriter::close(char bracket) {
  --depth_;
  if (after_item_) start_line();
  out_ += bracket;
  after_item_ = true;
}

void JsonWriter::bare(std::string_view text) {
  start_item();
  out_ += text;
  after_item_ = true;
}

void JsonWriter::start_item() {
  if (std::exchange(after_key_, false) || depth_ == 0) return;
  if (after_item_) out_ += ',';
  start_line();
}

void JsonWriter::start_line() {
  out_ += '\n';
  out_.append(2 * depth_, ' ');
}

}  // namespace parquetfs::views
