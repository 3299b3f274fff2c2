#include "views/output/parquet_view.h"

#include <atomic>
#include <mutex>
#include <semaphore>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/parallel.h"
#include "core/base/scope_exit.h"
#include "core/parquet/write/file_tail.h"
#include "core/parquet/write/file_writer.h"
#include "core/scan/scan.h"
#include "views/output/kept_metadata.h"
#include "views/output/written_fields.h"

namespace parquetfs::views {
namespace {

/// Of decoded values. A read anywhere in a row group encodes all of it.
constexpr uint64_t kGroupWeight = uint64_t{8} << 20;
/// Encoding a row group takes several times its weight, so the budget allows one at a time for each of these.
constexpr size_t kMemoryPerEncoder = 8 * kGroupWeight;
constexpr size_t kChunkLayoutCharge = 512;

/// Which segments of the scan make each row group, and how those groups that were ever made came out.
struct ViewGroups {
  explicit ViewGroups(std::span<const uint64_t> weights) {
    uint64_t weight = kGroupWeight;
    for (size_t segment = 0; segment < weights.size(); ++segment) {
      if (weights[segment] == 0) continue;
      if (weight >= kGroupWeight) {
        segments.emplace_back();
        weight = 0;
      }
      segments.back().push_back(segment);
      weight += weights[segment];
    }
    layouts.resize(segments.size());
    making = std::vector<std::mutex>(segments.size());
  }

  std::vector<std::vector<size_t>> segments;
  mutable std::vector<parquet::GroupLayout>
      layouts;  ///< No rows until the group is first made; it never changes after that.
  mutable std::vector<std::mutex>
      making;  ///< Guards a layout, and lets the tail wait for a group instead of making it too.
};

/// Tells the views of one run apart in its caches.
struct ViewNumbers {
  std::atomic<uint64_t> next = 0;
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
  ParquetProducer(const IoContext& io, TableQuery bound, std::string key)
      : key_(std::move(key)),
        fields_(prepare_written_fields(bound)),
        scan_(io, bound.snapshot, std::move(bound.query)),
        plan_(make_plan(io, *bound.snapshot)),
        groups_(io.runtime().cache<ViewGroups>().find(key_)),
        encoders_(static_cast<ptrdiff_t>(std::max<size_t>(1, io.budget().limit() / kMemoryPerEncoder))) {
    if (!groups_) groups_ = std::make_shared<ViewGroups>(scan_.segment_weights(io));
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
  parquet::WriterPlan make_plan(const IoContext& io, const table::Snapshot& snapshot) {
    const KeptMetadata kept = keep_metadata(io, snapshot, scan_, fields_, KeepLayout::kNo);
    for (const std::string& loss : kept.losses) log(LogLevel::kWarning, loss);
    return {std::move(fields_), {.keys = kept.keys}};
  }

  size_t group_count() const { return groups_->segments.size(); }
  std::string key_of(size_t group) const { return fmt::format("{}:{}", key_, group); }

  void remember_groups(const IoContext& io) const {
    const size_t chunks = group_count() * plan_.leaves.size();
    io.runtime().cache<ViewGroups>().insert(
        key_, {groups_, chunks * kChunkLayoutCharge + scan_.segment_count() * sizeof(size_t)});
  }

  /// The caller holds the group's mutex.
  SharedBytes encode_group(const IoContext& io, size_t group) const {
    encoders_.acquire();
    const ScopeExit release([this] { encoders_.release(); });
    parquet::GroupEncoder encoder(plan_);
    for (const size_t segment : groups_->segments[group]) {
      const std::unique_ptr<exec::BatchReader> batches = scan_.open(segment, io);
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
    const std::lock_guard lock(groups_->making[group]);
    const auto kept = io.runtime().cache<Buffer>().find(key_of(group));
    if (!kept || groups_->layouts[group].rows == 0) return encode_group(io, group);
    io.runtime().cache<Buffer>().erase(key_of(group));
    return {view_of(*kept), kept};
  }

  const parquet::GroupLayout& lay_out(const IoContext& io, size_t group) const {
    const std::lock_guard lock(groups_->making[group]);
    if (groups_->layouts[group].rows == 0) {
      const std::shared_ptr<const Buffer> bytes = encode_group(io, group).owner;
      // Most readers ask for the size first, and then for these bytes.
      kept_bytes_ += bytes->capacity();
      if (kept_bytes_ <= io.budget().share(shares::kEncodedGroups)) {
        io.runtime().cache<Buffer>().insert(key_of(group), {bytes, bytes->capacity()});
      }
    }
    return groups_->layouts[group];
  }

  /// Sees to it that a few more groups from `next` on are laid out, and gives the tail once all are.
  std::optional<SharedBytes> step_to_tail(const IoContext& io, size_t& next) const {
    const size_t count = std::min(group_count() - next, io.pool().width());
    parallel_for(io, count, [&](size_t i) {
      const auto turn = io.take_turn();
      lay_out(io, next + i);
    });
    next += count;
    if (next < group_count()) return std::nullopt;
    remember_groups(io);  // A long scan may have pushed them out.
    Buffer tail;
    parquet::write_file_tail(plan_, groups_->layouts, [&](std::string_view part) { tail.append(part); });
    return share(std::move(tail));
  }

  const std::string key_;
  std::vector<Field> fields_;  ///< Made before the scan, whose query that changes; the plan then takes them.
  const scan::Scan scan_;
  const parquet::WriterPlan plan_;
  std::shared_ptr<const ViewGroups> groups_;
  mutable std::counting_semaphore<> encoders_;
  mutable std::atomic<size_t> kept_bytes_ = 0;
};

}  // namespace

ProducerFactory parquet_view(const IoContext& io, Selection selection, std::vector<std::string> columns) {
  return [selection = std::move(selection), columns = std::move(columns),
          key = std::to_string(io.runtime().shared<ViewNumbers>().next++)](const IoContext& reader) {
    return std::make_shared<const ParquetProducer>(reader, selection.bind(reader, columns, Output::kParquet), key);
  };
}

}  // namespace parquetfs::views
