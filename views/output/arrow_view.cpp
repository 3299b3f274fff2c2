#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "core/parquet/write/kept_keys.h"
#include "core/parquet/write/shredder.h"
#include "views/output/arrow/arrays.h"
#include "views/output/arrow/fields.h"
#include "views/output/formats.h"

namespace parquetfs::views {
namespace {

/// Of decoded values. A record batch is held whole, since each column's bytes come before the next one's.
constexpr uint64_t kBatchWeight = uint64_t{4} << 20;

/// Arrow gives a null list of a fixed size all its elements, which have no weight in Parquet.
uint64_t slots_under_null(const Field& field) {
  constexpr uint64_t kPlenty = kBatchWeight;
  const bool is_fixed = field.arrow->form == parquet::ArrowTraits::Form::kFixedSize;
  if (!is_fixed && field.type.kind != Kind::kStruct) return 1;
  uint64_t slots = 0;
  for (const Field& child : field.type.children) slots += slots_under_null(child);
  return std::min(slots * (is_fixed ? static_cast<uint64_t>(field.arrow->size) : 1), kPlenty);
}

size_t most_rows_in_batch(std::span<const Field> fields) {
  uint64_t slots = 1;
  for (const Field& field : fields) slots += slots_under_null(field);
  return std::max<size_t>(kBatchWeight / 2 / slots, 1);
}

/// What the footer needs of some batches.
struct BatchNotes {
  std::vector<parquet::ArrowBlock> blocks;
  std::set<const parquet::LeafPlan*> not_utf8;

  void add(const BatchNotes& more) {
    blocks.insert(blocks.end(), more.blocks.begin(), more.blocks.end());
    not_utf8.insert(more.not_utf8.begin(), more.not_utf8.end());
  }
  uint64_t size() const {
    uint64_t total = 0;
    for (const parquet::ArrowBlock& block : blocks) total += block.size();
    return total;
  }
};

/// A batch's message and body, to be copied out a piece at a time. It points into the batch's builder.
class BlockBytes {
 public:
  void start(const arrow::BuiltBatch& batch, std::optional<size_t> dictionary, BatchNotes& notes) {
    static constexpr std::array<char, parquet::kArrowAlignment> kZeros{};
    message_ = parquet::arrow_batch_message(batch.body, dictionary);
    parts_ = {message_};
    for (const std::string_view buffer : batch.body.buffers) {
      parts_.push_back(buffer);
      parts_.emplace_back(kZeros.data(), parquet::arrow_padded(buffer.size()) - buffer.size());
    }
    notes.add({{{message_.size(), batch.body.size()}}, batch.not_utf8});
  }

  bool empty() const { return parts_.empty(); }

  /// Appends until `out` has `limit` bytes, and at least a byte.
  void move_to(Buffer& out, size_t limit) {
    limit = std::max(limit, out.size() + 1);
    while (!parts_.empty() && out.size() < limit) {
      const std::string_view part = parts_.front().substr(0, limit - out.size());
      out.append(part);
      parts_.front().remove_prefix(part.size());
      if (parts_.front().empty()) parts_.pop_front();
    }
  }

 private:
  std::string message_;
  std::deque<std::string_view> parts_;
};

/// All that is known of a view's file but its rows. It stays in the cache between producers.
struct ArrowFile {
  ArrowFile(const IoContext& io, const FormatInput& input)
      : plan({input.rows->fields().begin(), input.rows->fields().end()}, {}),
        fields(arrow::fields_as_read(plan.fields)),
        categories(arrow::find_categories(io, *input.rows, plan, fields)),
        segments(input.rows->segment_count()) {
    if (input.keys)
      metadata = input.keys->for_file(plan.fields, rows_if_known(*input.rows), plan.options.in_source_order);
    head.append(parquet::arrow_file_head(fields, metadata));
    for (const auto& [leaf, values] : categories) {
      arrow::BatchBuilder builder(plan.leaves[leaf], values);
      builder.append({&values.values(), 1}, 0, values.values().size);
      BlockBytes block;
      block.start(builder.finish(), dictionaries.blocks.size(), dictionaries);
      block.move_to(head, SIZE_MAX);
    }
  }

  /// The metadata comes before the rows. What holds only for all of a file's rows is left out if they are uncounted.
  static uint64_t rows_if_known(const exec::Rows& rows) {
    uint64_t total = 0;
    for (size_t segment = 0; segment < rows.segment_count(); ++segment) {
      const std::optional<uint64_t> known = rows.known_rows(segment);
      if (!known) return UINT64_MAX;
      total += *known;
    }
    return total;
  }

  size_t charge() const {
    constexpr size_t kLeafCharge = 1024;
    size_t bytes = head.capacity() + plan.leaves.size() * kLeafCharge + segments.size() * 2 * sizeof(Segment);
    for (const auto& [leaf, values] : categories) bytes += values.bytes_held();
    return bytes;
  }

  struct Segment {
    /// Held while one of its batches is built, so that the footer waits for that instead of building it too.
    Mutex mutex;
    std::optional<BatchNotes> notes GUARDED_BY(mutex);  ///< From when its last batch is first built.
  };

  const parquet::WriterPlan plan;
  const std::vector<Field> fields;
  const arrow::CategoriesByLeaf categories;
  parquet::KeyValues metadata;
  Buffer head;  ///< With the dictionaries.
  BatchNotes dictionaries;
  mutable std::vector<Segment> segments;
};

/// Builders, used again and again: faulting in a fresh page costs more than filling it. Safe from any thread.
class SpareBuilders {
 public:
  std::unique_ptr<arrow::BatchBuilder> take(const ArrowFile& file) {
    const Lock lock(mutex_);
    if (spares_.empty()) return std::make_unique<arrow::BatchBuilder>(file.plan, file.fields, file.categories);
    std::unique_ptr<arrow::BatchBuilder> builder = std::move(spares_.back());
    spares_.pop_back();
    return builder;
  }

  void give_back(const IoContext& io, std::unique_ptr<arrow::BatchBuilder> builder) {
    const Lock lock(mutex_);
    if (spares_.size() < io.pool().width() && io.budget().is_half_free()) spares_.push_back(std::move(builder));
  }

 private:
  Mutex mutex_;
  std::vector<std::unique_ptr<arrow::BatchBuilder>> spares_ GUARDED_BY(mutex_);
};

/// Cuts a segment's rows into record batches by their weight, and so at the same rows however they come.
class RecordBatches {
 public:
  RecordBatches(IoContext io, const ArrowFile& file, std::unique_ptr<exec::BatchReader> reader, SpareBuilders& spares)
      : io_(std::move(io)), file_(file), reader_(std::move(reader)), spares_(spares) {}

  bool is_done() const { return reader_ == nullptr; }
  const BatchNotes& notes() const { return notes_; }

  /// Leaves `block` as it is if the segment has no rows.
  void build_next(BlockBytes& block) {
    if (batch_ == nullptr && !read_on()) return;
    if (!builder_) builder_ = spares_.take(file_);
    builder_->clear();
    // A batch describes each of its columns, so it must not shrink as they multiply.
    constexpr uint64_t kLeastColumnWeight = 256;
    uint64_t room = std::max(kBatchWeight, file_.plan.leaves.size() * kLeastColumnWeight);
    for (size_t rows_left = most_rows_in_batch(file_.fields); room > 0 && rows_left > 0;) {
      const size_t count =
          parquet::take_by_weight(file_.plan.leaves, *batch_, row_, std::min(batch_->rows - row_, rows_left), room);
      builder_->append(batch_->columns, row_, count);
      rows_left -= count;
      row_ += count;
      if (row_ == batch_->rows && !read_on()) break;
    }
    block.start(builder_->finish(), std::nullopt, notes_);
  }

  /// Once no block is needed any more.
  void retire() {
    if (builder_) spares_.give_back(io_, std::move(builder_));
  }

 private:
  bool read_on() {
    batch_ = reader_->next();
    row_ = 0;
    if (batch_ == nullptr) reader_.reset();
    return batch_ != nullptr;
  }

  const IoContext io_;
  const ArrowFile& file_;
  std::unique_ptr<exec::BatchReader> reader_;
  SpareBuilders& spares_;
  std::unique_ptr<arrow::BatchBuilder> builder_;
  const Batch* batch_ = nullptr;
  size_t row_ = 0;
  BatchNotes notes_;
};

class RecordBatchWriter final : public SegmentWriter {
 public:
  RecordBatchWriter(RecordBatches batches, ArrowFile::Segment& segment)
      : batches_(std::move(batches)), segment_(segment) {}

  bool write(Buffer& out, size_t limit) override {
    if (block_.empty()) {
      const Lock lock(segment_.mutex);
      batches_.build_next(block_);
      if (batches_.is_done() && !segment_.notes) segment_.notes = batches_.notes();
    }
    block_.move_to(out, limit);
    if (!block_.empty() || !batches_.is_done()) return true;
    batches_.retire();
    return false;
  }

 private:
  RecordBatches batches_;
  ArrowFile::Segment& segment_;
  BlockBytes block_;
};

/// Hands out the bytes that `make` gives. It gives nothing while it has more to do, so that a reader can give up.
class PreparedWriter final : public SegmentWriter {
 public:
  explicit PreparedWriter(std::function<std::optional<SharedBytes>()> make) : make_(std::move(make)) {}

  bool write(Buffer& out, size_t limit) override {
    if (!rest_) rest_ = make_();
    if (!rest_) return true;
    const std::string_view part = rest_->view.substr(0, limit > out.size() ? limit - out.size() : 1);
    out.append(part);
    rest_->view.remove_prefix(part.size());
    return !rest_->view.empty();
  }

 private:
  std::function<std::optional<SharedBytes>()> make_;
  std::optional<SharedBytes> rest_;
};

class ArrowProducer final : public Producer {
 public:
  ArrowProducer(const IoContext& io, const FormatInput& input)
      : key_(input.cache_key), rows_(input.rows), file_(io.runtime().cache<ArrowFile>().find(key_)) {
    if (!file_) file_ = std::make_shared<const ArrowFile>(io, input);
    remember_file(io);
  }

  size_t segment_count() const override { return rows_->segment_count() + 2; }

  std::unique_ptr<SegmentWriter> open(size_t segment, const IoContext& io) const override {
    if (segment == 0) return std::make_unique<PreparedWriter>([this] { return SharedBytes{view_of(file_->head)}; });
    if (segment <= rows_->segment_count()) {
      return std::make_unique<RecordBatchWriter>(batches_of(io, segment - 1), file_->segments[segment - 1]);
    }
    return std::make_unique<PreparedWriter>([this, io, next = size_t{0}]() mutable { return step_to_tail(io, next); });
  }

  uint64_t measure(size_t segment, const IoContext& io) const override {
    if (segment == 0 || segment > rows_->segment_count()) return Producer::measure(segment, io);
    return notes_of(io, segment - 1).size();
  }

 private:
  void remember_file(const IoContext& io) const {
    io.runtime().cache<ArrowFile>().insert(key_, {file_, file_->charge(), /*fades=*/rows_->segment_count() <= 1});
  }

  RecordBatches batches_of(const IoContext& io, size_t segment) const {
    return {io, *file_, rows_->open(segment, io), spares_};
  }

  BatchNotes notes_of(const IoContext& io, size_t number) const {
    ArrowFile::Segment& segment = file_->segments[number];
    const Lock lock(segment.mutex);
    if (!segment.notes) {
      RecordBatches batches = batches_of(io, number);
      for (BlockBytes unused; !batches.is_done(); batches.build_next(unused)) io.check_stop();
      batches.retire();
      segment.notes = batches.notes();
    }
    return *segment.notes;
  }

  bool is_noted(size_t number) const {
    ArrowFile::Segment& segment = file_->segments[number];
    if (!segment.mutex.try_lock()) return false;
    const Lock lock(segment.mutex, std::adopt_lock);
    return segment.notes.has_value();
  }

  /// Sees to it that a few more segments from `next` on have their notes, and gives the tail once all do.
  std::optional<SharedBytes> step_to_tail(const IoContext& io, size_t& next) const {
    const size_t end = rows_->segment_count();
    while (next < end && is_noted(next)) ++next;
    const size_t count = std::min(end - next, io.pool().width());
    // The helpers take no turns, since this thread holds one while it waits for them.
    parallel_for(io, count, [&](size_t i) { notes_of(io, next + i); });
    next += count;
    if (next < end) return std::nullopt;
    remember_file(io);  // A long scan may have pushed it out of the cache.

    BatchNotes all{.not_utf8 = file_->dictionaries.not_utf8};
    for (size_t segment = 0; segment < end; ++segment) all.add(notes_of(io, segment));
    // Readers take the types from the footer, so the head need not have waited for these.
    std::vector<Field> fields = file_->fields;
    for (const parquet::LeafPlan* leaf : all.not_utf8) arrow::label_as_binary(*leaf, fields);
    Buffer tail;
    tail.append(parquet::arrow_file_tail(fields, file_->metadata, file_->head.size() - file_->dictionaries.size(),
                                         file_->dictionaries.blocks, all.blocks));
    return share(std::move(tail));
  }

  const std::string key_;
  const exec::RowsPtr rows_;
  std::shared_ptr<const ArrowFile> file_;
  mutable SpareBuilders spares_;
};

}  // namespace

std::shared_ptr<const Producer> arrow_view(const IoContext& io, FormatInput input) {
  return std::make_shared<const ArrowProducer>(io, FormatInput(std::move(input)));
}

}  // namespace parquetfs::views
