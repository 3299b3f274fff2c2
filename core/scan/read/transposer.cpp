#include "core/scan/read/transposer.h"

#include <algorithm>
#include <optional>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/scope_exit.h"
#include "core/exec/spill.h"

namespace parquetfs::scan {
namespace {

/// Writing a window costs about as much as decoding it this often.
constexpr int64_t kDirectReads = 2;

/// A failure of the temporary file, as opposed to one of the source.
struct SpillFailure {
  std::string message;
};

template <typename Work>
auto on_spill_file(Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw SpillFailure{error.what()};
  }
}

parquet::RowRange window_around(const Query& query, const PlannedGroup& group, uint64_t row) {
  // Most writers end a page after this many.
  constexpr uint64_t kWindowRows = 20'000;
  const Limit limit = query.limit;
  const bool is_one_run =
      group.rules->undecided.empty() && (limit.take == Limit::Take::kHead || limit.take == Limit::Take::kTail);
  const uint64_t wanted = is_one_run ? std::clamp<uint64_t>(limit.rows, 1, kWindowRows) : kWindowRows;
  const uint64_t size = (wanted + group.batch_rows() - 1) / group.batch_rows() * group.batch_rows();
  return {row / size * size, std::min(row / size * size + size, group.rows)};
}

}  // namespace

/// Some whole stripes of a row group.
class Transposer::Window {
 public:
  Window(const IoContext& io, const Query& query, const PlannedGroup& group, const parquet::Footer& footer,
         parquet::RowRange rows, bool is_counted)
      : group_(group), rows_(rows) {
    if (Bands::are_needed(io, group, footer)) bands_.emplace(io, query, group, footer);
    is_used_ = bands_ && bands_->size() > 1;
    // Which batches come first is a race, and the counts of a report must not vary.
    const bool may_want_little = !group.rules->undecided.empty() || query.limit.take != Limit::Take::kAll;
    if ((may_want_little && !is_counted) || rows.size() <= kDirectReads * stripe_rows_) {
      direct_reads_left_ = kDirectReads;
    }
  }

  bool has(const PlannedGroup& group, uint64_t row) const {
    return &group == &group_ && rows_.begin <= row && row < rows_.end;
  }
  /// Whether a reader has come to its last stripe.
  bool is_passed() const { return is_passed_; }

  bool read(const GroupSource& source, const parquet::RowSelection& rows, std::span<Column> columns, bool can_spill) {
    if (rows.first + stripe_rows_ >= rows_.end) is_passed_ = true;
    if (!is_used_) return false;
    // A table's first rows should not wait for a whole window.
    constexpr uint64_t kStripesWorthALook = 64;
    const bool is_direct =
        (rows.first == 0 && rows_.size() > kStripesWorthALook * stripe_rows_) || direct_reads_left_.fetch_sub(1) > 0;
    if (!is_direct && !can_spill) return false;
    bands_->reset(columns);
    try {
      is_direct ? read_directly(source, rows, columns) : read_stripe(spilled(source), rows, columns);
    } catch (const Error& error) {
      if (!error.is_lasting()) throw;
      is_used_ = false;
      return false;
    }
    return true;
  }

 private:
  struct Spilled {
    explicit Spilled(const IoContext& io) : file(temp_folder(io.options())) {}

    exec::SpillFile file;
    Array<exec::SpillRange> blocks;  ///< By stripe, then by band.
  };

  void read_directly(const GroupSource& source, const parquet::RowSelection& rows, std::span<Column> columns) const {
    parallel_for(source.reader.io(), bands_->size(), [&](size_t band) {
      bands_->pack(band, source, {&rows, 1},
                   [&](Buffer& block) { bands_->unpack(band, std::move(block), std::nullopt, columns); });
    });
  }

  void read_stripe(const Spilled& from, const parquet::RowSelection& rows, std::span<Column> columns) const {
    const uint64_t stripe = (rows.first - rows_.begin) / stripe_rows_;
    const uint64_t first = rows_.begin + stripe * stripe_rows_;
    std::vector<uint32_t> slots(rows.count);
    for (size_t i = 0; i < rows.count; ++i) slots[i] = static_cast<uint32_t>(rows.row(i) - first);
    std::optional<std::span<const uint32_t>> only;
    if (rows.count < std::min(stripe_rows_, rows_.end - first)) only = slots;
    for (size_t band = 0; band < bands_->size(); ++band) {
      const exec::SpillRange range = from.blocks[stripe * bands_->size() + band];
      Buffer block(range.end - range.begin);
      on_spill_file([&] { from.file.read_bytes(range.begin, block.data(), block.size()); });
      bands_->unpack(band, std::move(block), only, columns);
    }
  }

  /// Made under a claim, not a lock, so that those who wait can leave. If its maker leaves, the next starts again.
  const Spilled& spilled(const GroupSource& source) {
    const IoContext& io = source.reader.io();
    {
      const Lock lock(mutex_);
      claim_ended_.wait(mutex_, io.stop(), [&]() REQUIRES(mutex_) { return !is_claimed_; });
      io.check_stop();
      if (spilled_) return *spilled_;
      is_claimed_ = true;
    }
    const ScopeExit release([&] {
      const Lock lock(mutex_);
      is_claimed_ = false;
      claim_ended_.notify_all();
    });
    std::unique_ptr<const Spilled> made = spill(source);
    const Lock lock(mutex_);
    return *(spilled_ = std::move(made));
  }

  std::unique_ptr<const Spilled> spill(const GroupSource& source) const {
    const IoContext& io = source.reader.io();
    std::vector<parquet::RowSelection> stripes;
    for (uint64_t row = rows_.begin; row < rows_.end; row += stripe_rows_) {
      stripes.push_back({row, std::min(stripe_rows_, rows_.end - row)});
    }
    auto made = on_spill_file([&] { return std::make_unique<Spilled>(io); });
    made->blocks.resize(stripes.size() * bands_->size());
    parallel_for(io, bands_->size(), [&](size_t band) {
      size_t stripe = 0;
      bands_->pack(band, source, stripes, [&](const Buffer& block) {
        made->blocks[stripe++ * bands_->size() + band] =
            on_spill_file([&] { return made->file.append_bytes(view_of(block)); });
      });
    });
    log(LogLevel::kDebug, fmt::format("{}: row group {}: transposed rows {} to {}, in {} bytes", group_.file->path(),
                                      uint32_t{group_.number}, rows_.begin, rows_.end, made->file.size()));
    return made;
  }

  const PlannedGroup& group_;
  const parquet::RowRange rows_;
  const uint64_t stripe_rows_ = group_.batch_rows();
  std::optional<Bands> bands_;
  std::atomic<bool> is_used_ = false, is_passed_ = false;
  std::atomic<int64_t> direct_reads_left_ = 0;

  Mutex mutex_;
  ConditionVariable claim_ended_;
  bool is_claimed_ GUARDED_BY(mutex_) = false;
  std::unique_ptr<const Spilled> spilled_ GUARDED_BY(mutex_);  ///< Set once.
};

bool Transposer::considers(const IoContext& io, const PlannedGroup& group) {
  constexpr size_t kFewestColumns = 256;
  return group.rules->bound->output_leaves.size() >= kFewestColumns && io.options().skipping;
}

bool Transposer::read(const PlannedGroup& group, const GroupSource& source, const parquet::RowSelection& rows,
                      std::span<Column> columns) {
  try {
    return window_of(group, source, rows.first)->read(source, rows, columns, can_spill_);
  } catch (const SpillFailure& failure) {
    if (can_spill_.exchange(false)) {
      log(LogLevel::kWarning, fmt::format("a wide table may pass --memory: {}", failure.message));
    }
    return false;
  }
}

std::shared_ptr<Transposer::Window> Transposer::window_of(const PlannedGroup& group, const GroupSource& source,
                                                          uint64_t row) {
  // So many readers can each be in a place of their own. A scan in order keeps two or three.
  constexpr size_t kMostWindows = 8;
  {
    const Lock lock(mutex_);
    if (bring_forward(group, row)) return windows_.back();
  }
  auto made = std::make_shared<Window>(source.reader.io(), query_, group, source.pages.footer(),
                                       window_around(query_, group, row), is_counted_);
  std::vector<std::shared_ptr<Window>> before;  // So that files are closed after the lock.
  const Lock lock(mutex_);
  if (bring_forward(group, row)) return windows_.back();
  before = windows_;
  // Slower threads may still be in the window that was used last.
  std::erase_if(windows_, [&](const auto& window) { return window->is_passed() && window != before.back(); });
  if (windows_.size() == kMostWindows) windows_.erase(windows_.begin());
  return windows_.emplace_back(std::move(made));
}

bool Transposer::bring_forward(const PlannedGroup& group, uint64_t row) {
  const auto found = std::ranges::find_if(windows_, [&](const auto& window) { return window->has(group, row); });
  if (found == windows_.end()) return false;
  std::rotate(found, found + 1, windows_.end());
  return true;
}

}  // namespace parquetfs::scan
