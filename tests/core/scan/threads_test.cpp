// Many threads in one scan, which share its pages, dictionaries and remote blocks. These matter most under TSan.

#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "core/parquet/write/file_writer.h"
#include "core/scan/scan.h"
#include "tests/core/parquet/memory_store.h"

namespace parquetfs::scan {
namespace {

constexpr uint64_t kTableRows = 24'000;

struct PricedStore final : parquet::MemoryStore {
  using MemoryStore::MemoryStore;

  Costs costs() const override { return {.bridged_gap = is_remote ? 4096U : 0U, .remote = is_remote}; }

  bool is_remote = false;
};

std::string note_of(uint64_t id) { return std::string(500, 'x') + std::to_string(id); }
std::string kind_of(uint64_t id) { return "kind " + std::to_string(id % 7); }

/// Whether the store is remote.
class ScanThreads : public testing::TestWithParam<bool> {
 protected:
  ScanThreads() {
    static const std::string kFile = two_sliced_row_groups();
    const auto store = std::make_shared<PricedStore>(kFile);
    store->is_remote = GetParam();
    const auto snapshot = std::make_shared<table::Snapshot>(table::Snapshot{.store = store});
    snapshot->add_file(io_.budget(), store->info());
    snapshot_ = snapshot;
  }

  std::string two_sliced_row_groups() {
    Batch batch{kTableRows, std::vector<Column>(fields_.size())};
    for (size_t i = 0; i < fields_.size(); ++i) batch.columns[i].reset(fields_[i].type);
    for (uint64_t id = 0; id < kTableRows; ++id) {
      append_value(batch.columns[0], Int128{id});
      append_value(batch.columns[1], kind_of(id));
      append_value(batch.columns[2], note_of(id));
    }
    std::string file;
    parquet::FileWriter writer(runtime_.pool(), fields_, {.page_rows = 5'000, .row_group_rows = kTableRows / 2},
                               [&](std::string_view bytes) { file += bytes; });
    writer.add(batch, 0, batch.rows);
    writer.finish();
    return file;
  }

  Query of_kind_3() const {
    Query query;
    for (const Field& field : fields_) query.columns.push_back({.label = field.name, .root = field});
    const std::string wanted = kind_of(3);
    query.filters = {{{{query.columns[1], Predicate(fields_[1].type, Operator::kEq, {&wanted, 1})}}}};
    return query;
  }

  static std::vector<uint64_t> ids_in(const Scan& scan, size_t segment, const IoContext& io) {
    std::vector<uint64_t> ids;
    const auto reader = scan.open(segment, io);
    while (const Batch* batch = reader->next()) {
      for (size_t row = 0; row < batch->rows; ++row) {
        ids.push_back(batch->columns[0].at<uint64_t>(row));
        EXPECT_EQ(batch->columns[2].at<std::string_view>(row), note_of(ids.back()));
      }
    }
    return ids;
  }

  const std::vector<Field> fields_{
      {"id", Type::integer(64)}, {"kind", Type::of(Kind::kString)}, {"note", Type::of(Kind::kString)}};
  Runtime runtime_{{.threads = 3, .memory = size_t{16} << 20}};
  IoContext io_{runtime_};
  std::shared_ptr<const table::Snapshot> snapshot_;
};

TEST_P(ScanThreads, ReadersThatLeaveOrReclaimChangeNobodysRows) {
  const Scan scan(io_, snapshot_, of_kind_3());
  ASSERT_GT(scan.segment_count(), 4);
  std::vector<std::vector<std::vector<uint64_t>>> found(4, std::vector<std::vector<uint64_t>>(scan.segment_count()));

  std::jthread impatient([&](const std::stop_token& done) {
    for (size_t segment = 0; !done.stop_requested(); segment = (segment + 1) % scan.segment_count()) {
      std::stop_source leaving;
      const auto reader = scan.open(segment, IoContext(runtime_, leaving.get_token()));
      leaving.request_stop();
      EXPECT_THROW(reader->next(), Error);
      runtime_.budget().reclaim_all(ReclaimLevel::kAllReaders);
      runtime_.caches().clear();
    }
  });
  std::vector<std::jthread> readers;
  for (unsigned seed = 0; seed < found.size(); ++seed) {
    readers.emplace_back([&, seed] {
      std::vector<size_t> order(scan.segment_count());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::shuffle(order, std::mt19937(seed / 2));
      for (const size_t segment : order) found[seed][segment] = ids_in(scan, segment, io_);
    });
  }
  EXPECT_EQ(scan.count(io_), (kTableRows + 3) / 7);
  readers.clear();

  for (const auto& segments : found) {
    uint64_t next = 3;
    for (const std::vector<uint64_t>& ids : segments) {
      for (const uint64_t id : ids) ASSERT_EQ(id, std::exchange(next, next + 7));
    }
    EXPECT_GE(next, kTableRows);
  }
}

TEST_P(ScanThreads, AStoppedContextReadsNothing) {
  std::stop_source left;
  left.request_stop();
  EXPECT_THROW(Scan(IoContext(runtime_, left.get_token()), snapshot_, of_kind_3()), Error);
  EXPECT_EQ(static_cast<PricedStore&>(*snapshot_->store).reads, 0);
}

INSTANTIATE_TEST_SUITE_P(LocalAndRemote, ScanThreads, testing::Bool());

}  // namespace
}  // namespace parquetfs::scan
