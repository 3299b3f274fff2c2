#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/parquet/meta/schema_element.h"
#include "core/parquet/write/file_options.h"

namespace parquetfs::parquet {

/// One of the columns on the way from a batch down to a leaf.
struct PathStep {
  size_t index = 0;        ///< Among the batch's columns, or the children of the step before.
  uint8_t definition = 0;  ///< The level at which it is not null.
  bool optional = false;
  bool repeats = false;  ///< A list or a map.
};

/// How the values of one scalar are stored.
struct LeafPlan {
  std::span<const Field> columns;  ///< The source's, for messages.
  const Type* type = nullptr;
  std::string name;  ///< For messages.
  std::vector<PathStep> steps;
  std::vector<std::string_view> path;  ///< In the file's schema.
  Physical physical = Physical::kInt32;
  size_t width = 0;  ///< The bytes of a value: 0 if they vary, and 1 for a boolean.
  uint8_t max_definition = 0;
  uint8_t max_repetition = 0;
  bool has_order = true;
  bool has_bloom_filter = false;
  size_t element = 0;                       ///< Its place in the file's schema.
  std::span<const std::string> categories;  ///< What each of its dictionaries starts with.
};

/// What every row group of a file shares. It points into itself, so it stays where it is made.
struct WriterPlan {
  /// Throws, naming the column, for a type that cannot be written, and for a level that the codec does not have.
  WriterPlan(std::vector<Field> its_fields, FileOptions its_options);
  WriterPlan(const WriterPlan&) = delete;
  WriterPlan& operator=(const WriterPlan&) = delete;

  const std::vector<Field> fields;
  const FileOptions options;
  std::vector<SchemaElement> elements;  ///< Depth first, from the root.
  std::vector<LeafPlan> leaves;

  struct SortedLeaf {
    size_t leaf;
    bool descending;
    bool nulls_first;
  };
  std::vector<SortedLeaf> sorted_by;
};

}  // namespace parquetfs::parquet
