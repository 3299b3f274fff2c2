#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "core/value/value.h"

namespace parquetfs::views {

/// Writes indented JSON as it goes, since a wide footer is too large to hold as a tree.
/// Any bytes make a valid string: invalid UTF-8 becomes U+FFFD.
class JsonWriter {
 public:
  /// `body` writes a key() and a value for each member.
  void object(std::invocable auto&& body) {
    open('{');
    body();
    close('}');
  }
  void array(std::invocable auto&& body) {
    open('[');
    body();
    close(']');
  }
  JsonWriter& key(std::string_view name);

  void string(std::string_view text);
  void number(std::integral auto value) { bare(std::to_string(value)); }
  void boolean(bool value) { bare(value ? "true" : "false"); }
  void null() { bare("null"); }
  /// As a `.jsonl` view prints it.
  void scalar(const Type& type, const Value& value);

  /// The document and a newline.
  std::string finish() && { return std::move(out_ += '\n'); }

 private:
  void open(char bracket);
  void close(char bracket);
  void bare(std::string_view text);
  void start_item();
  void start_line();

  std::string out_;
  size_t depth_ = 0;
  bool after_key_ = false;
  bool after_item_ = false;
};

}  // namespace parquetfs::views
