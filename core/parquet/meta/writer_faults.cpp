#include "core/parquet/meta/writer_faults.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <climits>

#include "core/parquet/meta/footer.h"

namespace parquetfs::parquet {
namespace {

using Release = std::array<int, 3>;

constexpr Release kAlways{};
constexpr Release kNever{INT_MAX};

/// From "<name> version <major>.<minor>.<patch><suffix> (build <hash>)", of which any part may be missing.
struct WriterIdentity {
  std::string_view name;
  Release release{};  ///< With no version, older than any.
  bool is_preview = false;

  bool is_before(Release fixed) const { return release < fixed || (release == fixed && is_preview); }
};

/// The name under which a writer is listed here.
std::string_view listed_name(std::string_view name) {
  if (name.empty()) return "parquet-mr";
  if (name.starts_with("fastparquet")) return "fastparquet";
  if (name.starts_with("parquet-dotnet")) return "Parquet.Net";
  if (name == "parquet.js" || name.ends_with("parquetjs")) return "parquetjs";
  if (name.ends_with("/parquet-go")) return "github.com/parquet-go/parquet-go";
  return name;
}

WriterIdentity identify_writer(std::string_view created_by) {
  const std::string_view name = created_by.substr(0, created_by.find(' '));
  WriterIdentity writer{.name = listed_name(name)};
  std::string_view rest = created_by.substr(name.size());
  constexpr std::string_view kMarker = " version";
  if (const size_t marker = rest.find(kMarker); marker != std::string_view::npos) {
    rest.remove_prefix(marker + kMarker.size());
  }
  rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" v")));
  for (int& number : writer.release) {
    rest.remove_prefix(
        static_cast<size_t>(std::from_chars(rest.data(), rest.data() + rest.size(), number).ptr - rest.data()));
    if (!rest.starts_with('.')) break;
    rest.remove_prefix(1);
  }
  writer.is_preview = writer.release != kAlways && !rest.empty() && rest[0] != ' ' && rest[0] != '(';
  return writer;
}

bool any_column(const Leaf& /*leaf*/) { return true; }
bool byte_arrays(const Leaf& leaf) { return leaf.physical == Physical::kByteArray; }
bool bytes_columns(const Leaf& leaf) { return byte_arrays(leaf) || leaf.physical == Physical::kFixedLenByteArray; }
bool all_but_strings(const Leaf& leaf) { return leaf.type.kind != Kind::kString; }
bool floats(const Leaf& leaf) { return leaf.type.kind == Kind::kFloat; }
bool uuids(const Leaf& leaf) { return leaf.type.kind == Kind::kUuid; }
bool decimals(const Leaf& leaf) { return leaf.type.kind == Kind::kDecimal; }
bool byte_array_decimals(const Leaf& leaf) { return decimals(leaf) && byte_arrays(leaf); }
bool unsigned_integers(const Leaf& leaf) { return !leaf.type.is_signed; }
bool uint64s(const Leaf& leaf) { return leaf.type.is_uint64(); }
bool unsigned_orders(const Leaf& leaf) { return bytes_columns(leaf) || unsigned_integers(leaf); }
bool struct_fields(const Leaf& leaf) { return leaf.path.size() > 1; }

/// The fault is in how numbers are compared as bytes, so it takes in float16 and integers of 128 bits.
bool numbers_in_bytes(const Leaf& leaf) {
  return leaf.physical == Physical::kFixedLenByteArray || byte_array_decimals(leaf);
}

bool fine_times(const Leaf& leaf) {
  return (leaf.type.kind == Kind::kTimestamp || leaf.type.kind == Kind::kTime) && leaf.type.scale > 3;
}

struct WrongStatistic {
  std::string_view writer;
  Release fixed_in;
  Statistic statistic;
  bool (*affects)(const Leaf&);
  std::string_view why;
  bool needs_dictionary = false;
};

constexpr bool kWithDictionary = true;
constexpr std::string_view kMisorderedBytes = "this writer misorders numbers stored as bytes";
constexpr std::string_view kSignedOrder = "this writer may order unsigned integers as signed";
constexpr std::string_view kOverwrittenBytes = "this writer may store garbage for bytes";
constexpr std::string_view kFirstCategories = "this writer may take a category's bounds from its first rows";
constexpr std::string_view kUncountedNulls = "this writer may miscount nulls";

// Statistics inside lists and maps are never used, and a NaN bound never is, so their faults are not listed.
constexpr auto kWrongStatistics = [] {
  using enum Statistic;
  return std::to_array<WrongStatistic>({
      // PARQUET-251.
      {"parquet-mr", {1, 8, 0}, kBounds, bytes_columns, "an old or unnamed writer may store garbage for bytes"},

      // Arrow C++ called itself parquet-cpp before 4.0. PARQUET-686, PARQUET-1655, arrow#10729, #15042 and #34107.
      // The null counts of categories are still wrong in 10.0.1: see tests/data/old_arrow.
      {"parquet-cpp", {1, 3, 0}, kBounds, unsigned_orders, "this old writer ordered every type as signed"},
      {"parquet-cpp", kNever, kBounds, numbers_in_bytes, kMisorderedBytes},
      {"parquet-cpp", kNever, kNullCount, byte_arrays, kUncountedNulls, kWithDictionary},
      {"parquet-cpp", kNever, kBounds, byte_arrays, kFirstCategories, kWithDictionary},
      {"parquet-cpp-arrow", {11, 0, 0}, kNullCount, byte_arrays, kUncountedNulls, kWithDictionary},
      {"parquet-cpp-arrow", {12, 0, 0}, kBounds, byte_arrays, kFirstCategories, kWithDictionary},

      // arrow-rs#641, #659, #660, #1532, #2015, #2046, #306, #5154, #6310, #10860 and #11073.
      {"parquet-rs", {5, 2, 0}, kBounds, any_column, "this old writer's bounds may be wrong"},
      {"parquet-rs", {13, 0, 0}, kBounds, numbers_in_bytes, kMisorderedBytes},
      {"parquet-rs", {13, 0, 0}, kBounds, unsigned_integers, kSignedOrder},
      {"parquet-rs", {19, 0, 0}, kNullCount, any_column, kUncountedNulls},
      {"parquet-rs", {53, 0, 0}, kPageBounds, any_column, "this writer's page bounds may be cut or empty"},
      {"parquet-rs", kNever, kBounds, byte_array_decimals, kMisorderedBytes},

      // arrow-go, which says 18.0.0-SNAPSHOT up to 18.2. arrow-go#210, #917 and #1164; its dictionary arrays leave
      // empty text out of the minimum, and give a page the statistics of a whole write.
      {"parquet-go", {18, 1, 0}, kBounds, unsigned_integers, kSignedOrder},
      {"parquet-go", {18, 7, 0}, kBounds, bytes_columns, kOverwrittenBytes},
      {"parquet-go", kNever, kBounds, byte_arrays, "this writer may leave empty text out of bounds", kWithDictionary},
      {"parquet-go", kNever, kPageBounds, any_column, "this writer may give a page others' bounds", kWithDictionary},
      {"parquet-go", kNever, kBloomFilter, any_column, "this writer may leave the filter empty", kWithDictionary},

      // parquet-go#53, #92, #459 and #595.
      {"github.com/parquet-go/parquet-go", {0, 21, 0}, kBounds, bytes_columns, kOverwrittenBytes},
      {"github.com/parquet-go/parquet-go", {0, 20, 0}, kPageBounds, any_column, "this writer may mix up page indexes"},
      {"github.com/parquet-go/parquet-go", {0, 28, 0}, kBounds, floats, "this writer lets NaN into its bounds"},
      {"github.com/parquet-go/parquet-go", kNever, kBounds, numbers_in_bytes, kMisorderedBytes},

      // IMPALA-6527.
      {"impala", {3, 0, 0}, kBounds, floats, "this writer lets NaN into its bounds"},

      // Releases before 1.1 give no version. duckdb#4907.
      {"DuckDB", {1, 1, 0}, kBounds, byte_arrays, "this old writer's maximum of text may be too low"},

      // parquet-dotnet#769, #758 and #14; it orders text by UTF-16 code units.
      {"Parquet.Net", kNever, kBounds, fine_times, "this writer may store these bounds in milliseconds"},
      {"Parquet.Net", kNever, kBounds, bytes_columns, "this writer orders text and UUIDs as .NET does"},

      // It compares and hashes JavaScript's values, not the stored values, and its null counts run on across pages.
      {"parquetjs", kNever, kBounds, any_column, "this writer compares values before it converts them"},
      {"parquetjs", kNever, kBloomFilter, all_but_strings, "this writer hashes a value's text"},

      // Early Polars wrote through Arrow2. polars#29347, #16683, #7842 and arrow2#1414.
      {"Polars", {1, 0, 0}, kBounds, uint64s, "this writer may order uint64 as signed"},
      {"Polars", kNever, kBounds, numbers_in_bytes, kMisorderedBytes},
      {"Arrow2", kNever, kBounds, any_column, "this old writer's bounds may be wrong"},
      {"Arrow2", kNever, kNullCount, any_column, kUncountedNulls, kWithDictionary},

      {"fastparquet", kNever, kBounds, any_column, "this writer may order categories, not values", kWithDictionary},

      // ClickHouse#83754, #53067, #103039 and #103692.
      {"ClickHouse", {25, 8, 0}, kBounds, decimals, kMisorderedBytes},
      {"ClickHouse", {23, 9, 0}, kBounds, floats, "this old writer's bounds may be wrong"},
      {"ClickHouse", kNever, kPageBounds, byte_arrays, "this writer may store a long bound as empty"},
      {"ClickHouse", kNever, kBounds, uuids, kOverwrittenBytes},

      // cudf#15281. It gave no name before 24.02, when it also left out the nulls of structs (cudf#12938).
      {"cudf", {24, 6, 0}, kBounds, decimals, "this writer may store 0 for a decimal's bounds"},
      {"parquet-mr", {0, 0, 1}, kBounds, decimals, "an unnamed writer may store 0 for a decimal's bounds"},
      {"parquet-mr", {0, 0, 1}, kNullCount, struct_fields, kUncountedNulls},

      // hyparquet-writer#31 and #38.
      {"hyparquet", kNever, kBounds, bytes_columns, "this writer may cut a maximum without rounding it up"},
      {"hyparquet", kNever, kBounds, decimals, kOverwrittenBytes},
  });
}();
static_assert(kWrongStatistics.size() <= sizeof(WriterFaults::listed) * CHAR_BIT);

/// The first releases that have no known fault but those above.
struct SoundWriter {
  std::string_view writer;
  Release statistics;
  Release offset_index;
};

constexpr auto kSoundWriters = std::to_array<SoundWriter>({
    {"parquetfs", kAlways, kAlways},
    {"parquet-mr", {1, 10, 0}, {1, 11, 0}},
    {"parquet-cpp-arrow", {12, 0, 0}, {12, 0, 0}},
    {"parquet-rs", {53, 0, 0}, {43, 0, 0}},
    {"datafusion", {42, 0, 0}, {28, 0, 0}},  // These two write through arrow-rs.
    {"delta-rs", kNever, kAlways},
    {"DuckDB", {1, 1, 0}, kNever},
    {"Polars", kNever, kAlways},
});

bool has_dictionary(const Chunk& chunk) {
  return chunk.dictionary_page_offset > 0 || chunk.lists(Encoding::kPlainDictionary) ||
         chunk.lists(Encoding::kRleDictionary);
}

}  // namespace

std::string_view WriterFaults::why_wrong(Statistic statistic, const Leaf& leaf, const Chunk* chunk) const {
  for (uint64_t rest = listed; rest != 0; rest &= rest - 1) {
    const WrongStatistic& fault = kWrongStatistics[static_cast<size_t>(std::countr_zero(rest))];
    const bool is_named =
        fault.statistic == statistic || (fault.statistic == Statistic::kBounds && statistic == Statistic::kPageBounds);
    const bool fits_chunk = !fault.needs_dictionary || chunk == nullptr || has_dictionary(*chunk);
    if (is_named && fits_chunk && fault.affects(leaf)) return fault.why;
  }
  return {};
}

WriterFaults faults_of(std::string_view created_by) {
  const WriterIdentity writer = identify_writer(created_by);
  WriterFaults faults;
  for (size_t i = 0; i < kWrongStatistics.size(); ++i) {
    const WrongStatistic& fault = kWrongStatistics[i];
    if (fault.writer == writer.name && writer.is_before(fault.fixed_in)) faults.listed |= uint64_t{1} << i;
  }
  const auto* sound = std::ranges::find(kSoundWriters, writer.name, &SoundWriter::writer);
  if (sound != kSoundWriters.end()) {
    faults.sound_statistics = !writer.is_before(sound->statistics);
    faults.sound_offset_index = !writer.is_before(sound->offset_index);
  }
  const bool is_java = writer.name == "parquet-mr";
  faults.carried_prefixes = is_java && writer.is_before({1, 8, 0});
  faults.short_chunk_sizes = is_java && writer.is_before({1, 2, 9});
  faults.unflagged_compression = writer.name == "parquet-cpp";
  faults.nan_pages = faults.inflated_null_counts = writer.name == "Polars" || writer.name == "Arrow2";
  return faults;
}

}  // namespace parquetfs::parquet
