#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace parquetfs::inline value {

/// Collections inside collections.
inline constexpr int kMaxGeometryDepth = 64;

/// No well-known text is longer than this many times its binary.
inline constexpr size_t kMaxWktExpansion = 4;

/// Throws, with the cause, unless the bytes are exactly one geometry in well-known binary: ISO's, or PostGIS's.
void check_wkb(std::string_view wkb);

/// Appends the geometry as well-known text, such as `POINT Z (30 10.5 40)`. Throws as check_wkb() does.
void append_wkt(std::string_view wkb, std::string& out);

}  // namespace parquetfs::inline value
