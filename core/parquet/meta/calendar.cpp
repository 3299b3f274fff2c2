#include "core/parquet/meta/calendar.h"

#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <climits>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "core/base/error.h"
#include "core/parquet/meta/interner.h"
#include "core/value/parse/time.h"
#include "core/value/parse/zone_name.h"
#include "core/value/print/print.h"
#include "core/value/value.h"

namespace parquetfs::parquet {

/// A time zone before 1900, on which Java's two time libraries disagree. The old one, behind the legacy calendar, knows
/// only the modern standard offset. The new one follows the zone's history, back to its local mean time.
class SparkZone {
 public:
  /// By an id as Spark records it. Empty if the time zone database lacks it.
  static std::optional<SparkZone> load(std::string_view id);

  /// The wall clock that the legacy calendar shows at an instant. Both count seconds from 1970.
  int64_t legacy_wall_clock(int64_t instant) const { return instant + standard_offset_; }
  /// When the clocks really showed `wall_clock`. The later instant, if they showed it twice or skipped it.
  int64_t instant_of(int64_t wall_clock) const;

 private:
  explicit SparkZone(absl::TimeZone zone);

  absl::TimeZone zone_;
  int standard_offset_;
};

namespace {

/// Java's abbreviations, which the time zone database does not have.
constexpr auto kJavaZoneAliases = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ACT", "Australia/Darwin"},
    {"AET", "Australia/Sydney"},
    {"AGT", "America/Argentina/Buenos_Aires"},
    {"ART", "Africa/Cairo"},
    {"AST", "America/Anchorage"},
    {"BET", "America/Sao_Paulo"},
    {"BST", "Asia/Dhaka"},
    {"CAT", "Africa/Harare"},
    {"CNT", "America/St_Johns"},
    {"CST", "America/Chicago"},
    {"CTT", "Asia/Shanghai"},
    {"EAT", "Africa/Addis_Ababa"},
    {"ECT", "Europe/Paris"},
    {"IET", "America/Indiana/Indianapolis"},
    {"IST", "Asia/Kolkata"},
    {"JST", "Asia/Tokyo"},
    {"MIT", "Pacific/Apia"},
    {"NET", "Asia/Yerevan"},
    {"NST", "Pacific/Auckland"},
    {"PLT", "Asia/Karachi"},
    {"PNT", "America/Phoenix"},
    {"PRT", "America/Puerto_Rico"},
    {"PST", "America/Los_Angeles"},
    {"SST", "Pacific/Guadalcanal"},
    {"VST", "Asia/Ho_Chi_Minh"},
});

/// The seconds of an offset such as `+08:30`. Java also takes an hour of one digit, and takes any other text for 0.
int java_zone_offset(std::string_view offset) {
  const bool is_short = TextCursor(offset.substr(1)).digits().size() % 2 == 1;
  const std::string padded = fmt::format("{}{}{}", offset.front(), is_short ? "0" : "", offset.substr(1));
  return static_cast<int>(read_zone(padded).value_or(0) * 60);
}

std::optional<absl::TimeZone> find_zone(std::string_view id) {
  const size_t sign = id.find_first_of("+-");
  const std::string_view prefix = id.substr(0, sign);
  // Spark rebases through Java's old library, which takes any offset not spelt with GMT for no offset.
  if (prefix.empty() || prefix == "UTC" || prefix == "UT" || id == "Z") return absl::UTCTimeZone();
  if (prefix == "GMT" && sign != std::string_view::npos) {
    return absl::FixedTimeZone(java_zone_offset(id.substr(sign)));
  }
  for (const auto& [alias, name] : kJavaZoneAliases) {
    if (id == alias) id = name;
  }
  absl::TimeZone zone;
  if (!is_zone_name(id) || !absl::LoadTimeZone(std::string(id), &zone)) return std::nullopt;
  return zone;
}

/// The lowest offset of a year, since Java has no negative summer time. The year is that of Spark's own table of zones:
/// a country that has moved its clocks since then has not changed the files.
int standard_offset_of(absl::TimeZone zone) {
  constexpr int64_t kStartOf2021 = 1'609'459'200;
  constexpr int64_t kSecondsInWeek = 604'800;
  int lowest = INT_MAX;
  for (int week = 0; week < 52; ++week) {
    lowest = std::min(lowest, zone.At(absl::FromUnixSeconds(kStartOf2021 + week * kSecondsInWeek)).offset);
  }
  return lowest;
}

}  // namespace

SparkZone::SparkZone(absl::TimeZone zone) : zone_(zone), standard_offset_(standard_offset_of(zone)) {}

std::optional<SparkZone> SparkZone::load(std::string_view id) {
  const std::optional<absl::TimeZone> zone = find_zone(id);
  return zone ? std::optional(SparkZone(*zone)) : std::nullopt;
}

int64_t SparkZone::instant_of(int64_t wall_clock) const {
  const absl::TimeZone::TimeInfo instants = zone_.At(absl::CivilSecond(1970) + wall_clock);
  return absl::ToUnixSeconds(std::max(instants.pre, instants.post));
}

constexpr int64_t kSecondsInDay = 86'400;
constexpr int64_t kFirstGregorianDay = -141'427;  // 1582-10-15
constexpr int64_t kStartOf1900 = -2'208'988'800;

namespace {

template <typename T>
T divide_down(T value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

/// What to add to a day of the legacy calendar to keep its year, month and day. The calendars agree in the third
/// century, and part by a day at the end of each February that only the Julian one lengthens.
int64_t days_to_add(int64_t day) {
  constexpr int64_t kJulianMarchOfYear0 = -719'470;
  constexpr int64_t kDaysInJulianCentury = 36'525;
  if (day >= kFirstGregorianDay) return 0;
  const int64_t century = divide_down(day - kJulianMarchOfYear0, kDaysInJulianCentury);
  return 2 - century + divide_down(century, 4);
}

int64_t seconds_to_add(int64_t instant, const SparkZone& zone) {
  const int64_t wall_clock = zone.legacy_wall_clock(instant);
  return zone.instant_of(wall_clock + days_to_add(divide_down(wall_clock, kSecondsInDay)) * kSecondsInDay) - instant;
}

}  // namespace

Rebaser::Rebaser(const Type& type, std::string zone, bool refuses)
    : type_(type),
      zone_id_(std::move(zone)),
      refuses_(refuses),
      first_modern_(type.kind == Kind::kDate ? kFirstGregorianDay : kStartOf1900 * ten_to_the(type.scale)) {}

Rebaser::~Rebaser() = default;

void Rebaser::rebase_all(char* values, size_t count) const {
  if (type_.storage() == Storage::kInt128) return rebase_each(reinterpret_cast<Int128*>(values), count);
  rebase_each(reinterpret_cast<int64_t*>(values), count);
}

template <typename T>
void Rebaser::rebase_each(T* values, size_t count) const {
  const auto first_modern = static_cast<T>(first_modern_);
  for (T& value : std::span(values, count)) {
    if (value >= first_modern) [[likely]]
      continue;
    const std::optional<Int128> rebased = rebase(value);
    if (!rebased) refuse(value);
    value = static_cast<T>(*rebased);
  }
}

std::optional<Int128> Rebaser::rebase(Int128 stored) const {
  if (stored >= first_modern_) return stored;
  if (refuses_) return std::nullopt;
  if (type_.kind == Kind::kDate) return stored + days_to_add(static_cast<int64_t>(stored));
  if (zone() == nullptr) return std::nullopt;
  const auto ticks_in_second = static_cast<int64_t>(ten_to_the(type_.scale));
  const auto instant = static_cast<int64_t>(divide_down(stored, ticks_in_second));
  const Int128 rebased = stored + Int128{seconds_to_add(instant, *zone())} * ticks_in_second;
  return storage_range(type_).holds(rebased) ? std::optional(rebased) : std::nullopt;
}

bool Rebaser::keeps_bounds(Int128 min, Int128 max) const {
  const auto move_alike = [&](Int128 a, Int128 b) {
    const std::optional<Int128> new_a = rebase(a);
    const std::optional<Int128> new_b = rebase(b);
    return new_a && new_b && *new_a - a == *new_b - b;
  };
  return move_alike(min, std::min(max, min + reach())) && move_alike(max, std::max(min, max - reach()));
}

Int128 Rebaser::reach() const { return type_.kind == Kind::kDate ? 0 : ten_to_the(type_.scale) * 2 * kSecondsInDay; }

void Rebaser::refuse(Int128 stored) const {
  const std::string text = value_text(type_, stored);
  if (refuses_) {
    unsupported(
        "{} is so old that it is ambiguous, and the file names no calendar: choose --calendar legacy "
        "(Spark 2, Hive) or --calendar corrected",
        text);
  }
  if (zone() == nullptr) {
    unsupported("{} is in Spark's legacy calendar, in the time zone '{}', which tzdata does not have", text, zone_id_);
  }
  corrupt("{} is in Spark's legacy calendar, and out of its type's range in the Gregorian one", text);
}

const SparkZone* Rebaser::zone() const {
  std::call_once(zone_loaded_, [&] {
    if (const std::optional<SparkZone> zone = SparkZone::load(zone_id_)) zone_ = std::make_unique<SparkZone>(*zone);
  });
  return zone_.get();
}

namespace {

/// Major and minor.
using SparkVersion = std::pair<int, int>;

std::optional<SparkVersion> spark_version(const Footer& footer) {
  const std::string_view text = footer.find_key("org.apache.spark.version").value_or("");
  SparkVersion version;
  const auto [dot, error] = std::from_chars(text.begin(), text.end(), version.first);
  if (error != std::errc{}) return std::nullopt;
  if (dot != text.end()) std::from_chars(dot + 1, text.end(), version.second);
  return version;
}

/// The calendar of each kind of column in one file. None is kAuto.
struct FileCalendar {
  Calendar dates;  ///< And INT64 timestamps that are adjusted to UTC.
  Calendar int96;
  Calendar wall_clocks;  ///< The other INT64 timestamps.
  std::string zone;

  bool operator==(const FileCalendar&) const = default;

  static bool is_wall_clock(const Type& type) { return type.kind == Kind::kTimestamp && !type.utc && !type.int96; }

  Calendar of(const Type& type) const {
    if (type.kind != Kind::kDate && type.kind != Kind::kTimestamp) return Calendar::kCorrected;
    if (type.int96) return int96;
    return is_wall_clock(type) ? wall_clocks : dates;
  }
};

FileCalendar calendar_of(const Footer& footer, Calendar fallback) {
  const std::optional<SparkVersion> version = spark_version(footer);
  const auto recorded = [&](std::string_view legacy_key, SparkVersion first_corrected) {
    if (footer.find_key(legacy_key)) return Calendar::kLegacy;
    if (version) return *version < first_corrected ? Calendar::kLegacy : Calendar::kCorrected;
    return fallback == Calendar::kAuto ? Calendar::kCorrected : fallback;
  };
  const Calendar dates = recorded("org.apache.spark.legacyDateTime", {3, 0});
  return {.dates = dates,
          .int96 = recorded("org.apache.spark.legacyINT96", {3, 1}),
          // Spark's TIMESTAMP_NTZ came after the change of calendar, and it never writes one in the old.
          .wall_clocks = version >= SparkVersion{3, 0} ? Calendar::kCorrected : dates,
          .zone = std::string(footer.find_key("org.apache.spark.timeZone").value_or("UTC"))};
}

struct RebasedSchema {
  RebasedSchema(std::shared_ptr<const FileSchema> from, FileCalendar in)
      : stored(std::move(from)), calendar(std::move(in)), schema(*stored) {
    for (Leaf& leaf : schema.leaves) {
      const Calendar own = calendar.of(leaf.type);
      if (own == Calendar::kCorrected) continue;
      const std::string zone = FileCalendar::is_wall_clock(leaf.type) ? "UTC" : calendar.zone.substr(0, kLongestZoneId);
      leaf.rebaser = std::make_shared<Rebaser>(leaf.type, zone, own == Calendar::kException);
    }
  }

  /// Past any real id, so that one cut to this length is still unknown.
  static constexpr size_t kLongestZoneId = 64;

  std::shared_ptr<const FileSchema> stored;
  FileCalendar calendar;
  FileSchema schema;
};

}  // namespace

std::shared_ptr<const FileSchema> schema_with_calendar(Runtime& runtime, const Footer& footer) {
  auto& recent = runtime.shared<Interner<RebasedSchema>>();
  FileCalendar calendar = calendar_of(footer, runtime.options().calendar);
  const auto is_as_stored = [&](const Leaf& leaf) { return calendar.of(leaf.type) == Calendar::kCorrected; };
  if (std::ranges::all_of(footer.schema->leaves, is_as_stored)) return footer.schema;
  const std::shared_ptr<const RebasedSchema> rebased = recent.get(
      std::hash<const FileSchema*>()(footer.schema.get()),
      [&](const RebasedSchema& known) { return known.stored == footer.schema && known.calendar == calendar; },
      [&] { return std::make_shared<const RebasedSchema>(footer.schema, std::move(calendar)); });
  return {rebased, &rebased->schema};
}

}  // namespace parquetfs::parquet
