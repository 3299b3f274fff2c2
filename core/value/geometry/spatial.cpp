#include "core/value/geometry/spatial.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/text.h"

namespace parquetfs::inline value {
namespace {

// A type's note is "geometry" or "geography", and then "-binary" if it is stored so. Unless all else is the default,
// " EDGES CRS" or " mixed" follows.

constexpr std::string_view kMixed = " mixed";
constexpr std::string_view kBinary = "-binary";

std::string spatial_word(bool geography, bool is_binary = false) {
  return fmt::format("{}{}", geography ? "geography" : "geometry", is_binary ? kBinary : "");
}

}  // namespace

Type spatial_type(const Spatial& spatial) {
  Type type{.kind = Kind::kGeometry, .note = spatial_word(spatial.is_geography, spatial.is_binary)};
  const std::string_view crs = spatial.crs == "OGC:CRS84" ? std::string_view() : spatial.crs;
  if (spatial.edges != 0 || !crs.empty()) type.note += fmt::format(" {} {}", spatial.edges, crs);
  return type;
}

bool is_geography(const Type& type) { return type.note.starts_with(spatial_word(true)); }

bool is_stored_as_binary(const Type& type) {
  return type.kind == Kind::kGeometry && type.note.starts_with(spatial_word(is_geography(type), true));
}

std::optional<Spatial> spatial_of(const Type& type) {
  Spatial spatial{.is_geography = is_geography(type), .is_binary = is_stored_as_binary(type)};
  const std::string_view rest = std::string_view(type.note).substr(std::min(type.note.find(' '), type.note.size()));
  if (rest == kMixed) return std::nullopt;
  if (rest.empty()) return spatial;
  spatial.crs = {std::from_chars(rest.begin() + 1, rest.end(), spatial.edges).ptr + 1, rest.end()};
  return spatial;
}

std::optional<Type> merge_spatial(const Type& a, const Type& b) {
  if (is_geography(a) != is_geography(b)) return std::nullopt;
  const bool is_binary = is_stored_as_binary(a) && is_stored_as_binary(b);
  const std::optional<Spatial> one = spatial_of(a);
  const std::optional<Spatial> other = spatial_of(b);
  if (one && other && one->edges == other->edges && one->crs == other->crs) {
    return spatial_type({one->is_geography, one->edges, one->crs, is_binary});
  }
  return Type{.kind = Kind::kGeometry, .note = spatial_word(is_geography(a), is_binary).append(kMixed)};
}

std::optional<Type> spatial_named(std::string_view name) {
  const std::string_view word = trimmed(name.substr(0, name.find('(')));
  const bool geography = word == "geography";
  if (!geography && word != "geometry") return std::nullopt;
  constexpr auto kEdges = std::to_array<std::string_view>({"spherical", "vincenty", "thomas", "andoyer", "karney"});
  Spatial spatial{geography};
  if (const size_t open = name.find('('); open != std::string_view::npos) {
    spatial.crs = trimmed(name.substr(open + 1, name.rfind(')') - open - 1));
  }
  if (const size_t comma = spatial.crs.rfind(','); geography && comma != std::string_view::npos) {
    if (const auto* edges = std::ranges::find(kEdges, trimmed(spatial.crs.substr(comma + 1))); edges != kEdges.end()) {
      spatial = {true, static_cast<int>(edges - kEdges.begin()), trimmed(spatial.crs.substr(0, comma))};
    }
  }
  return spatial_type(spatial);
}

}  // namespace parquetfs::inline value
