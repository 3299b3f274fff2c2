#pragma once

#include <optional>
#include <string_view>

#include "core/value/type.h"

namespace parquetfs::inline value {

/// What the coordinates of a geometry or geography mean. Nothing that is shown depends on it, but a rewrite keeps it.
struct Spatial {
  bool is_geography = false;
  int edges = 0;           ///< Geographies: the number of the format's EdgeInterpolationAlgorithm.
  std::string_view crs;    ///< Empty for the default, OGC:CRS84.
  bool is_binary = false;  ///< The file stores plain binary, and only GeoParquet's key says what it is.
};

Type spatial_type(const Spatial& spatial);
bool is_geography(const Type& type);
bool is_stored_as_binary(const Type& type);
/// Points into `type`. Nothing for a type that merges files which disagree.
std::optional<Spatial> spatial_of(const Type& type);
/// The type that two spatial types merge to. They must not be equal.
std::optional<Type> merge_spatial(const Type& a, const Type& b);

/// `geometry`, `geometry(CRS)` or `geography(CRS, EDGES)`, as Delta and Iceberg both spell them. Empty for other types.
std::optional<Type> spatial_named(std::string_view name);

}  // namespace parquetfs::inline value
