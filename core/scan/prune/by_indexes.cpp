#include "core/scan/prune/by_indexes.h"

#include "core/base/error.h"
#include "core/parquet/crypto/decryptor.h"
#include "core/parquet/meta/bloom_filter.h"
#include "core/parquet/meta/statistics.h"
#include "core/scan/prune/spot_check.h"
#include "core/value/cast.h"

namespace parquetfs::scan {
namespace {

/// One condition on one chunk.
class ChunkTest {
 public:
  ChunkTest(const Predicate& predicate, uint32_t leaf, const parquet::RowGroupPages& group,
            parquet::RangeReader& reader)
      : predicate_(predicate),
        leaf_(leaf),
        footer_(group.footer()),
        rows_(group.row_group().rows),
        pages_(group.chunk(leaf)),
        chunk_(pages_.chunk()),
        stored_(pages_.format().leaf.type),
        reader_(reader) {}

  /// Null unless a dictionary, a Bloom filter or bounds that needed checking prove that no row passes.
  Proof find_proof() {
    // A Bloom filter costs two small reads, but only a dictionary is sure.
    constexpr int64_t kSmallDictionary = 2048;
    if (parquet::bounds_depend_on_index(footer_, leaf_) && read_page_bounds() &&
        judge_stored(predicate_, stored_, parquet::chunk_bounds(footer_, leaf_, chunk_, true)).verdict ==
            Verdict::kNoRows) {
      return &SkippedRowGroups::min_max;
    }
    const bool by_dictionary = dictionary_can_tell();
    const bool dictionary_is_small = chunk_.data_page_offset - static_cast<int64_t>(chunk_.start()) <= kSmallDictionary;
    if (!(by_dictionary && dictionary_is_small) && bloom_rules_out()) return &SkippedRowGroups::bloom;
    if (!by_dictionary) return nullptr;
    const std::shared_ptr<const Dictionary> dictionary = pages_.dictionary(reader_);
    // Only the rows can show whether an entry outside the bounds is in use, so they are read.
    if (!pages_.audit().covers(*dictionary)) return nullptr;
    return predicate_.matches_any(*dictionary) ? nullptr : &SkippedRowGroups::dictionary;
  }

  parquet::RowRanges candidate_rows() {
    const bool can_help = predicate_.uses_min_max() || parquet::trusted_null_count(footer_, leaf_, chunk_) != 0;
    auto bounds = can_help && chunk_.data_page_count != 1 ? read_page_bounds() : std::nullopt;
    if (!bounds) return parquet::RowRanges({0, rows_});
    const std::span<const parquet::PageLocation> pages = pages_.locations(reader_);
    parquet::RowRanges rows;
    for (size_t i = 0; i < pages.size(); ++i) {
      if (judge_stored(predicate_, stored_, (*bounds)[i]).verdict == Verdict::kNoRows) continue;
      rows.add({pages[i].first_row, i + 1 < pages.size() ? pages[i + 1].first_row : rows_});
    }
    if (rows.rows() == rows_) return rows;
    if (dictionary_can_tell() && !explain_dictionary(*bounds, rows)) return parquet::RowRanges({0, rows_});
    // Pages that are read are held against their bounds. If there are none, nothing speaks for an unproven writer's.
    if (!footer_.faults.sound_statistics && !keeps_to_page_bounds(pages_, *bounds, reader_).value_or(!rows.empty())) {
      return parquet::RowRanges({0, rows_});
    }
    pages_.audit().rely_on_pages(*std::move(bounds));
    return rows;
  }

 private:
  /// Whether the page bounds allow for the dictionary that find_proof() read and found a match in.
  bool explain_dictionary(std::span<const Bounds> pages, const parquet::RowRanges& candidates) {
    Bounds all{.may_have_value = false};
    for (const Bounds& page : pages) {
      if (!page.may_have_value) continue;
      if (!all.may_have_value || std::is_lt(compare(stored_, page.min, all.min))) all.min = page.min;
      if (!all.may_have_value || std::is_gt(compare(stored_, page.max, all.max))) all.max = page.max;
      all.may_have_value = true;
    }
    const std::shared_ptr<const Dictionary> dictionary = pages_.dictionary(reader_);
    return !candidates.empty() && pages_.audit().covers(*dictionary) &&
           !parquet::find_outside(all, dictionary->entries);
  }

  bool dictionary_can_tell() const {
    if (!chunk_.is_all_dictionary() || !same_representation(stored_, predicate_.type())) return false;
    if (predicate_.op() == Operator::kNotNull) return false;
    return !predicate_.matches({});
  }

  bool bloom_rules_out() {
    const Type& wanted = predicate_.type();
    if (parquet::is_finer(stored_, wanted)) return false;  // Many stored values may read as one.
    if (!parquet::trusts_bloom_filter(footer_, leaf_, chunk_)) return false;
    if (stored_ != wanted && !keeps_order(stored_, wanted)) return false;
    std::optional<std::vector<Value>> values = predicate_.only_values();
    if (!values) return false;
    if (stored_ != wanted) {
      for (Value& value : *values) {
        std::optional<Value> as_stored = cast_value(wanted, value, stored_);
        if (!as_stored) return false;
        value = std::move(*as_stored);
      }
    }
    return !parquet::bloom_may_contain(reader_, pages_.format().leaf, chunk_, *values);
  }

  std::optional<std::vector<Bounds>> read_page_bounds() {
    if (!pages_.can_read_index(chunk_.column_index)) return std::nullopt;
    const std::span<const parquet::PageLocation> pages = pages_.locations(reader_);
    if (pages.empty()) return std::nullopt;
    const SharedBytes index =
        parquet::decrypted(chunk_.decryptor, parquet::Module::kColumnIndex, reader_.read(chunk_.column_index));
    return parquet::page_bounds(index.view, footer_, leaf_, pages, rows_);
  }

  const Predicate& predicate_;
  uint32_t leaf_;
  const parquet::Footer& footer_;
  uint64_t rows_;
  parquet::ChunkPages& pages_;
  const parquet::Chunk& chunk_;
  const Type& stored_;
  parquet::RangeReader& reader_;
};

parquet::RowRanges candidate_row_numbers(const Predicate& predicate, const parquet::RowGroup& group) {
  constexpr uint64_t kMostBlocks = 4096;
  const uint64_t block = std::max<uint64_t>(1024, group.rows / kMostBlocks);
  parquet::RowRanges rows;
  for (uint64_t row = 0; row < group.rows; row += block) {
    const uint64_t count = std::min(block, group.rows - row);
    if (predicate.judge(row_number_bounds(group.first_row + row, count)) != Verdict::kNoRows)
      rows.add({row, row + count});
  }
  return rows;
}

/// The ways to pass one filter that the footer did not rule out.
class FilterTest {
 public:
  FilterTest(const GroupUnderQuery& group, size_t filter) : row_group_(group.row_group()) {
    const std::vector<Condition>& conditions = group.query.filters[filter].any_of;
    for (size_t i = 0; i < conditions.size(); ++i) {
      if (conditions.size() > 1 && judge_condition(group, filter, i).verdict == Verdict::kNoRows) continue;
      if (std::optional<std::vector<LeafTest>> tests = leaf_tests(group, filter, i)) {
        for (LeafTest& test : *tests) open_.push_back({&conditions[i], std::move(test)});
      } else {
        open_.push_back({&conditions[i]});
      }
    }
  }

  /// Drops the ways that are proved false. Returns the last proof if none is left.
  Proof find_proof(const parquet::RowGroupPages& pages, parquet::RangeReader& reader) {
    Proof last = nullptr;
    std::erase_if(open_, [&](const Way& way) {
      const Proof proof = on_chunk(way, pages, reader, &ChunkTest::find_proof).value_or(nullptr);
      if (proof != nullptr) last = proof;
      return proof != nullptr;
    });
    return open_.empty() ? last : nullptr;
  }

  parquet::RowRanges candidate_rows(const parquet::RowGroupPages& pages, parquet::RangeReader& reader) const {
    const parquet::RowRanges all({0, row_group_.rows});
    parquet::RowRanges rows;
    for (const Way& way : open_) {
      const auto& [column, predicate] = *way.condition;
      rows = rows.united(column.origin == ColumnRef::Origin::kRowNumber
                             ? candidate_row_numbers(predicate, row_group_)
                             : on_chunk(way, pages, reader, &ChunkTest::candidate_rows).value_or(all));
    }
    return rows;
  }

 private:
  struct Way {
    const Condition* condition = nullptr;
    std::optional<LeafTest> test;  ///< Empty if no chunk speaks for the condition.
  };

  template <typename Result>
  static std::optional<Result> on_chunk(const Way& way, const parquet::RowGroupPages& pages,
                                        parquet::RangeReader& reader, Result (ChunkTest::*question)()) {
    if (!way.test) return std::nullopt;
    try {
      ChunkTest test(way.test->predicate, way.test->leaf, pages, reader);
      return (test.*question)();
    } catch (Error& error) {
      throw error.in_column(way.condition->column.label);
    }
  }

  const parquet::RowGroup& row_group_;
  std::vector<Way> open_;
};

}  // namespace

IndexPruning prune_by_indexes(const GroupUnderQuery& group, std::span<const uint32_t> undecided,
                              const parquet::RowGroupPages& pages, parquet::RangeReader& reader) {
  std::vector<FilterTest> tests;
  for (const uint32_t filter : undecided) {
    if (const Proof proof = tests.emplace_back(group, filter).find_proof(pages, reader)) return {Skip{filter, proof}};
  }
  IndexPruning pruning{.candidates = parquet::RowRanges({0, group.row_group().rows})};
  for (size_t i = 0; i < tests.size(); ++i) {
    const uint64_t before = pruning.candidates.rows();
    pruning.candidates = pruning.candidates.intersection(tests[i].candidate_rows(pages, reader));
    if (pruning.candidates.empty()) return {Skip{undecided[i], &SkippedRowGroups::page_index}};
    pruning.rows_removed.resize(group.query.filters.size());
    pruning.rows_removed[undecided[i]] = before - pruning.candidates.rows();
  }
  return pruning;
}

}  // namespace parquetfs::scan
