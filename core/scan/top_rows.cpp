#include <algorithm>
#include <deque>
#include <numeric>

#include "core/parquet/meta/statistics.h"
#include "core/scan/filter/matcher.h"
#include "core/scan/plan/plan.h"
#include "core/scan/prune/by_footer.h"
#include "core/scan/prune/by_snapshot.h"
#include "core/scan/prune/spot_check.h"
#include "core/scan/read/slice_reader.h"
#include "core/scan/scan.h"
#include "core/scan/shortcuts.h"
#include "core/table/footer_cursor.h"
#include "core/value/cast.h"

// Row groups are visited in waves of growing size, the most promising first. The last of the best rows so far makes one
// more filter for the next wave, by which row groups and pages are skipped as by any other. The waves follow from the
// table alone, and so what is read does too. A row's position in the table is the last key, since ties keep that order.

namespace parquetfs::scan {
namespace {

/// Matches the values that a sort puts before a bound, and unless it is strict those that tie with it.
class BeforeBound final : public Matcher {
 public:
  /// Whether it can be made for a key of this type.
  static bool takes(const Type& type) {
    if (type.storage() != Storage::kBytes) return !type.is_nested() && type.kind != Kind::kNull;
    return type.kind == Kind::kString || type.kind == Kind::kBinary || type.kind == Kind::kUuid;
  }

  /// The bound is neither null nor NaN.
  BeforeBound(Type type, Value bound, bool descending, bool is_strict)
      : type_(std::move(type)), bound_(std::move(bound)), descending_(descending), is_strict_(is_strict) {}

  bool matches(const Value& value) const override {
    if (is_nan(value)) return descending_;
    const std::partial_ordering order = compare(type_, value, bound_);
    return std::is_eq(order) ? !is_strict_ : std::is_gt(order) == descending_;
  }

  void mark(const Column& column, uint8_t* out) const override {
    if (const auto* text = std::get_if<std::string>(&bound_)) return mark_as<std::string_view>(*text, column, out);
    if (const auto* number = std::get_if<double>(&bound_)) return mark_as(*number, column, out);
    const Int128 integer = std::get<Int128>(bound_);
    if (type_.storage() == Storage::kInt128) return mark_as(integer, column, out);
    if (type_.is_uint64()) return mark_as(static_cast<uint64_t>(integer), column, out);
    mark_as(static_cast<int64_t>(integer), column, out);
  }

  Verdict judge(const Bounds& bounds) const override {
    if (descending_ && type_.kind == Kind::kFloat && bounds.may_have_nan) return Verdict::kSomeRows;
    const Value& best = descending_ ? bounds.max : bounds.min;
    return is_null(best) || matches(best) ? Verdict::kSomeRows : Verdict::kNoRows;
  }

  bool uses_min_max() const override { return true; }

 private:
  /// NaN fails either comparison, and so counts as the greatest.
  template <typename T>
  void mark_as(T bound, const Column& column, uint8_t* out) const {
    const bool negated = descending_;
    if (is_strict_ != descending_) {
      mark_each(column.data<T>(), column.size, out, [=](const T& value) { return (value < bound) != negated; });
    } else {
      mark_each(column.data<T>(), column.size, out, [=](const T& value) { return (value <= bound) != negated; });
    }
  }

  Type type_;
  Value bound_;
  bool descending_;
  bool is_strict_;
};

/// A row group that the query's own filters leave.
struct Contender {
  static constexpr uint32_t kNoLeaf = UINT32_MAX;

  /// In the order of visits. One that has no bound cannot be skipped.
  enum class Promise : uint8_t { kNoBound, kBound, kOnlyNulls };

  Value best;  ///< That its first key may have.
  const PlannedGroup* planned = nullptr;
  uint64_t position = 0;    ///< Of its first row, among the rows of all contenders.
  uint64_t first_row = 0;   ///< In its file.
  uint32_t leaf = kNoLeaf;  ///< Whose statistics gave the promise.
  Promise promise = Promise::kNoBound;
  bool is_proof = false;  ///< Whether `best` can rule it out. If not, it only chooses the order of visits.
};

/// The row that another must beat to be among the best.
struct Cutoff {
  Value key;  ///< Its first.
  uint64_t position = 0;
};

/// Reads a slice. If it is given a contender, the last column is the rows' numbers, which it turns into positions.
class PassReader final : public exec::BatchReader {
 public:
  PassReader(const IoContext& io, OpenGroups& groups, const Slice& slice, const KeptMatches& kept,
             const Contender* contender)
      : reader_(io, groups, slice), kept_(kept), contender_(contender) {}

  const Batch* next() override {
    if (!reader_.read(kept_, batch_)) return nullptr;
    if (contender_ != nullptr) {
      const uint64_t shift = contender_->position - contender_->first_row;
      for (uint64_t& number : std::span(batch_.columns.back().data<uint64_t>(), batch_.rows)) number += shift;
    }
    return &batch_;
  }

 private:
  SliceReader reader_;
  const KeptMatches& kept_;
  const Contender* contender_;
  Batch batch_;
};

std::vector<Field> fields_of(const Query& query) {
  std::vector<Field> fields;
  fields.reserve(query.columns.size());
  for (const ColumnRef& column : query.columns) fields.push_back({column.label, column.type()});
  return fields;
}

/// For rows that know their number.
uint64_t total_rows(const exec::Rows& rows) {
  uint64_t total = 0;
  for (size_t segment = 0; segment < rows.segment_count(); ++segment) total += *rows.known_rows(segment);
  return total;
}

void add_skips(const SkippedRowGroups& some, SkippedRowGroups& all) {
  all.min_max += some.min_max;
  all.null_count += some.null_count;
  all.dictionary += some.dictionary;
  all.bloom += some.bloom;
  all.page_index += some.page_index;
}

class TopSearch {
 public:
  TopSearch(const IoContext& io, const table::Snapshot& snapshot, const Query& query,
            std::span<const exec::SortKey> keys, size_t width, uint64_t limit, bool is_counting)
      : io_(io),
        snapshot_(snapshot),
        query_(query),
        keys_(keys),
        width_(width),
        limit_(limit),
        is_counting_(is_counting),
        plan_(plan_scan(io, snapshot, query)),
        counters_(plan_.counters) {}

  /// Null if a plain sort does as well, or statistics turn out to be wrong.
  exec::RowsPtr run() {
    if (!list_contenders()) return nullptr;
    choose_columns();
    std::vector<const Contender*> order;
    order.reserve(contenders_.size());
    for (const Contender& contender : contenders_) order.push_back(&contender);
    std::ranges::stable_sort(order, [&](const Contender* a, const Contender* b) { return promises_more(*a, *b); });
    if (limit_ == 0) counters_.row_groups_skipped.min_max += std::exchange(order, {}).size();

    constexpr ptrdiff_t kLargestWave = 16'384;
    uint64_t visited_rows = 0;
    for (auto next = order.begin(); next != order.end();) {
      const auto first = next;
      const uint64_t enough = std::max(limit_, 2 * visited_rows + 1);
      const uint64_t worth_a_sort = visited_rows + limit_;
      for (; next != order.end() && (visited_rows < enough || (*next)->promise == Contender::Promise::kNoBound);
           ++next) {
        if (next - first >= kLargestWave && visited_rows >= worth_a_sort) break;
        visited_rows += (*next)->planned->rows;
      }
      visit({first, next}, /*may_skip_others=*/first != order.begin() || next != order.end());
    }
    if (!best_) return exec::store_rows(io_, *exec::make_rows(output_fields(), 0, nullptr));
    return reads_winners_again_ ? read_winners() : exec::sort_rows(io_, *best_, {}, width_);
  }

  ScanCounters counters() const {
    ScanCounters counters = counters_;
    count_reads(io_, snapshot_, query_, deleted_, counters);
    return counters;
  }

 private:
  const ColumnRef& first_key() const { return query_.columns[keys_[0].column]; }

  std::vector<Field> output_fields() const {
    std::vector<Field> fields = fields_of(query_);
    fields.resize(width_);
    return fields;
  }

  bool list_contenders() {
    const std::deque<PlannedGroup>& groups = plan_.groups;
    uint64_t rows = 0;
    for (const PlannedGroup& planned : groups) rows += planned.rows;
    if (limit_ > rows / 2) return false;
    contenders_.reserve(groups.size());
    held_.grow(groups.size() * (sizeof(Contender) + sizeof(void*)));
    SpotCheck unproven;
    table::FooterCursor footers(io_, *snapshot_.store, groups.size(), [&](size_t i) { return groups[i].file; });
    uint64_t position = 0;
    for (const PlannedGroup& planned : groups) {
      const parquet::Footer& footer = footers.at(contenders_.size());
      Contender& contender =
          contenders_.emplace_back(Contender{{}, &planned, position, footer.row_groups[planned.number].first_row});
      position += planned.rows;
      if (BeforeBound::takes(first_key().type())) find_promise(footer, contender);
      if (contender.leaf != Contender::kNoLeaf && !footer.faults.sound_statistics) {
        unproven.add({planned.file, planned.number, contender.leaf, std::hash<std::string_view>()(footer.created_by)});
      }
    }
    return unproven.passes(io_, *snapshot_.store);
  }

  void find_promise(const parquet::Footer& footer, Contender& contender) const {
    const PlannedGroup& planned = *contender.planned;
    const BoundColumn& column = planned.rules->bound->columns[keys_[0].column];
    const Type& type = first_key().type();
    const Type* bounds_type = &type;
    std::optional<Value> constant = constant_in(*planned.file, first_key());
    std::optional<uint32_t> leaf;
    Bounds bounds;
    if (first_key().origin == ColumnRef::Origin::kRowNumber) {
      bounds = row_number_bounds(contender.first_row, planned.rows);
    } else if (constant || column.is_constant()) {
      const Value value = constant.value_or(column.binding.missing_value());
      bounds = {.min = value, .max = value, .may_have_value = !is_null(value), .may_have_nan = is_nan(value)};
    } else if (leaf = column.scalar_leaf(); leaf && planned.rules->uses_statistics) {
      bounds = parquet::chunk_bounds(footer, *leaf, footer.chunk(planned.number, *leaf));
      bounds_type = column.binding.stored;
    }
    Value best = keys_[0].descending ? bounds.max : bounds.min;
    if (!is_null(best) && *bounds_type != type) best = cast_value(*bounds_type, best, type).value_or(Value());
    const bool may_start_with_nan = keys_[0].descending && type.kind == Kind::kFloat && bounds.may_have_nan;
    if (bounds.may_have_value && (is_null(best) || is_nan(best) || may_start_with_nan)) return;
    contender.promise = bounds.may_have_value ? Contender::Promise::kBound : Contender::Promise::kOnlyNulls;
    contender.is_proof = *bounds_type == type && !is_null(bounds.min) && !is_null(bounds.max) &&
                         std::is_lteq(compare(type, bounds.min, bounds.max));
    contender.best = std::move(best);
    contender.leaf = leaf.value_or(Contender::kNoLeaf);
  }

  bool promises_more(const Contender& a, const Contender& b) const {
    if (a.promise != Contender::Promise::kBound || b.promise != Contender::Promise::kBound)
      return a.promise < b.promise;
    const std::partial_ordering order = compare(first_key().type(), a.best, b.best);
    return keys_[0].descending ? std::is_gt(order) : std::is_lt(order);
  }

  /// Of many winners every page would hold one, so then the waves may as well carry all the columns.
  void choose_columns() {
    constexpr uint64_t kFewWinners = uint64_t{1} << 16;
    for (size_t column = 0; column < width_ && limit_ <= kFewWinners; ++column) {
      reads_winners_again_ |= std::ranges::count(keys_, column, &exec::SortKey::column) == 0;
    }
    wave_keys_.assign(keys_.begin(), keys_.end());
    if (reads_winners_again_) {
      for (exec::SortKey& key : wave_keys_) {
        wave_columns_.push_back(query_.columns[std::exchange(key.column, wave_columns_.size())]);
      }
    } else {
      wave_columns_ = query_.columns;
    }
    wave_keys_.push_back({wave_columns_.size()});
    wave_columns_.push_back({ColumnRef::Origin::kRowNumber, "@row", {"@row", Type::integer(64)}});
  }

  /// The last of the best rows so far, if there are enough of those and a filter can go by its first key.
  std::optional<Cutoff> find_cutoff() const {
    if (!best_ || total_rows(*best_) < limit_ || !BeforeBound::takes(first_key().type())) return std::nullopt;
    Cutoff cutoff;
    const std::unique_ptr<exec::BatchReader> reader = best_->open(best_->segment_count() - 1, io_);
    while (const Batch* batch = reader->next()) {
      cutoff.key = value_at(batch->columns[wave_keys_[0].column], batch->rows - 1);
      cutoff.position = batch->columns.back().at<uint64_t>(batch->rows - 1);
    }
    return is_null(cutoff.key) || is_nan(cutoff.key) ? std::nullopt : std::optional(cutoff);
  }

  Filter filter_by(const Cutoff& cutoff, bool is_strict) const {
    const Type& type = first_key().type();
    auto matcher = std::make_shared<BeforeBound>(type, cutoff.key, keys_[0].descending, is_strict);
    // Not a range's operator, under which a partition would be compared as another type than it is sorted as.
    return {{{first_key(), Predicate(type, Operator::kNe, /*matches_null=*/false, std::move(matcher))}}};
  }

  /// Calls `use` with each contender under another query, and with its rules for that query.
  template <typename Use>
  void plan_again(const Query& query, std::span<const Contender* const> contenders, Use use) const {
    QueryBinder binder(snapshot_, query);
    table::FooterCursor footers(io_, *snapshot_.store, contenders.size(),
                                [&](size_t i) { return contenders[i]->planned->file; });
    for (size_t i = 0; i < contenders.size(); ++i) {
      const PlannedGroup& group = *contenders[i]->planned;
      const parquet::Footer& footer = footers.at(i);
      GroupRules rules = *group.rules;
      rules.bound = binder.bind(*group.file, footer);
      const GroupUnderQuery under_query{query, *rules.bound, *group.file, footer, group.number, rules.uses_statistics};
      use(*contenders[i], under_query, std::move(rules));
    }
  }

  void visit(std::vector<const Contender*> wave, bool may_skip_others) {
    std::ranges::sort(wave, {}, &Contender::position);
    Query query{wave_columns_, query_.filters};
    // Two more filters, of which each row group takes one: the second is for rows that would lose a tie.
    const std::optional<Cutoff> cutoff = find_cutoff();
    if (cutoff) query.filters.insert(query.filters.end(), {filter_by(*cutoff, false), filter_by(*cutoff, true)});

    const auto cutoff_for = [&](const Contender& contender) {
      const bool loses_ties = keys_.size() == 1 && contender.position > cutoff->position;
      return static_cast<uint32_t>(query_.filters.size() + (loses_ties ? 1 : 0));
    };
    // Most are ruled out here, without their footers.
    counters_.row_groups_skipped.min_max += std::erase_if(wave, [&](const Contender* contender) {
      return cutoff && contender->is_proof &&
             !query.filters[cutoff_for(*contender)].any_of[0].predicate.matches(contender->best);
    });

    ScanPlan plan(io_.budget());
    std::vector<const Contender*> planned;
    plan_again(query, wave, [&](const Contender& contender, const GroupUnderQuery& under_query, GroupRules rules) {
      if (cutoff) {
        if (judge_condition(under_query, cutoff_for(contender), 0).verdict == Verdict::kNoRows) {
          ++counters_.row_groups_skipped.min_max;
          return;
        }
        rules.undecided.push_back(cutoff_for(contender));
      }
      // What is decoded is held against the statistics, as under a filter that skips by them.
      if (may_skip_others && contender.leaf != Contender::kNoLeaf &&
          std::ranges::count(rules.relied_on, contender.leaf) == 0) {
        rules.relied_on.push_back(contender.leaf);
      }
      planned.push_back(&contender);
      plan.add({under_query, std::move(rules)});
    });
    if (planned.empty()) return;
    plan.cut_slices();

    const KeptMatches all;
    const size_t earlier = best_ ? best_->segment_count() : 0;
    const ScanCounters counters = run_pass(query, plan, [&](OpenGroups& groups) {
      const auto open = [&](size_t segment, const IoContext& io) -> std::unique_ptr<exec::BatchReader> {
        if (segment < earlier) return best_->open(segment, io);
        const Slice& slice = plan.slices[segment - earlier];
        return std::make_unique<PassReader>(io, groups, slice, all, planned[slice.group]);
      };
      const exec::RowsPtr input = exec::make_rows(fields_of(query), earlier + plan.slices.size(), open);
      best_ = exec::sort_rows(io_, *input, wave_keys_, wave_columns_.size(), limit_);
    });
    count_wave(counters);
  }

  /// Calls `read` with the plan's row groups, and tells what it did with them.
  template <typename Read>
  ScanCounters run_pass(const Query& query, ScanPlan& plan, Read read) {
    plan.counters.filters.resize(query.filters.size());
    OpenGroups groups(snapshot_, query, plan);
    if (is_counting_) groups.count_all_pages();
    read(groups);
    ScanCounters counters = groups.counters();
    counters_.pages_total += counters.pages_total;
    counters_.pages_read += counters.pages_read;
    const table::DeletedRows::Totals deleted = groups.deleted_rows().totals();
    deleted_.rows += deleted.rows;
    deleted_.reads.bytes += deleted.reads.bytes;
    deleted_.reads.requests += deleted.reads.requests;
    return counters;
  }

  void count_wave(const ScanCounters& wave) {
    counters_.row_groups_read += wave.row_groups_read;
    counters_.rows_decoded += wave.rows_decoded;
    for (size_t i = 0; i < query_.filters.size(); ++i) {
      add_skips(wave.filters[i].skipped, counters_.filters[i].skipped);
      add_skips(wave.filters[i].skipped, counters_.row_groups_skipped);
      counters_.filters[i].rows_skipped_by_page_index += wave.filters[i].rows_skipped_by_page_index;
    }
    for (const FilterCounters& by_cutoff : std::span(wave.filters).subspan(query_.filters.size())) {
      counters_.row_groups_skipped.min_max += by_cutoff.skipped.total();
    }
  }

  /// Ascending.
  Array<uint64_t> winning_positions() const {
    Array<uint64_t> positions;
    for (size_t segment = 0; segment < best_->segment_count(); ++segment) {
      const std::unique_ptr<exec::BatchReader> reader = best_->open(segment, io_);
      while (const Batch* batch = reader->next())
        positions.append({batch->columns.back().data<uint64_t>(), batch->rows});
    }
    std::ranges::sort(positions);
    return positions;
  }

  /// The winners are known to pass the filters and not to be deleted. So they are read as a sample of all the stored
  /// rows, in which a match's number is its position.
  exec::RowsPtr read_winners() {
    Array<uint64_t> positions = winning_positions();
    const auto winners_in = [&](uint64_t first, uint64_t count) {
      return std::span(std::ranges::lower_bound(positions, first), std::ranges::lower_bound(positions, first + count));
    };
    std::vector<const Contender*> holders;
    for (const Contender& contender : contenders_) {
      if (!winners_in(contender.position, contender.planned->rows).empty()) holders.push_back(&contender);
    }
    const Query query{query_.columns, {}, {Limit::Take::kSample, positions.size()}};
    std::deque<table::DataFile> whole_files;
    ScanPlan plan(io_.budget());
    plan_again(query, holders, [&](const Contender&, const GroupUnderQuery& under_query, GroupRules rules) {
      rules.undecided.clear();
      rules.relied_on.clear();
      plan.add({under_query, std::move(rules)});
      const table::DataFile*& file = plan.groups.back().file;
      if (file->deletes()) file = &whole_files.emplace_back(file->record(), file->group());
    });
    plan.cut_slices();
    for (const Slice& slice : std::exchange(plan.slices, {})) {
      const uint64_t start = holders[slice.group]->position;
      const std::span<const uint64_t> own = winners_in(start + slice.rows.begin, slice.rows.size());
      if (own.empty()) continue;
      const uint64_t end = own.back() + 1 - start;
      const bool follows_another = !plan.slices.empty() && plan.slices.back().group == slice.group;
      // Slices that race for a page may each read it, and the counters must not vary.
      if (follows_another && is_counting_) {
        plan.slices.back().rows.end = end;
        continue;
      }
      // A row group's pages are shared, and so expanded whole, only if several of its slices are left.
      plan.groups[slice.group].is_sliced = follows_another;
      plan.slices.push_back({slice.group, {slice.rows.begin, end}, start + slice.rows.begin});
    }

    const KeptMatches kept = KeptMatches::listed(std::move(positions), UINT64_MAX);
    exec::RowsPtr winners;
    run_pass(query, plan, [&](OpenGroups& groups) {
      const auto open = [&](size_t slice, const IoContext& io) {
        return std::make_unique<PassReader>(io, groups, plan.slices[slice], kept, nullptr);
      };
      winners = exec::sort_rows(io_, *exec::make_rows(fields_of(query), plan.slices.size(), open), keys_, width_);
    });
    return winners;
  }

  const IoContext& io_;
  const table::Snapshot& snapshot_;
  const Query& query_;
  const std::span<const exec::SortKey> keys_;
  const size_t width_;
  const uint64_t limit_;
  const bool is_counting_;

  const ScanPlan plan_;
  Reservation held_{io_.budget()};
  std::vector<Contender> contenders_;  ///< In the table's order.
  bool reads_winners_again_ = false;   ///< If so, the waves read only the keys.
  std::vector<ColumnRef> wave_columns_;
  std::vector<exec::SortKey> wave_keys_;
  exec::RowsPtr best_;  ///< Of the waves so far, in their columns.

  ScanCounters counters_;
  table::DeletedRows::Totals deleted_;
};

}  // namespace

exec::RowsPtr top_rows(const IoContext& io, const std::shared_ptr<const table::Snapshot>& snapshot, const Query& query,
                       std::span<const exec::SortKey> keys, size_t width, uint64_t limit, ScanCounters* counters) {
  exec::RowsPtr rows;
  if (io.options().skipping && query.limit.take == Limit::Take::kAll && !keys.empty()) {
    TopSearch search(io, *snapshot, query, keys, width, limit, counters != nullptr);
    rows = search.run();
    if (rows && counters != nullptr) {
      *counters = search.counters();
      counters->rows = total_rows(*rows);
    }
    if (rows) return rows;
  }
  const Scan scan(io, snapshot, query);
  const auto sort = [&] { return total_rows(*(rows = exec::sort_rows(io, scan, keys, width, limit))); };
  if (counters != nullptr) {
    *counters = scan.analyze(io, sort);
  } else {
    sort();
  }
  return rows;
}

}  // namespace parquetfs::scan
