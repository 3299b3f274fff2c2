#pragma once

#include <random>
#include <string>

#include "core/value/column.h"

namespace parquetfs::views::format {

/// Draws types and values that favour the edges of the formats.
class RandomColumns {
 public:
  explicit RandomColumns(uint64_t seed) : random_(seed) {}

  size_t below(size_t bound) { return random_() % bound; }
  std::string text();
  Type type(int depth);
  /// With or without nulls and dictionaries. `parent` says which slots must be null.
  void fill(const Type& type, size_t count, Column& out, const Column* parent = nullptr);

 private:
  /// `bits` is about the size of a number.
  Value scalar(const Type& type, size_t bits);
  double real(const Type& type, size_t bits);
  std::string bytes(size_t count);
  void fill_scalars(size_t count, Column& out);

  std::mt19937_64 random_;
};

}  // namespace parquetfs::views::format
