#include "core/value/geometry/wkt.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/value/print/print.h"

namespace parquetfs::inline value {
namespace {

enum class Figure : uint32_t {
  kPoint = 1,
  kLineString,
  kPolygon,
  kMultiPoint,
  kMultiLineString,
  kMultiPolygon,
  kCollection
};

constexpr auto kFigureNames = std::to_array<std::string_view>(
    {"POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"});

struct WkbHeader {
  bool big_endian = false;
  Figure figure = Figure::kPoint;
  bool has_z = false;
  bool has_m = false;

  size_t dimensions() const { return size_t{2} + (has_z ? 1 : 0) + (has_m ? 1 : 0); }
};

class WkbWalker {
 public:
  /// `out` is null for a walk that only checks.
  WkbWalker(std::string_view wkb, std::string* out) : rest_(wkb), out_(out) {}

  void walk() {
    tagged_geometry(0);
    if (!rest_.empty()) corrupt("a geometry is followed by {} stray bytes", rest_.size());
  }

 private:
  template <typename T>
  T take(bool big_endian) {
    if (rest_.size() < sizeof(T)) corrupt("a geometry is cut short");
    std::array<char, sizeof(T)> bytes{};
    std::copy_n(rest_.begin(), sizeof(T), bytes.begin());
    if (big_endian) std::ranges::reverse(bytes);
    rest_.remove_prefix(sizeof(T));
    return load<T>(bytes.data());
  }

  void write(std::string_view text) {
    if (out_ != nullptr) out_->append(text);
  }

  WkbHeader read_header() {
    // PostGIS sets flags where ISO adds thousands.
    constexpr uint32_t kZFlag = 1U << 31;
    constexpr uint32_t kMFlag = 1U << 30;
    constexpr uint32_t kSridFlag = 1U << 29;
    const auto order = take<uint8_t>(false);
    if (order > 1) corrupt("a geometry has the unknown byte order {}", order);
    const auto code = take<uint32_t>(order == 0);
    if ((code & kSridFlag) != 0) take<uint32_t>(order == 0);
    const uint32_t iso = code & ~(kZFlag | kMFlag | kSridFlag);
    const uint32_t figure = iso % 1000;
    const uint32_t extra = iso / 1000;
    if (figure < 1 || figure > kFigureNames.size() || extra > 3)
      unsupported("the geometry type {} is not supported", iso);
    return {order == 0, static_cast<Figure>(figure), (extra & 1) != 0 || (code & kZFlag) != 0,
            (extra & 2) != 0 || (code & kMFlag) != 0};
  }

  void tagged_geometry(int depth) {
    if (depth > kMaxGeometryDepth) past_limit("a geometry is nested deeper than the limit of {}", kMaxGeometryDepth);
    const WkbHeader header = read_header();
    write(kFigureNames[static_cast<size_t>(header.figure) - 1]);
    write(header.has_z ? (header.has_m ? " ZM " : " Z ") : (header.has_m ? " M " : " "));
    body(header, depth);
  }

  void body(const WkbHeader& header, int depth) {
    const auto line = [&] { list(header, [&] { coordinates(header); }); };
    switch (header.figure) {
      case Figure::kPoint: return point(header);
      case Figure::kLineString: return line();
      case Figure::kPolygon: return list(header, line);
      case Figure::kMultiPoint: return members(header, Figure::kPoint);
      case Figure::kMultiLineString: return members(header, Figure::kLineString);
      case Figure::kMultiPolygon: return members(header, Figure::kPolygon);
      case Figure::kCollection: return list(header, [&] { tagged_geometry(depth + 1); });
    }
  }

  /// Every item takes some bytes, so a false count runs out of them.
  template <typename Item>
  void list(const WkbHeader& header, const Item& item) {
    const auto count = take<uint32_t>(header.big_endian);
    for (uint32_t i = 0; i < count; ++i) {
      write(i == 0 ? "(" : ", ");
      item();
    }
    write(count == 0 ? "EMPTY" : ")");
  }

  void members(const WkbHeader& whole, Figure figure) {
    list(whole, [&] {
      const WkbHeader member = read_header();
      if (member.figure != figure || member.has_z != whole.has_z || member.has_m != whole.has_m) {
        corrupt("a {} has a member of another kind", kFigureNames[static_cast<size_t>(whole.figure) - 1]);
      }
      body(member, 0);
    });
  }

  /// The binary form has no empty point, and writers put NaNs for one.
  void point(const WkbHeader& header) {
    const std::string_view start = rest_;
    bool is_empty = true;
    for (size_t i = 0; i < header.dimensions(); ++i) is_empty = std::isnan(take<double>(header.big_endian)) && is_empty;
    if (is_empty) return write("EMPTY");
    rest_ = start;
    write("(");
    coordinates(header);
    write(")");
  }

  void coordinates(const WkbHeader& header) {
    for (size_t i = 0; i < header.dimensions(); ++i) {
      const auto value = take<double>(header.big_endian);
      if (out_ == nullptr) continue;
      std::array<char, kMaxScalarText> digits{};
      std::string_view text(digits.data(), print_float(digits.data(), value, 64));
      if (text.ends_with(".0")) text.remove_suffix(2);
      if (i > 0) write(" ");
      write(text);
    }
  }

  std::string_view rest_;
  std::string* out_;
};

}  // namespace

void check_wkb(std::string_view wkb) { WkbWalker(wkb, nullptr).walk(); }

void append_wkt(std::string_view wkb, std::string& out) { WkbWalker(wkb, &out).walk(); }

}  // namespace parquetfs::inline value
