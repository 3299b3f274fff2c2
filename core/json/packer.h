#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/json/json.h"
#include "core/json/reader.h"

namespace parquetfs::json {

/// Writes one value in the packed form that json.h describes.
class Packer {
 public:
  /// The value will be called `name`. It takes the memory of `spent`, if nothing else refers to that.
  explicit Packer(std::string_view name = {}, Json spent = {}, size_t expected_size = 0);

  /// A key is added as a string, before its value.
  void add_scalar(Json::Is is, std::string_view text);
  void add_nested(Json::Is is, std::invocable auto&& add_items) {
    const size_t head = open(is);
    add_items();
    close(head);
  }
  void add(const Json& json);
  /// Adds the value that starts with `token`, with the strings among `nulls` as nulls. False once the reader has a
  /// flaw.
  bool add_read(Reader& reader, const Token& token, std::span<const std::string> nulls = {});

  Json finish() &&;

 private:
  /// Returns where its head is.
  size_t open(Json::Is is);
  void close(size_t head);

  std::shared_ptr<Buffer> out_;
};

}  // namespace parquetfs::json
