#include "views/tree/known_values.h"

#include <algorithm>
#include <numeric>

#include "core/parquet/fetch/footer_loader.h"
#include "core/parquet/read/chunk_pages.h"
#include "core/scan/plan/plan.h"
#include "core/table/plain/hive_names.h"
#include "core/table/plain/partitions.h"
#include "core/value/cast.h"
#include "core/value/print/print.h"
#include "views/path/columns.h"

namespace parquetfs::views {
namespace {

constexpr size_t kMostFoldersAtOneDepth = 64;
constexpr size_t kMostNamesOfOneKey = 16;  // So that the next key gets some of the folders.
constexpr size_t kMostFooters = 16;
constexpr size_t kMostDictionaries = 64;
// As they are stored.
constexpr uint64_t kLargestDictionary = uint64_t{256} << 10;
constexpr uint64_t kMostDictionaryBytes = uint64_t{4} << 20;

class ValueSampler {
 public:
  ValueSampler(const IoContext& io, const Location& location, std::string_view column, std::string_view prefix)
      : io_(io), location_(location), selection_(location.selection()), column_(column), prefix_(prefix) {}

  std::optional<KnownValues> run() {
    if (selection_.snapshot->coverage == table::Coverage::kGlimpse) list_some_partitions();
    const table::Snapshot& snapshot = *selection_.snapshot;
    std::vector<size_t> files = selection_.files();
    if (const std::optional<scan::ColumnRef> partition = find_partition_column()) {
      std::erase_if(files, [&](size_t file) {
        const table::PartitionValue& value = snapshot.files[file].partition()[partition->partition];
        if (value.present) add_partition_value(partition->type(), value.shown);
        return value.present;
      });
      if (files.empty()) return std::move(values_);
    }
    files = evenly_spread(std::move(files), kMostFooters);
    // Where the filters leave no file, any other tells a column from a mistake.
    const bool needs_other = files.empty() && !snapshot.files.empty();
    const auto schema = table::merged_schema(io_, snapshot, needs_other ? std::vector<size_t>{0} : files);
    const std::optional<scan::ColumnRef> column = Columns::of(*schema, snapshot.partition_columns).find(column_);
    if (!column) return std::nullopt;
    if (column->type().kind == Kind::kBool) {
      for (const char* text : {"false", "true"}) add(text);
    } else {
      read_dictionaries(*column, files);
    }
    return std::move(values_);
  }

 private:
  struct ColumnChunk {
    io::FileInfo file;
    std::shared_ptr<const parquet::Footer> footer;
    size_t row_group = 0, leaf = 0;
  };

  /// Returns whether it fits the prefix.
  bool add(std::string text) {
    if (!text.starts_with(prefix_)) return false;
    values_.texts.insert(std::move(text));
    return true;
  }

  bool add_partition_value(const Type& type, const Value& value) {
    if (!is_null(value)) return add(value_text(type, value));
    values_.has_null = true;
    return true;
  }

  std::optional<scan::ColumnRef> find_partition_column() const {
    const std::optional<scan::ColumnRef> column = Columns({}, selection_.snapshot->partition_columns).find(column_);
    return column && column->origin == scan::ColumnRef::Origin::kPartition ? column : std::nullopt;
  }

  /// Goes into a few of the folders that the filters leave at each depth. The names that it sees on the way are values
  /// too, though a filter on a deeper key cannot narrow them.
  void list_some_partitions() {
    const std::optional<scan::ColumnRef> partition = find_partition_column();
    // A level's names are no files.
    Steps steps{selection_.steps.filters};
    std::erase_if(steps.filters, [](const Alternatives& filter) {
      return std::ranges::any_of(filter, [](const Comparison& one) { return one.subject.column == kFileColumn; });
    });
    size_t folders = 1;
    bool is_cut = false;
    table::Part part{.coverage = table::Coverage::kChosen, .choice_name = "sample"};
    for (const auto& column : selection_.snapshot->partition_columns) part.partitions.keys.insert(column.field.name);
    part.partitions.choose = [&](const table::PartitionNames& level) {
      const Selection names{level.table(io_), steps};
      std::vector<size_t> chosen = names.files();
      if (partition && level.key() == partition->root.name) {
        const Type& type = names.snapshot->partition_columns.front().field.type;
        std::erase_if(chosen, [&](size_t name) {
          return !add_partition_value(type, names.snapshot->files[name].partition().front().shown);
        });
      }
      const size_t most = std::min(kMostFoldersAtOneDepth / folders, kMostNamesOfOneKey);
      is_cut = is_cut || chosen.size() > most;
      chosen = evenly_spread(std::move(chosen), most);
      folders *= std::max<size_t>(chosen.size(), 1);
      return std::optional(std::move(chosen));
    };
    selection_.snapshot = location_.list_part(part)->snapshot;
    if (!is_cut) values_ = {};  // The files give the same values, narrowed by every filter.
  }

  std::vector<ColumnChunk> chunks_of(const scan::ColumnRef& column, std::span<const size_t> files) const {
    const table::Snapshot& snapshot = *selection_.snapshot;
    const scan::Query query{{column}};
    scan::QueryBinder binder(snapshot, query);
    std::vector<std::vector<ColumnChunk>> by_file(files.size());
    for_each_readable(files.size(), [&](size_t i) {
      const table::DataFile& file = snapshot.files[files[i]];
      const auto footer = parquet::load_footer(io_, *snapshot.store, file.info());
      const std::optional<uint32_t> leaf = binder.bind(file, *footer)->columns.front().scalar_leaf();
      if (!leaf) return;
      std::vector<size_t> groups(footer->row_groups.size());
      std::iota(groups.begin(), groups.end(), 0);
      uint64_t bytes = 0;
      for (const size_t group : evenly_spread(std::move(groups), kMostDictionaries / files.size())) {
        const uint64_t size = parquet::ChunkPages(*footer, group, *leaf, {io_.budget()}).dictionary_bytes().size;
        if (size == 0 || size > kLargestDictionary || bytes + size > kMostDictionaryBytes / files.size()) continue;
        bytes += size;
        by_file[i].push_back({file.info(), footer, group, *leaf});
      }
    });
    std::vector<ColumnChunk> chunks;
    for (std::vector<ColumnChunk>& some : by_file) std::ranges::move(some, std::back_inserter(chunks));
    return chunks;
  }

  void read_dictionaries(const scan::ColumnRef& column, std::span<const size_t> files) {
    const std::vector<ColumnChunk> chunks = chunks_of(column, files);
    const Type& type = column.type();
    Mutex mutex;
    for_each_readable(chunks.size(), [&](size_t i) {
      const ColumnChunk& chunk = chunks[i];
      parquet::RangeReader reader(io_, *selection_.snapshot->store, chunk.file, *chunk.footer);
      parquet::ChunkPages pages(*chunk.footer, chunk.row_group, chunk.leaf, {io_.budget()});
      const std::shared_ptr<const Dictionary> dictionary = pages.dictionary(reader);
      const Type& stored = pages.format().leaf.type;
      const Lock lock(mutex);
      for (size_t entry = 0; entry < dictionary->entries.size; ++entry) {
        std::optional<Value> value = value_at(dictionary->entries, entry);
        if (stored != type) value = cast_value(stored, *value, type);
        if (value) add(value_text(type, *value));
      }
    });
  }

  /// A damaged file should not hide the values of the others.
  void for_each_readable(size_t count, const std::function<void(size_t)>& work) const {
    parallel_for(io_, count, [&](size_t i) {
      try {
        work(i);
      } catch (const Error& error) {
        if (!error.is_lasting()) throw;
      }
    });
  }

  const IoContext& io_;
  const Location& location_;
  Selection selection_;
  std::string_view column_, prefix_;
  KnownValues values_;
};

}  // namespace

std::optional<KnownValues> known_values(const IoContext& io, const Location& location, std::string_view column,
                                        std::string_view prefix) {
  return ValueSampler(io, location, column, prefix).run();
}

}  // namespace parquetfs::views
