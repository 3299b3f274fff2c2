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
/// Most readers ask for the size first, so row groups made to be measured are kept, up to this part of memory.
constexpr size_t kKeptShare = 8;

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
  std::vector<parquet::GroupLayout> layouts;  ///< No rows until the group is first made; it never changes after that.
  std::vector<std::mutex> making;  ///< Guards a layout, and lets the tail wait for a group instead of making it too.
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
  ParquetProducer(Runtime& runtime, TableQuery bound, std::string key, const std::stop_token& stop)
      : runtime_(runtime),
        key_(std::move(key)),
        fields_(prepare_written_fields(bound)),
        scan_(runtime, bound.snapshot, std::move(bound.query), stop),
        plan_(make_plan(*bound.snapshot, stop)),
        groups_(runtime.cache().find<ViewGroups>(key_)),
        encoders_(static_cast<ptrdiff_t>(std::max<size_t>(1, runtime.options().memory / kMemoryPerEncoder))) {
    if (!groups_) groups_ = std::make_shared<ViewGroups>(scan_.segment_weights(stop));
    remember_groups();
  }

  size_t segment_count() const override { return group_count() + 2; }

  std::unique_ptr<SegmentWriter> open(size_t segment) const override {
    if (segment == 0) return std::make_unique<OnePieceWriter>([] { return SharedBytes{parquet::kFileHead}; });
    if (segment <= group_count()) return std::make_unique<OnePieceWriter>([=, this] { return bytes_of(segment - 1); });
    return std::make_unique<OnePieceWriter>([this, next = size_t{0}]() mutable { return step_to_tail(next); });
  }

  uint64_t measure(size_t segment, const std::stop_token& stop) const override {
    if (segment == 0 || segment > group_count()) return Producer::measure(segment, stop);
    return lay_out(segment - 1, stop).size;
  }

 private:
  parquet::WriterPlan make_plan(const table::Snapshot& snapshot, const std::stop_token& stop) {
    const KeptMetadata kept = keep_metadata(runtime_, snapshot, scan_, fields_, KeepLayout::kNo, stop);
    for (const std::string& loss : kept.losses) log(LogLevel::kWarning, loss);
    return {std::move(fields_), {.keys = kept.keys}};
  }

  size_t group_count() const { return groups_->segments.size(); }
  std::string key_of(size_t group) const { return fmt::format("parquet-group:{}:{}", key_, group); }

  void remember_groups() const {
    const size_t chunks = group_count() * plan_.leaves.size();
    runtime_.cache().insert(key_, groups_, chunks * kChunkLayoutCharge + scan_.segment_count() * sizeof(size_t));
  }

  /// The caller holds the group's mutex.
  SharedBytes encode(size_t group, const std::stop_token& stop) const {
    encoders_.acquire();
    const ScopeExit release([this] { encoders_.release(); });
    parquet::GroupEncoder encoder(plan_);
    for (const size_t segment : groups_->segments[group]) {
      const std::unique_ptr<scan::BatchReader> batches = scan_.open(segment);
      while (const Batch* batch = batches->next()) {
        check_stop(stop);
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

  SharedBytes bytes_of(size_t group) const {
    const std::lock_guard lock(groups_->making[group]);
    const auto kept = runtime_.cache().find<const Buffer>(key_of(group));
    if (!kept || groups_->layouts[group].rows == 0) return encode(group, {});
    runtime_.cache().erase(key_of(group));
    return {view_of(*kept), kept};
  }

  const parquet::GroupLayout& lay_out(size_t group, const std::stop_token& stop) const {
    const std::lock_guard lock(groups_->making[group]);
    if (groups_->layouts[group].rows == 0) {
      const std::shared_ptr<const Buffer> bytes = encode(group, stop).owner;
      kept_bytes_ += bytes->capacity();
      if (kept_bytes_ <= runtime_.options().memory / kKeptShare) {
        runtime_.cache().insert(key_of(group), bytes, bytes->capacity());
      }
    }
    return groups_->layouts[group];
  }

  /// Sees to it that a few more groups from `next` on are laid out, and gives the tail once all are.
  std::optional<SharedBytes> step_to_tail(size_t& next) const {
    const size_t count = std::min(group_count() - next, runtime_.pool().width());
    parallel_for(runtime_.pool(), count, [&](size_t i) { lay_out(next + i, {}); });
    next += count;
    if (next < group_count()) return std::nullopt;
    remember_groups();  // A long scan may have pushed them out.
    Buffer tail;
    parquet::write_file_tail(plan_, groups_->layouts, [&](std::string_view part) { tail.append(part); });
    return share(std::move(tail));
  }

  Runtime& runtime_;
  const std::string key_;
  std::vector<Field> fields_;  ///< Made before the scan, whose query that changes; the plan then takes them.
  const scan::Scan scan_;
  const parquet::WriterPlan plan_;
  std::shared_ptr<ViewGroups> groups_;
  mutable std::counting_semaphore<> encoders_;
  mutable std::atomic<size_t> kept_bytes_ = 0;
};

}  // namespace

ProducerFactory parquet_view(Selection selection, std::vector<std::string> columns) {
  static std::atomic<uint64_t> views_made = 0;
  return [selection = std::move(selection), columns = std::move(columns),
          key = fmt::format("parquet-view:{}", views_made++)](const std::stop_token& stop) {
    return std::make_shared<const ParquetProducer>(*selection.runtime, selection.bind_with_full_types(columns), key,
                                                   stop);
  };
}

}  // namespace parquetfs::views
