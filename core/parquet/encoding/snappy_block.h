#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace parquetfs::parquet {

/// Expands the elements of a Snappy stream, which follow its length. It touches nothing outside the two ranges.
class SnappyExpander {
 public:
  SnappyExpander(std::string_view elements, std::span<char> out);

  /// Goes on until at least `size` bytes are there. False at damage, or if the elements end first.
  bool expand_to(size_t size);
  /// Goes on to the end. False unless the elements are sound and fill `out` exactly.
  bool finish() { return expand_to(out_.size()) && read_ == in_.size(); }
  /// The bytes at the front of `out` that are final, also after a failure.
  size_t written() const { return written_; }

 private:
  void expand_parsed(size_t size);
  void expand_usual(size_t size);
  bool expand_one();
  bool take_number(size_t bytes, size_t& number);
  bool copy(size_t offset, size_t length);

  std::string_view in_;
  std::span<char> out_;
  bool parses_ahead_;
  size_t read_ = 0;
  size_t written_ = 0;
};

}  // namespace parquetfs::parquet
