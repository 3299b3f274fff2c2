#include <atomic>
#include <semaphore>
#include <utility>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/base/scope_exit.h"
#include "core/parquet/write/file_tail.h"
#include "core/parquet/write/file_writer.h"
#include "views/output/formats.h"

namespace parquetfs::views {
namespace {

/// Of decoded values. A read anywhere in a row group encodes all of it.
uint64_t group_weight(const parquet::WriterPlan& plan) {
  // Or the footer, which describes each column of each row group, would grow with the square of the columns.
  constexpr uint64_t kLeastChunkWeight = 4096;
  return std::max(uint64_t{8} << 20, plan.leaves.size() * kLeastChunkWeight);
}
/// Encoding a row group takes several times its weight, so each encoder that runs needs this many of the budget.
constexpr size_t kWeightsPerEncoder = 8;
constexpr size_t kChunkLayoutCharge = 512;

/// Which segments of the rows make each row group, and the layout of each group that was ever made.
struct ViewGroups {
  ViewGroups(std::span<const uint64_t> weights, uint64_t full) {
    uint64_t weight = full;
    for (size_t segment = 0; segment < weights.size(); ++segment) {
      if (weights[segment] == 0) continue;
      if (weight >= full) {
        segments.emplace_back();
        weight = 0;
      }
      segments.back().push_back(segment);
      weight += weights[segment];
    }
    layouts.resize(segments.size());
    making = std::vector<Mutex>(segments.size());
  }

  std::vector<std::vector<size_t>> segments;
  /// A layout has no rows until its group is first made, and never changes after that.
  mutable std::vector<parquet::GroupLayout> layouts;
  /// Each guards a layout, and lets the tail wait for a group instead of making it too.
  mutable std::vector<Mutex> making;
};

/// Hands out a segment whole, whatever the limit: if a reader dropped a part, all of it would be encoded again.
/// `make` gives nothing while it has more to do, so that a reader can give up in between.
class OnePieceWriter final : public SegmentWriter {
 public:
  explicit OnePieceWriter(std::function<std::optional<SharedBytes>()> make) : make_(std::move(make)) {}

  bool write(Buffer& out, size_t /*limit*/) override {
    const std::optional<SharedBytes> bytes = make_();
    if (bytes) out.append(bytes->view);
    return !bytes;
  }

 private:
  std::function<std::optional<SharedBytes>()> make_;
};

class ParquetProducer final : public Producer {
 public:
  ParquetProducer(const IoContext& io, FormatInput input)
      : key_(std::move(input.cache_key)),
        rows_(std::move(input.rows)),
        plan_({rows_->fields().begin(), rows_->fields().end()}, {.keys = std::move(input.keys)}),
        groups_(io.runtime().cache<ViewGroups>().find(key_)),
        encoders_(static_cast<ptrdiff_t>(
            std::max<size_t>(1, io.budget().limit() / kWeightsPerEncoder / group_weight(plan_)))) {
    if (!groups_) groups_ = std::make_shared<ViewGroups>(rows_->segment_weights(io), group_weight(plan_));
    remember_groups(io);
  }

  size_t segment_count() const override { return group_count() + 2; }

  std::unique_ptr<SegmentWriter> open(size_t segment, const IoContext& io) const override {
    if (segment == 0) return std::make_unique<OnePieceWriter>([] { return SharedBytes{parquet::kFileHead}; });
    if (segment <= group_count())
      return std::make_unique<OnePieceWriter>([=, this] { return bytes_of(io, segment - 1); });
    return std::make_unique<OnePieceWriter>([this, io, next = size_t{0}]() mutable { return step_to_tail(io, next); });
  }

  uint64_t measure(size_t segment, const IoContext& io) const override {
    if (segment == 0 || segment > group_count()) return Producer::measure(segment, io);
    return lay_out(io, segment - 1).size;
  }

 private:
  size_t group_count() const { return groups_->segments.size(); }
  std::string key_of(size_t group) const { return fmt::format("{}:{}", key_, group); }

  void remember_groups(const IoContext& io) const {
    const size_t chunks = group_count() * plan_.leaves.size();
    io.runtime().cache<ViewGroups>().insert(
        key_,
        {groups_, chunks * kChunkLayoutCharge + rows_->segment_count() * sizeof(size_t), /*fades=*/group_count() <= 1});
  }

  /// The caller holds the group's mutex.
  SharedBytes encode_group(const IoContext& io, size_t group) const {
    encoders_.acquire();
    const ScopeExit release([this] { encoders_.release(); });
    parquet::GroupEncoder encoder(plan_);
    for (const size_t segment : groups_->segments[group]) {
      const std::unique_ptr<exec::BatchReader> batches = rows_->open(segment, io);
      while (const Batch* batch = batches->next()) {
        encoder.add(*batch, 0, batch->rows);
      }
    }
    if (encoder.rows() == 0)
      fail(Fault::kIo, "the view came out differently when made again: row group {} is empty", group);
    Buffer bytes;
    parquet::GroupLayout layout = encoder.finish([&](std::string_view part) { bytes.append(part); });
    if (groups_->layouts[group].rows == 0) groups_->layouts[group] = std::move(layout);
    return share(std::move(bytes));
  }

  SharedBytes bytes_of(const IoContext& io, size_t group) const {
    const Lock lock(groups_->making[group]);
    const auto kept = io.runtime().cache<Buffer>().find(key_of(group));
    if (!kept || groups_->layouts[group].rows == 0) return encode_group(io, group);
    io.runtime().cache<Buffer>().erase(key_of(group));
    return {view_of(*kept), kept};
  }

  const parquet::GroupLayout& lay_out(const IoContext& io, size_t group) const {
    const Lock lock(groups_->making[group]);
    if (groups_->layouts[group].rows == 0) {
      const std::shared_ptr<const Buffer> bytes = encode_group(io, group).owner;
      // Most readers ask for the size first, and then for these bytes.
      kept_bytes_ += bytes->capacity();
      if (kept_bytes_ <= io.budget().share(shares::kEncodedGroups)) {
        io.runtime().cache<Buffer>().insert(key_of(group), {bytes, bytes->capacity(), /*fades=*/true});
      }
    }
    return groups_->layouts[group];
  }

  /// Sees to it that a few more groups from `next` on are laid out, and gives the tail once all are.
  std::optional<SharedBytes> step_to_tail(const IoContext& io, size_t& next) const {
    const size_t count = std::min(group_count() - next, io.pool().width());
    // The helpers take no turns, since this thread holds one while it waits for them.
    parallel_for(io, count, [&](size_t i) { lay_out(io, next + i); });
    next += count;
    if (next < group_count()) return std::nullopt;
    remember_groups(io);  // A long scan may have pushed the groups out of the cache.
    Buffer tail;
    parquet::write_file_tail(plan_, groups_->layouts, [&](std::string_view part) { tail.append(part); });
    return share(std::move(tail));
  }

  const std::string key_;
  const exec::RowsPtr rows_;
  const parquet::WriterPlan plan_;
  std::shared_ptr<const ViewGroups> groups_;
  mutable std::counting_semaphore<> encoders_;
  mutable std::atomic<size_t> kept_bytes_ = 0;
};

}  // namespace

std::shared_ptr<const Producer> parquet_view(const IoContext& io, FormatInput input) {
  return std::make_shared<const ParquetProducer>(io, std::move(input));
}

}  // namespace parquetfs::views
