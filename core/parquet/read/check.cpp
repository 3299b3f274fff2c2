#include "core/parquet/read/check.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/mutex.h"
#include "core/base/parallel.h"
#include "core/parquet/crypto/decryptor.h"
#include "core/parquet/fetch/range_reader.h"
#include "core/parquet/meta/bloom_filter.h"
#include "core/parquet/meta/footer.h"
#include "core/parquet/meta/statistics.h"
#include "core/parquet/meta/stored_statistics.h"
#include "core/parquet/read/chunk_pages.h"
#include "core/parquet/read/leaf_reader.h"
#include "core/value/column.h"
#include "core/value/print/print.h"

namespace parquetfs::parquet {
namespace {

/// The flaws of one chunk. It keeps the first few, so that one ruined chunk cannot drown the others.
class FlawList {
 public:
  FlawList(size_t row_group, size_t leaf) : row_group_(row_group), leaf_(leaf) {}

  void add(std::string_view place, std::string what) {
    if (++count_ <= kMostKept) flaws_.push_back({row_group_, leaf_, std::string(place), std::move(what)});
  }

  /// Runs a step, and makes a flaw of the bad data that it meets. Returns whether it ran to its end.
  template <typename Step>
  bool attempt(std::string_view place, Step step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      if (!error.is_lasting()) throw;
      add(place, error.cause());
      return false;
    }
  }

  std::vector<Flaw> finish() && {
    if (count_ > kMostKept) flaws_.push_back({row_group_, leaf_, "", fmt::format("and {} more", count_ - kMostKept)});
    return std::move(flaws_);
  }

 private:
  static constexpr size_t kMostKept = 10;

  size_t row_group_;
  size_t leaf_;
  size_t count_ = 0;
  std::vector<Flaw> flaws_;
};

/// What decoding found in a page or a chunk.
struct PageSummary {
  uint64_t rows = 0;
  uint64_t present = 0;
  uint64_t nulls = 0;  ///< With null parents and empty lists.
  uint64_t nans = 0;
  Value min, max;  ///< NaN aside. Null if there is no such value.

  /// The column has neither nulls nor a dictionary.
  void add(const Column& values);
  void add(const Type& type, const PageSummary& other);
};

template <typename T, typename Less = std::less<>>
void find_extremes(const Column& column, PageSummary& found, Less less = {}) {
  const T* values = column.data<T>();
  const T* least = nullptr;
  const T* greatest = nullptr;
  for (const T* value = values; value != values + column.size; ++value) {
    if constexpr (std::is_same_v<T, double>) {
      if (std::isnan(*value)) {
        ++found.nans;
        continue;
      }
    }
    if (least == nullptr || less(*value, *least)) least = value;
    if (greatest == nullptr || less(*greatest, *value)) greatest = value;
  }
  if (least == nullptr) return;
  found.min = value_at(column, static_cast<size_t>(least - values));
  found.max = value_at(column, static_cast<size_t>(greatest - values));
}

void find_extremes_by_type(const Column& column, PageSummary& found) {
  const Type& type = *column.type;
  const auto less_decimal = [](std::string_view a, std::string_view b) {
    return std::is_lt(compare_signed_bytes(a, b));
  };
  switch (type.storage()) {
    case Storage::kInt128: return find_extremes<Int128>(column, found);
    case Storage::kDouble: return find_extremes<double>(column, found);
    case Storage::kBytes:
      if (type.kind == Kind::kDecimal) return find_extremes<std::string_view>(column, found, less_decimal);
      return find_extremes<std::string_view>(column, found);
    default: return type.is_uint64() ? find_extremes<uint64_t>(column, found) : find_extremes<int64_t>(column, found);
  }
}

bool has_defined_order(const Footer& footer, size_t index) {
  const Leaf& leaf = footer.schema->leaves[index];
  if (leaf.physical == Physical::kInt96) return footer.column_orders[index] == ColumnOrder::kInt96Timestamp;
  const Kind kind = leaf.type.kind;
  return !leaf.unknown_annotation && kind != Kind::kInterval && kind != Kind::kGeometry && kind != Kind::kUnreadable;
}

bool is_stored_as_number(const Leaf& leaf) {
  return leaf.physical != Physical::kByteArray && leaf.physical != Physical::kFixedLenByteArray &&
         leaf.physical != Physical::kInt96;
}

void hold_bounds(const Leaf& leaf, const Statistics& stored, const PageSummary& observed,
                 std::vector<std::string>& out) {
  // The old fields promise signed order, which says nothing of other types.
  const bool takes_old = !stored.min && !stored.max && is_stored_as_number(leaf) && leaf.type.is_signed;
  const auto decode = [&](std::optional<std::string_view> bytes) -> Value {
    if (!bytes) return {};
    std::optional<Value> value = decode_bound(leaf, *bytes);
    if (!value && is_stored_as_number(leaf)) out.push_back(fmt::format("a bound has {} bytes", bytes->size()));
    return std::move(value).value_or(Value{});
  };
  const std::optional<std::string_view> min_bytes = takes_old ? stored.legacy_min : stored.min;
  const std::optional<std::string_view> max_bytes = takes_old ? stored.legacy_max : stored.max;
  if (min_bytes && max_bytes && calendar_spoils_bounds(leaf, *min_bytes, *max_bytes)) return;
  const Value min = decode(min_bytes);
  const Value max = decode(max_bytes);
  if (is_nan(min) || is_nan(max)) return;
  const Type& type = leaf.type;
  if (!is_null(min) && std::is_lt(compare(type, observed.min, min))) {
    out.push_back(fmt::format("min is {}, but there is {}", brief_text(type, min), brief_text(type, observed.min)));
  }
  if (!is_null(max) && std::is_gt(compare(type, observed.max, max))) {
    out.push_back(fmt::format("max is {}, but there is {}", brief_text(type, max), brief_text(type, observed.max)));
  }
}

/// Inside lists writers disagree on what counts as a null, so any count up to the largest will do.
bool null_count_is_wrong(const Leaf& leaf, int64_t stored, uint64_t nulls) {
  if (stored < 0) return false;
  return leaf.max_repetition > 0 ? std::cmp_greater(stored, nulls) : std::cmp_not_equal(stored, nulls);
}

std::string distrust_note(std::string_view why) { return why.empty() ? "" : fmt::format(" (not trusted: {})", why); }

void PageSummary::add(const Column& values) {
  PageSummary batch{.present = values.size};
  find_extremes_by_type(values, batch);
  add(*values.type, batch);
}

void PageSummary::add(const Type& type, const PageSummary& other) {
  rows += other.rows;
  present += other.present;
  nulls += other.nulls;
  nans += other.nans;
  if (is_null(other.min)) return;
  if (is_null(min) || std::is_lt(compare(type, other.min, min))) min = other.min;
  if (is_null(max) || std::is_gt(compare(type, other.max, max))) max = other.max;
}

/// How statistics contradict the data, a phrase for each. Loose, truncated, NaN and absent ones contradict nothing.
/// A phrase says so if scans do not believe that figure anyway.
std::vector<std::string> contradictions(const Footer& footer, size_t leaf, const Statistics& stored,
                                        const PageSummary& observed, std::string_view why_bounds_distrusted) {
  const Leaf& column = footer.schema->leaves[leaf];
  std::vector<std::string> found;
  if (!is_null(observed.min) && has_defined_order(footer, leaf)) hold_bounds(column, stored, observed, found);
  for (std::string& phrase : found) phrase += distrust_note(why_bounds_distrusted);
  if (stored.null_count && null_count_is_wrong(column, *stored.null_count, observed.nulls)) {
    const bool is_trusted = trusted_null_count(footer, leaf, stored.null_count, observed.present + observed.nulls) ==
                            static_cast<uint64_t>(*stored.null_count);
    found.push_back(fmt::format("the null count is {}, but there are {}{}", *stored.null_count, observed.nulls,
                                distrust_note(is_trusted ? "" : "no scan uses this count")));
  }
  if (stored.nan_count >= 0 && std::cmp_not_equal(*stored.nan_count, observed.nans)) {
    found.push_back(fmt::format("the NaN count is {}, but there are {}", *stored.nan_count, observed.nans));
  }
  return found;
}

/// Holds a chunk's offset index and column index against its pages.
class IndexChecker {
 public:
  /// Reads the indexes. One that is malformed, or not of `page_count` pages, is a flaw and is looked at no further.
  IndexChecker(RangeReader& reader, const ChunkPages& pages, size_t leaf, size_t page_count, FlawList& flaws);

  /// `first_row` is empty if damage before this page has lost the count.
  void check_location(std::string_view place, size_t number, const PageHeader& header,
                      std::optional<uint64_t> first_row);
  void check_contents(std::string_view place, size_t number, const DataPage& page, const PageSummary& observed);

 private:
  const Footer& footer_;
  const size_t leaf_;
  FlawList& flaws_;
  std::vector<PageLocation> locations_;
  SharedBytes column_index_bytes_;
  StoredColumnIndex column_index_;
};

IndexChecker::IndexChecker(RangeReader& reader, const ChunkPages& pages, size_t leaf, size_t page_count,
                           FlawList& flaws)
    : footer_(reader.footer()), leaf_(leaf), flaws_(flaws) {
  const Chunk& chunk = pages.chunk();
  const auto fetch = [&](ByteRange index, Module module) {
    if (!pages.can_read_index(index)) past_limit("it takes {} MiB: raise --memory", (index.size >> 20) + 1);
    return decrypted(chunk.decryptor, module, reader.read(index));
  };
  const auto load_offset_index = [&] {
    std::vector<PageLocation> locations = read_offset_index(fetch(chunk.offset_index, Module::kOffsetIndex).view);
    if (locations.size() != page_count) corrupt("it lists {} pages, but there are {}", locations.size(), page_count);
    locations_ = std::move(locations);
  };
  const auto load_column_index = [&] {
    column_index_bytes_ = fetch(chunk.column_index, Module::kColumnIndex);
    column_index_ = read_column_index(column_index_bytes_.view, page_count);
  };
  if (page_count == 0) return;
  if (chunk.offset_index.size > 0) flaws.attempt("offset index", load_offset_index);
  if (chunk.column_index.size > 0) flaws.attempt("column index", load_column_index);
}

void IndexChecker::check_location(std::string_view place, size_t number, const PageHeader& header,
                                  std::optional<uint64_t> first_row) {
  if (locations_.empty()) return;
  const auto [bytes, listed_row] = locations_[number];
  const uint64_t size = header.body().end() - header.offset;
  if (bytes.offset != header.offset || bytes.size != size) {
    flaws_.add(place, fmt::format("offset index: it has {} bytes at {}, but the page is {} bytes at {}", bytes.size,
                                  bytes.offset, size, header.offset));
  }
  if (first_row && listed_row != *first_row) {
    flaws_.add(place,
               fmt::format("offset index: the first row is {}, but the page starts at {}", listed_row, *first_row));
  }
}

void IndexChecker::check_contents(std::string_view place, size_t number, const DataPage& page,
                                  const PageSummary& observed) {
  if (!locations_.empty() && !page.repetitions.empty() && page.repetitions[0] != 0) {
    flaws_.add(place, "offset index: the page starts in the middle of a row");
  }
  const StoredColumnIndex& index = column_index_;
  if (index.null_pages.empty()) return;
  Statistics stored;
  if (!index.null_counts.empty()) stored.null_count = index.null_counts[number];
  if (!index.nan_counts.empty()) stored.nan_count = index.nan_counts[number];
  // With statistics turned off, parquet-mr writes each page as all null with a count of -1.
  const bool is_placeholder = stored.null_count && *stored.null_count < 0;
  if (!index.null_pages[number]) {
    stored.min = index.mins[number];
    stored.max = index.maxes[number];
  } else if (observed.present > 0 && !is_placeholder) {
    flaws_.add(place,
               fmt::format("column index: the page is marked all null, but it has {} values{}", observed.present,
                           footer_.faults.nan_pages ? " (not trusted: this writer marks pages with a NaN so)" : ""));
  }
  for (const std::string& what : contradictions(footer_, leaf_, stored, observed, why_no_page_bounds(footer_, leaf_))) {
    flaws_.add(place, "column index: " + what);
  }
}

/// Shared by the chunks that are checked at once.
struct CheckBudget {
  size_t memory = 0;
  size_t threads = 1;
  Mutex large;  ///< Held for a chunk that needs more than a thread's share, so that those take turns.
};

constexpr size_t kValuesAtOnce = 1024;

std::string page_place(size_t number) { return fmt::format("page {}", number); }

uint64_t count_present(const Leaf& leaf, const DataPage& page) {
  const uint8_t defined = leaf.max_definition;
  if (defined == 0) return page.value_count;
  if (leaf.max_repetition > 0) return static_cast<uint64_t>(std::ranges::count(page.definitions, defined));
  RleDecoder decoder(page.packed_definitions.view, static_cast<int>(std::bit_width(defined)));
  Array<uint8_t> levels;
  uint64_t present = 0;
  for (size_t left = page.value_count; left > 0; left -= levels.size()) {
    levels.resize(std::min(left, kValuesAtOnce));
    decoder.read(levels.size(), levels.data(), defined + 1U);
    present += static_cast<uint64_t>(std::ranges::count(levels, defined));
  }
  return present;
}

/// Bytes of a type that cannot be shown can still be checked.
Leaf checkable_form(Leaf leaf) {
  if (leaf.type.kind != Kind::kUnreadable) return leaf;
  if (leaf.physical != Physical::kByteArray) unsupported("{}", leaf.type.note);
  leaf.type = Type::of(Kind::kBinary);
  return leaf;
}

class ChunkChecker {
 public:
  ChunkChecker(RangeReader& reader, size_t row_group, size_t leaf, CheckBudget& budget, FlawList& flaws)
      : turn_(budget.large, std::defer_lock),
        reader_(reader),
        leaf_number_(leaf),
        budget_(budget),
        flaws_(flaws),
        rows_(reader.footer().row_groups[row_group].rows),
        leaf_(checkable_form(reader.footer().schema->leaves[leaf])),
        pages_(reader.footer(), row_group, leaf, {reader.io().budget()}, &leaf_) {}

  void run() {
    if (chunk_.value_count == 0) return;
    const bool found_all = walk_headers();
    if (chunk_.bloom_filter.offset != 0) flaws_.attempt("Bloom filter", [&] { load_bloom_filter(); });
    IndexChecker indexes(reader_, pages_, leaf_number_, found_all ? headers_.size() : 0, flaws_);
    const bool dictionary_is_sound =
        !has_dictionary_ || flaws_.attempt("dictionary page", [&] { pages_.dictionary(reader_); });
    bool decoded_all = true;
    for (size_t number = 0; number < headers_.size(); ++number) {
      const std::string place = page_place(number);
      indexes.check_location(place, number, headers_[number], decoded_all ? std::optional(total_.rows) : std::nullopt);
      const bool can_decode = dictionary_is_sound || !uses_dictionary(headers_[number].encoding);
      decoded_all &= can_decode && flaws_.attempt(place, [&] { check_page(place, number, indexes); });
    }
    if (found_all) check_page_counts();
    if (found_all && decoded_all) check_totals();
  }

 private:
  void make_room(uint64_t bytes) {
    // A page is held stored and unpacked, beside a dictionary and a Bloom filter.
    constexpr size_t kPartsHeld = 4;
    if (bytes > budget_.memory) past_limit("it takes {} MiB: raise --memory", (bytes >> 20) + 1);
    if (bytes > budget_.memory / budget_.threads / kPartsHeld && !turn_.owns_lock()) turn_.lock();
  }

  /// Returns whether it found pages for all of the chunk's values.
  bool walk_headers() {
    const ByteRange bytes = pages_.bytes();
    uint64_t offset = bytes.offset;
    uint64_t values = 0;
    const auto walk_one = [&] {
      if (offset >= bytes.end()) corrupt("the chunk ends after {} of its {} values", values, chunk_.value_count);
      const PageHeader header =
          read_page_header(reader_, chunk_, {offset, bytes.end() - offset}, headers_.size()).header;
      make_room(std::max(header.compressed_size, header.uncompressed_size));
      if (header.is_data()) {
        headers_.push_back(header);
        values += header.value_count;
      } else if (header.type == PageType::kDictionary) {
        if (offset != bytes.offset) corrupt("a dictionary page is not the first of its column chunk");
        has_dictionary_ = true;
      }
      offset = header.body().end();
    };
    while (std::cmp_less(values, chunk_.value_count)) {
      reader_.io().check_stop();
      if (!flaws_.attempt(page_place(headers_.size()), walk_one)) return false;
    }
    if (std::cmp_equal(values, chunk_.value_count)) return true;
    flaws_.add("", fmt::format("the footer counts {} values, but the pages hold {}", chunk_.value_count, values));
    return false;
  }

  void load_bloom_filter() {
    const std::optional<ByteRange> blocks = locate_bloom_blocks(reader_, chunk_);
    if (!blocks) corrupt("it is malformed, or of an unknown kind");
    make_room(blocks->size);
    bloom_blocks_ = read_bloom_blocks(reader_, chunk_, *blocks);
  }

  void check_page(std::string_view place, size_t number, IndexChecker& indexes) {
    const PageHeader& header = headers_[number];
    const auto page = unpack_data_page(pages_.format(), header, StoredPage{header}.body(reader_));
    filled(page->lazy.get(), page->values.view, SIZE_MAX);
    if (number == 0 && !page->repetitions.empty() && page->repetitions[0] != 0) {
      corrupt("the column chunk starts in the middle of a row");
    }
    const PageSummary observed = decode(place, *page);
    if (header.type == PageType::kDataV2 && header.row_count != observed.rows) {
      flaws_.add(place, fmt::format("its header counts {} rows, but there are {}", header.row_count, observed.rows));
    }
    indexes.check_contents(place, number, *page, observed);
    total_.add(leaf_.type, observed);
  }

  PageSummary decode(std::string_view place, const DataPage& page) {
    const uint64_t present = count_present(leaf_, page);
    PageSummary observed{.rows = page.rows, .nulls = page.value_count - present};
    bool probes = bloom_blocks_.owner != nullptr;
    values_.open(page);
    while (observed.present < present) {
      reader_.io().check_stop();
      const size_t count = std::min<uint64_t>(present - observed.present, kValuesAtOnce);
      batch_.reset(leaf_.type);
      values_.append(nullptr, count, count, batch_);
      if (batch_.dictionary) batch_.flatten();
      observed.add(batch_);
      probes = probes && bloom_has_batch(place);
    }
    return observed;
  }

  bool bloom_has_batch(std::string_view place) {
    for (size_t slot = 0; slot < batch_.size; ++slot) {
      const Value value = value_at(batch_, slot);
      if (bloom_blocks_may_contain(bloom_blocks_.view, leaf_, value)) continue;
      flaws_.add(place, fmt::format("Bloom filter: it lacks {}", brief_text(leaf_.type, value)));
      return false;
    }
    return true;
  }

  void check_page_counts() {
    if (chunk_.data_page_count && *chunk_.data_page_count != headers_.size()) {
      flaws_.add("",
                 fmt::format("the footer counts {} pages, but there are {}", *chunk_.data_page_count, headers_.size()));
    }
    const auto plain = std::ranges::find_if_not(headers_, uses_dictionary, &PageHeader::encoding);
    if (chunk_.is_all_dictionary() && plain != headers_.end()) {
      flaws_.add(page_place(static_cast<size_t>(plain - headers_.begin())),
                 fmt::format("the footer has every value in the dictionary, but it is {}", name_of(plain->encoding)));
    }
  }

  void check_totals() {
    if (total_.rows != rows_) {
      flaws_.add("", fmt::format("the footer counts {} rows, but the pages hold {}", rows_, total_.rows));
    }
    const Footer& footer = reader_.footer();
    const std::string distrust = why_no_bounds(footer, leaf_number_, chunk_);
    for (const std::string& what : contradictions(footer, leaf_number_, chunk_.statistics, total_, distrust)) {
      flaws_.add("", "statistics: " + what);
    }
  }

  std::unique_lock<Mutex> turn_;  ///< First, so that it outlasts the memory that it stands for.
  RangeReader& reader_;
  const size_t leaf_number_;
  CheckBudget& budget_;
  FlawList& flaws_;
  const uint64_t rows_;
  const Leaf leaf_;
  ChunkPages pages_;
  const Chunk& chunk_ = pages_.chunk();
  PageValues values_{pages_, reader_};

  bool has_dictionary_ = false;
  std::vector<PageHeader> headers_;  ///< Of the data pages.
  SharedBytes bloom_blocks_;
  Column batch_;
  PageSummary total_;
};

/// Walks the chunk's page headers, trusting no index, and goes on past a page whose body is damaged.
std::vector<Flaw> check_column_chunk(RangeReader& reader, size_t row_group, size_t leaf, CheckBudget& budget) {
  FlawList flaws(row_group, leaf);
  flaws.attempt("", [&] { ChunkChecker(reader, row_group, leaf, budget, flaws).run(); });
  return std::move(flaws).finish();
}

}  // namespace

void check_file(const IoContext& io, io::Store& store, const io::FileInfo& file, const Footer& footer,
                const std::function<bool(const Flaw&)>& report) {
  constexpr size_t kChunksAheadPerThread = 16;
  const size_t leaves = footer.schema->leaves.size();
  const size_t threads = io.pool().width();
  CheckBudget budget{io.budget().limit(), threads};
  run_ordered(io.pool(), footer.row_groups.size() * leaves, threads * kChunksAheadPerThread, [&](size_t i) {
    const auto turn = io.take_turn();
    RangeReader reader(io, store, file, footer);
    expect_whole_chunk(reader, i / leaves, i % leaves);
    std::vector<Flaw> flaws = check_column_chunk(reader, i / leaves, i % leaves, budget);
    reader.check_unchanged();
    return Delivery([&report, flaws = std::move(flaws)] { return std::ranges::all_of(flaws, std::cref(report)); });
  });
}

}  // namespace parquetfs::parquet
