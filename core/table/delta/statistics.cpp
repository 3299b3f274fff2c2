// A file's statistics stay in the log, and its record says in which section. A query reads those sections again, and
// decodes the columns that it names. What it decoded is cached for each section and column, so versions share it.

#include "core/table/delta/statistics.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/json/reader.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/parquet/read/file_rows.h"
#include "core/table/delta/live_files.h"
#include "core/table/packing.h"
#include "core/value/parse/parse.h"
#include "core/value/print/print.h"

namespace parquetfs::table::delta {
namespace {

struct StatisticsKey {
  const Section* section;
  std::weak_ptr<const Section> owner;  ///< Keeps any other section from having that address.
  std::string column;

  bool operator==(const StatisticsKey& other) const { return section == other.section && column == other.column; }
};

}  // namespace
}  // namespace parquetfs::table::delta

template <>
struct std::hash<parquetfs::table::delta::StatisticsKey> {
  size_t operator()(const parquetfs::table::delta::StatisticsKey& key) const {
    return std::hash<std::string>()(key.column) + std::hash<const void*>()(key.section) / alignof(std::max_align_t);
  }
};

namespace parquetfs::table::delta {
namespace {

/// Which way a bound may safely move.
enum Outward : int8_t { kDown = -1, kUp = 1 };

/// Any string may have been cut short. Writers put U+FFFD for bytes that are not UTF-8, and may end a maximum that they
/// cut with a character that they take for the greatest.
std::string string_bound(std::string_view text, Outward outward) {
  constexpr size_t kLongestKept = 1024;
  text = text.substr(0, std::min(text.find("\uFFFD"), kLongestKept));
  if (outward == kDown) return std::string(text);
  if (text.ends_with('\x7F')) text.remove_suffix(1);
  return std::string(text) + '\xFF';
}

/// The digits of a column that was a float stand for the nearest float, and not the nearest double.
Value float_bound(double value, Outward outward, bool may_be_widened) {
  if (std::isnan(value)) return {};
  if (!may_be_widened) return value;
  const double narrow = round_to_width(value, 32);
  return outward == kDown ? std::min(value, narrow) : std::max(value, narrow);
}

/// delta-rs passes decimals through a double, and whole ones then through a long, which saturates.
Value decimal_bound(Int128 value, std::string_view text, Outward outward) {
  constexpr int kBitsThatSurvive = 48;
  if (text == "9223372036854775807" || text == "-9223372036854775808") return {};
  const Int128 error = (value < 0 ? ~value : value) >> kBitsThatSurvive;
  return __builtin_add_overflow(value, outward * error, &value) ? Value() : value;
}

/// Timestamps are cut to milliseconds, and the offset of a zone to minutes.
Int128 timestamp_bound(const Type& type, Int128 value, std::string_view text, Outward outward) {
  const Int128 millisecond = ten_to_the(type.scale - 3);
  const size_t clock = text.find(':');
  const bool has_offset = clock != std::string_view::npos && text.find_first_of("+-", clock) != std::string_view::npos;
  if (has_offset) value += outward * millisecond * 60'000;
  return outward == kUp || value <= 0 ? value + outward * millisecond : value;
}

/// One value among a file's statistics, as JSON has it.
struct Statistic {
  json::Json::Is is = json::Json::Is::kNull;
  std::string text;

  std::optional<uint64_t> count() const { return count_in(is, text); }
};

Value bound_from(const Statistic& stated, const Type& type, Outward outward, bool may_be_widened) {
  // Writers do not agree on how to spell binary, and a geometry's bounds are corners of a box.
  if (stated.is == json::Json::Is::kNull || type.kind == Kind::kBinary || type.kind == Kind::kGeometry) return {};
  if (type.kind == Kind::kString)
    return stated.is == json::Json::Is::kString ? string_bound(stated.text, outward) : Value();
  const std::optional<Literal> literal = parse_literal(type, stated.text);
  if (!literal || is_null(literal->floor) || is_null(literal->ceiling)) return {};
  const auto [least, greatest] = std::minmax(literal->floor, literal->ceiling);
  const Value& value = outward == kDown ? least : greatest;
  if (const auto* number = std::get_if<double>(&value)) return float_bound(*number, outward, may_be_widened);
  const auto* integer = std::get_if<Int128>(&value);
  if (integer == nullptr) return {};
  if (type.kind == Kind::kDecimal) return decimal_bound(*integer, stated.text, outward);
  return type.kind == Kind::kTimestamp ? timestamp_bound(type, *integer, stated.text, outward) : *integer;
}

/// Picks some values out of one file's statistics, in either of their forms.
class StatisticPicker {
 public:
  /// The value will be under `kind`, then the names. The reference stays valid.
  const Statistic& want(const std::string& kind, std::span<const std::string> names = {}) {
    Node* node = &root_.members[kind];
    for (const std::string& name : names) node = &node->members[name];
    wanted_.push_back(&node->value);
    return node->value;
  }

  /// What cannot be parsed proves nothing.
  void pick_from_text(std::string_view stats) {
    constexpr size_t kMostDepth = 320;
    forget();
    reader_.start(stats, kMostDepth);
    try {
      if (!read(root_) || !reader_.finish()) forget();
    } catch (const Error&) {
      forget();
    }
  }

  /// The part of a checkpoint's `stats_parsed` that has the wanted values.
  Type wanted_part(const Type& stored) const { return part_of(stored, root_); }

  /// The column has the type that wanted_part() gave.
  void pick_from_column(const Column& parsed, size_t row) {
    forget();
    read(parsed, row, root_);
  }

 private:
  struct Node {
    Statistic value;
    std::map<std::string, Node, std::less<>> members;
  };

  void forget() {
    for (Statistic* value : wanted_) value->is = json::Json::Is::kNull;
  }

  bool read(Node& node) {
    json::Token token;
    if (!reader_.next(token)) return false;
    if (token.is == json::Json::Is::kArray) return reader_.skip_items(token.is);
    if (token.is == json::Json::Is::kObject) {
      return reader_.items(token.is, [&](std::string_view name) {
        const auto member = node.members.find(name);
        return member == node.members.end() ? reader_.skip() : read(member->second);
      });
    }
    if (node.value.is == json::Json::Is::kNull) {
      node.value.is = token.is;
      node.value.text = token.text;
    }
    return true;
  }

  static Type part_of(const Type& stored, const Node& node) {
    if (node.members.empty()) return stored.is_nested() || stored.kind == Kind::kUnreadable ? Type() : stored;
    if (stored.kind != Kind::kStruct) return {};
    Type part = Type::of(Kind::kStruct);
    for (const Field& field : stored.children) {
      const auto member = node.members.find(field.name);
      if (member == node.members.end()) continue;
      Type type = part_of(field.type, member->second);
      if (type.kind != Kind::kNull) part.children.push_back({field.name, std::move(type)});
    }
    return part.children.empty() ? Type() : part;
  }

  static void read(const Column& column, size_t row, Node& node) {
    if (column.is_null(row)) return;
    const Type& type = *column.type;
    if (type.kind == Kind::kString) {
      node.value = {json::Json::Is::kString, std::string(column.at<std::string_view>(row))};
    } else if (!type.is_nested()) {
      node.value = {json::Json::Is::kNumber, value_text(type, value_at(column, row))};
    }
    for (size_t i = 0; i < type.children.size(); ++i) {
      read(column.children[i], row, node.members.find(type.children[i].name)->second);
    }
  }

  Node root_;
  std::vector<Statistic*> wanted_;
  json::Reader reader_;
};

/// What the files of a section state of their numbers of rows and of one column, in a few bytes each.
struct DecodedColumn {
  /// Empty for a file that was not decoded.
  std::string_view at(uint64_t position) const {
    if (position >= ends.size()) return {};
    const uint32_t start = position > 0 ? ends[position - 1] : 0;
    return view_of(bytes).substr(start, ends[position] - start);
  }

  /// Positions ascend.
  void add(uint64_t position, std::string_view packed) {
    if (bytes.size() + packed.size() > UINT32_MAX) past_limit("the statistics of a column are past the limit of 4 GiB");
    while (ends.size() < position) ends.push_back(static_cast<uint32_t>(bytes.size()));
    bytes.append(packed);
    ends.push_back(static_cast<uint32_t>(bytes.size()));
  }

  bool is_whole = false;  ///< No other file of the section has statistics.
  Array<uint32_t> ends;
  Buffer bytes;
};

constexpr uint64_t kMayHaveNull = 1;
constexpr uint64_t kMayHaveValue = 2;

/// A column that a query names or, with no path, only the number of rows.
struct WantedColumn {
  FieldPath path;
  std::vector<std::string> stored_names;
  std::string key;  ///< Holds all that its decoding depends on.

  bool is(FieldPath other) const {
    return std::ranges::equal(
        path, other, [](const Field* a, const Field* b) { return a == b || (a->name == b->name && a->id == b->id); });
  }
};

using DecodedColumns = std::vector<std::shared_ptr<const DecodedColumn>>;

/// Decodes some columns for some files of one section.
class SectionDecoder {
 public:
  using Wants = std::function<bool(uint64_t position)>;

  explicit SectionDecoder(bool may_be_widened) : may_be_widened_(may_be_widened) {}

  /// read() fills the result.
  std::shared_ptr<DecodedColumn> add(const WantedColumn& column) {
    Output& output = outputs_.emplace_back(Output{std::make_shared<DecodedColumn>()});
    if (!column.path.empty()) {
      output.type = &column.path.back()->type;
      output.min = &picker_.want("minValues", column.stored_names);
      output.max = &picker_.want("maxValues", column.stored_names);
      output.nulls = &picker_.want("nullCount", column.stored_names);
      wants_bounds_ = true;
    }
    return output.decoded;
  }

  void read(const IoContext& io, io::Store& store, const Section& section, const Wants& wants) {
    if (section.is_json()) {
      read_stats_texts(io, store, section, wants, [&](uint64_t at, std::string_view stats) { take_text(at, stats); });
    } else {
      read_row_group(io, {store, section.file, parquet::load_footer(io, store, section.file), section.number}, wants);
    }
  }

 private:
  struct Output {
    std::shared_ptr<DecodedColumn> decoded;
    const Type* type = nullptr;  ///< Null if there is no column.
    const Statistic *min = nullptr, *max = nullptr, *nulls = nullptr;
  };

  static const Type& type_among(std::span<const Field> fields, std::string_view name) {
    static const Type kAbsent;
    const auto found = std::ranges::find(fields, name, &Field::name);
    return found != fields.end() ? found->type : kAbsent;
  }

  void read_row_group(const IoContext& io, const parquet::FileRowGroup& group, const Wants& wants) {
    const Type& stored = type_among(type_among(group.footer->schema->fields, "add").children, "stats_parsed");
    Field add{"add", {.kind = Kind::kStruct, .children = {{"stats", Type::of(Kind::kString)}}}};
    if (Type parsed = picker_.wanted_part(stored); parsed.kind != Kind::kNull) {
      add.type.children.push_back({"stats_parsed", std::move(parsed)});
    }
    uint64_t position = 0;
    parquet::read_group_rows(io, group, {&add, 1}, {}, [&](const Batch& batch, uint64_t /*first_row*/) {
      const Column& adds = batch.columns.front();
      for (size_t row = 0; row < batch.rows; ++row, ++position) {
        if (adds.is_null(row) || !wants(position)) continue;
        const Column& texts = adds.children.front();
        const std::string_view text = texts.is_null(row) ? "" : texts.at<std::string_view>(row);
        if (!text.empty() || adds.children.size() == 1) {
          take_text(position, text);
        } else {
          picker_.pick_from_column(adds.children.back(), row);
          take_picked(position, rows_.count());
        }
      }
    });
  }

  void take_text(uint64_t position, std::string_view stats) {
    const std::optional<uint64_t> rows = leading_row_count(stats);
    if (wants_bounds_ || !rows) picker_.pick_from_text(stats);
    take_picked(position, rows ? rows : rows_.count());
  }

  void take_picked(uint64_t position, std::optional<uint64_t> rows) {
    for (const Output& output : outputs_) {
      packed_.clear();
      pack_optional(rows, packed_);
      if (output.type != nullptr) {
        const std::optional<uint64_t> nulls = output.nulls->count();
        const bool may_have_value = !nulls || nulls != rows_.count();
        append_varint((nulls != 0U ? kMayHaveNull : 0) | (may_have_value ? kMayHaveValue : 0), packed_);
        pack_value(bound_from(*output.min, *output.type, kDown, may_be_widened_), packed_);
        pack_value(bound_from(*output.max, *output.type, kUp, may_be_widened_), packed_);
      }
      output.decoded->add(position, packed_);
    }
  }

  const bool may_be_widened_;
  StatisticPicker picker_;
  const Statistic& rows_ = picker_.want("numRecords");
  std::vector<Output> outputs_;
  bool wants_bounds_ = false;
  std::string packed_;
};

/// One file among decoded columns, of which there is one at least.
class DecodedFacts final : public FileFacts {
 public:
  DecodedFacts(std::span<const WantedColumn> wanted, const DecodedColumns& decoded, uint64_t position)
      : wanted_(wanted), decoded_(decoded), position_(position) {}

  std::optional<uint64_t> rows() const override {
    Unpacker from{decoded_.front()->at(position_)};
    return from.rest.empty() ? std::nullopt : from.optional_number();
  }

  Bounds bounds(FieldPath column) const override {
    const auto found = std::ranges::find_if(wanted_, [&](const WantedColumn& one) { return one.is(column); });
    Unpacker from{found == wanted_.end() ? "" : decoded_[found - wanted_.begin()]->at(position_)};
    if (from.rest.empty()) return {};
    from.optional_number();  // The rows.
    const uint64_t flags = from.number();
    return {from.value(), from.value(), (flags & kMayHaveNull) != 0, (flags & kMayHaveValue) != 0};
  }

 private:
  std::span<const WantedColumn> wanted_;
  const DecodedColumns& decoded_;
  uint64_t position_;
};

class LogStatistics final : public Statistics {
 public:
  LogStatistics(std::shared_ptr<io::Store> store, std::shared_ptr<const TableSchema> schema,
                std::function<void()> on_stale)
      : store_(std::move(store)), schema_(std::move(schema)), on_stale_(std::move(on_stale)) {}

  void visit(const IoContext& io, std::span<const DataFile* const> files, std::span<const FieldPath> columns,
             const Take& take) const override {
    const std::vector<WantedColumn> wanted = wanted_for(columns);
    const std::vector<Request> requests = by_section(files);
    std::atomic<bool> has_read = false;
    parallel_for(io, requests.size(), [&](size_t i) {
      const DecodedColumns decoded = columns_for(io, requests[i], wanted, has_read);
      if (decoded.empty()) return;
      const std::vector<AskedFile>& asked = requests[i].files;
      for (size_t next = 0; next < asked.size(); ++next) {
        // Spark's checkpoints are in no order.
        const uint64_t ahead = asked[std::min(next + kFilesAhead, asked.size() - 1)].position;
        for (const auto& column : decoded) __builtin_prefetch(column->at(ahead).data());
        take(asked[next].index, DecodedFacts(wanted, decoded, asked[next].position));
      }
    });
    // Or a table that keeps changing would fill the cache with the sections of files that it has removed.
    if (has_read) cache(io).erase_if([](const StatisticsKey& key) { return key.owner.expired(); });
  }

 private:
  struct AskedFile {
    uint64_t position;
    size_t index;
  };

  struct Request {
    const Section* section;
    std::vector<AskedFile> files;
  };

  static Cache<StatisticsKey, DecodedColumn>& cache(const IoContext& io) {
    return io.runtime().cache<DecodedColumn, StatisticsKey>();
  }

  std::vector<WantedColumn> wanted_for(std::span<const FieldPath> columns) const {
    std::vector<WantedColumn> wanted;
    for (const FieldPath path : columns) {
      if (std::ranges::any_of(wanted, [&](const WantedColumn& other) { return other.is(path); })) continue;
      WantedColumn& column = wanted.emplace_back(WantedColumn{path});
      for (const Field* field : path) {
        pack_text(column.stored_names.emplace_back(schema_->stored_name(*field)), column.key);
      }
      column.key += fmt::format("{} {}", type_name(path.back()->type), schema_->may_be_widened);
    }
    if (wanted.empty()) wanted.emplace_back();
    return wanted;
  }

  static std::vector<Request> by_section(std::span<const DataFile* const> files) {
    std::vector<Request> requests;
    std::unordered_map<const Section*, size_t> places;
    for (size_t i = 0; i < files.size(); ++i) {
      prefetch_ahead(files, i);
      const Origin origin = origin_of(*files[i]);
      if (!origin.may_have_stats) continue;
      const auto [place, is_new] = places.try_emplace(origin.section, requests.size());
      if (is_new) requests.push_back({origin.section});
      requests[place->second].files.push_back({origin.position, i});
    }
    return requests;
  }

  /// Empty if the statistics cannot be read. A column is first decoded for the files that were asked for. If others
  /// are asked for later, it is decoded for all, so that a section is read twice at most.
  DecodedColumns columns_for(const IoContext& io, const Request& request, std::span<const WantedColumn> wanted,
                             std::atomic<bool>& has_read) const {
    const Section& section = *request.section;
    const auto key_of = [&](size_t i) { return StatisticsKey{&section, section.weak_from_this(), wanted[i].key}; };
    DecodedColumns decoded(wanted.size());
    std::vector<size_t> missing;
    bool reads_all = false;
    for (size_t i = 0; i < wanted.size(); ++i) {
      decoded[i] = cache(io).find(key_of(i));
      const auto is_there = [&](const AskedFile& file) { return !decoded[i]->at(file.position).empty(); };
      if (decoded[i] && (decoded[i]->is_whole || std::ranges::all_of(request.files, is_there))) continue;
      missing.push_back(i);
      reads_all |= decoded[i] != nullptr;
    }
    if (missing.empty()) return decoded;

    has_read = true;
    SectionDecoder decoder(schema_->may_be_widened);
    for (const size_t i : missing) {
      const std::shared_ptr<DecodedColumn> column = decoder.add(wanted[i]);
      column->is_whole = reads_all;
      decoded[i] = column;
    }
    std::vector<bool> is_asked(std::ranges::max(request.files, {}, &AskedFile::position).position + 1);
    for (const AskedFile& file : request.files) is_asked[file.position] = true;
    const auto wants = [&](uint64_t at) { return reads_all || (at < is_asked.size() && is_asked[at]); };
    if (!try_read(io, section, decoder, wants)) return {};
    for (const size_t i : missing) {
      const size_t bytes = decoded[i]->bytes.capacity() + decoded[i]->ends.capacity() * sizeof(uint32_t);
      cache(io).insert(key_of(i), {decoded[i], sizeof(DecodedColumn) + 2 * kPadding + bytes});
    }
    return decoded;
  }

  /// False if the statistics are damaged. They would be so every time, and prove nothing.
  bool try_read(const IoContext& io, const Section& section, SectionDecoder& decoder,
                const SectionDecoder::Wants& wants) const {
    try {
      decoder.read(io, *store_, section, wants);
      return true;
    } catch (Error& error) {
      error.in_file(section.file.path);
      // A store calls it damage if a sidecar is missing.
      if (error.fault() == Fault::kStale || (error.is_skippable() && !store_->stat(io, section.file.path))) {
        on_stale_();
        fail(Fault::kStale, "{}: it was cleaned up or changed after the log was read", section.file.path);
      }
      if (!error.is_skippable() && error.fault() != Fault::kLimit) throw;
      log(LogLevel::kWarning, fmt::format("read the table without the statistics in {}", error.what()));
      return false;
    }
  }

  std::shared_ptr<io::Store> store_;
  std::shared_ptr<const TableSchema> schema_;
  std::function<void()> on_stale_;
};

}  // namespace

std::shared_ptr<const Statistics> log_statistics(std::shared_ptr<io::Store> store,
                                                 std::shared_ptr<const TableSchema> schema,
                                                 std::function<void()> on_stale) {
  return std::make_shared<const LogStatistics>(std::move(store), std::move(schema), std::move(on_stale));
}

}  // namespace parquetfs::table::delta
