#include "core/table/delta/actions.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/json/reader.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/parquet/read/file_rows.h"
#include "core/table/packing.h"
#include "core/value/parse/ddl.h"
#include "core/value/parse/text_cursor.h"

namespace parquetfs::table::delta {
namespace {

constexpr uint64_t kSectionBytes = uint64_t{4} << 20;
constexpr uint64_t kMaxCommitBytes = uint64_t{16} << 30;
constexpr size_t kMaxLineBytes = size_t{256} << 20;

using Is = json::Json::Is;

/// Reads the lines that start in a range of a file, and holds one block or one line at a time.
class LineReader {
 public:
  LineReader(const IoContext& io, io::Store& store, const io::FileInfo& file, uint64_t begin, uint64_t end)
      : file_(file),
        begin_(begin),
        end_(std::min(end, file.size)),
        block_bytes_(store.costs().remote ? 2 * kSectionBytes : uint64_t{256} << 10),
        source_(store.open(io, file)),
        offset_(begin > 0 ? begin - 1 : 0) {}

  /// Passes over blank lines. `take_line` returns whether to go on.
  void for_each(const std::function<bool(std::string_view line, uint64_t position)>& take_line) {
    uint64_t position = 0;
    uint64_t start = begin_;
    try {
      if (begin_ > 0) skip_line();
      for (; (start = offset_ + at_) < end_; ++position) {
        const std::string_view line = next_line();
        if (line.find_first_not_of(" \t\r") != std::string_view::npos && !take_line(line, position)) break;
      }
    } catch (Error& error) {
      if (!error.is_lasting()) throw;
      source_->check_unchanged();
      error.at(begin_ == 0 ? fmt::format("line {}", position + 1) : fmt::format("the line at offset {}", start));
      throw error.in_file(file_.path);
    }
    source_->check_unchanged();
    if (file_.size == 0) throw Error(Fault::kCorrupt, "the file is empty").in_file(file_.path);
  }

 private:
  std::string_view rest() const { return view_of(buffer_).substr(at_); }

  /// Passes over the end of a line that belongs to the range before.
  void skip_line() {
    while (offset_ + at_ < end_ && read_block()) {
      const size_t newline = rest().find('\n');
      at_ = newline == std::string_view::npos ? buffer_.size() : newline + 1;
      if (newline != std::string_view::npos) return;
    }
  }

  std::string_view next_line() {
    size_t size = rest().find('\n');
    while (size == std::string_view::npos) {
      const size_t searched = rest().size();
      if (searched > kMaxLineBytes) past_limit("it is longer than the limit of {} MiB", kMaxLineBytes >> 20);
      size = read_block() ? rest().find('\n', searched) : searched;
    }
    const std::string_view line = rest().substr(0, size);
    at_ = std::min(at_ + size + 1, buffer_.size());
    return line;
  }

  /// Drops the lines that were taken. False at the end of the file.
  bool read_block() {
    constexpr uint64_t kLikelyLine = uint64_t{64} << 10;
    const uint64_t from = offset_ + buffer_.size();
    const size_t kept = rest().size();
    const uint64_t needed = from < end_ ? end_ - from + kLikelyLine : std::max<uint64_t>(kept, kLikelyLine);
    const size_t size = std::min({block_bytes_, needed, file_.size - from});
    if (size == 0) return false;
    if (at_ > 0) std::ranges::copy(rest(), buffer_.data());
    offset_ += std::exchange(at_, 0);
    buffer_.resize(kept);
    source_->read(from, {buffer_.extend(size), size});
    return true;
  }

  const io::FileInfo& file_;
  const uint64_t begin_, end_, block_bytes_;
  const std::unique_ptr<io::ByteSource> source_;
  Buffer buffer_;
  uint64_t offset_;  ///< Of the buffer in the file.
  size_t at_ = 0;    ///< Of the next line in the buffer.
};

LineReader lines_of(const IoContext& io, io::Store& store, const Section& section) {
  return {io, store, section.file, section.number * kSectionBytes, (section.number + 1) * kSectionBytes};
}

/// The actions on files that have not yet been handed on, and their texts.
class ActionBatch {
 public:
  void add(const FileAction& action) { actions_.push_back(action); }
  size_t size() const { return actions_.size(); }
  std::string_view keep(std::string_view text) { return texts_.copy(text); }

  /// Empty if the descriptor is absent.
  std::string_view keep(const VectorDescriptor& vector) {
    // Some writers fill a checkpoint's absent descriptors with empty fields.
    if (vector.storage.empty() && vector.text.empty()) {
      if (vector.cardinality > 0U) corrupt("a deletion vector does not say where it is stored");
      return {};
    }
    std::string packed;
    pack_text(vector.storage, packed);
    pack_text(vector.text, packed);
    for (const auto& number : {vector.offset, vector.size, vector.cardinality}) pack_optional(number, packed);
    return keep(packed);
  }

  void hand_to(const TakeActions& take) {
    if (!actions_.empty()) take(actions_);
    clear();
  }

  void clear() {
    actions_.clear();
    texts_.clear();
  }

 private:
  std::vector<FileAction> actions_;
  Arena texts_;
};

void require_path(Is is) {
  if (is != Is::kString) corrupt("'path' must be a string, not {}", json::describe(is));
}

uint64_t required_count(std::string_view name, std::optional<uint64_t> count) {
  if (!count) corrupt("'{}' must be a whole number that is not negative", name);
  return *count;
}

bool is_table_action(std::string_view kind) { return kind == "protocol" || kind == "metaData" || kind == "sidecar"; }

void take_table_action(std::string_view kind, const json::Json& action, TableActions& out) {
  if (action.is_null()) return;
  if (kind == "protocol") out.protocol = action;
  if (kind == "metaData") out.metadata = action;
  if (kind == "sidecar") out.sidecars.push_back(action);
}

/// Reads lines of JSON. Adds and removes, which may be millions, never become trees.
class ActionParser {
 public:
  explicit ActionParser(const Section& section) : takes_removes_(!section.part) {}

  void parse(std::string_view line, uint64_t position) {
    constexpr size_t kMostDepth = 320;
    reader_.start(line, kMostDepth);
    position_ = position;
    has_add_ = has_table_action_ = false;
    stats_.clear();
    json::Token token;
    const bool is_valid = read_object(token, [&](std::string_view kind) { return read_action(kind); });
    if (!is_valid || !reader_.finish()) {
      corrupt("it is not valid JSON at byte {}: {}", reader_.flaw().offset + 1, reader_.flaw().cause);
    }
    if (token.is != Is::kObject) corrupt("an action must be a JSON object");
    if (!has_table_action_) return;
    const json::Json actions = json::parse_json(line);
    for (const json::Json& action : actions.items) take_table_action(action.key, action, table_);
  }

  ActionBatch& files() { return files_; }
  TableActions& table() { return table_; }
  /// Of the last line's add.
  std::string_view stats() const { return stats_; }

 private:
  /// Passes over a value of any other type.
  template <typename ReadMember>
  bool read_object(json::Token& token, ReadMember read_member) {
    if (!reader_.next(token)) return false;
    if (token.is == Is::kObject) return reader_.items(token.is, read_member);
    return !token.is_nested() || reader_.skip_items(token.is);
  }

  /// A nested value has no text.
  bool read_scalar(json::Token& token) {
    return reader_.next(token) && (!token.is_nested() || reader_.skip_items(token.is));
  }

  bool read_count(std::optional<uint64_t>& count) {
    json::Token token;
    if (!read_scalar(token)) return false;
    count = count_in(token.is, token.text);
    return true;
  }

  /// The text lasts as long as the batch.
  bool read_text(json::Token& token) {
    if (!read_scalar(token)) return false;
    token.text = files_.keep(token.text);
    return true;
  }

  bool read_action(std::string_view kind) {
    if (kind == "add" || (kind == "remove" && takes_removes_)) return read_file_action(kind == "remove");
    has_table_action_ |= is_table_action(kind);
    return reader_.skip();
  }

  bool read_file_action(bool is_remove) {
    FileAction action{.is_remove = is_remove, .position = position_};
    // A position has the statistics of one file, should a line have two.
    const bool takes_stats = !is_remove && !std::exchange(has_add_, true);
    json::Token whole;
    json::Token path;
    std::optional<uint64_t> size;
    std::optional<uint64_t> mtime_ms;
    const auto read_member = [&](std::string_view name) {
      if (name == "path") return read_text(path);
      if (name == "deletionVector") return read_vector(action);
      if (is_remove) return reader_.skip();
      if (name == "size") return read_count(size);
      if (name == "modificationTime") return read_count(mtime_ms);
      if (name == "partitionValues") return read_partition(action);
      return name == "stats" && takes_stats ? read_stats(action) : reader_.skip();
    };
    if (!read_object(whole, read_member)) return false;
    if (whole.is == Is::kNull) return true;
    require_path(path.is);
    action.uri = path.text;
    if (!is_remove) action.size = required_count("size", size);
    action.mtime_ms = static_cast<int64_t>(mtime_ms.value_or(0));
    files_.add(action);
    return true;
  }

  bool read_vector(FileAction& action) {
    VectorDescriptor vector;
    json::Token whole;
    json::Token storage;
    json::Token text;
    json::Token offset;
    const auto read_member = [&](std::string_view name) {
      if (name == "storageType") return read_text(storage);
      if (name == "pathOrInlineDv") return read_text(text);
      if (name == "offset") return read_text(offset);
      if (name == "sizeInBytes") return read_count(vector.size);
      return name == "cardinality" ? read_count(vector.cardinality) : reader_.skip();
    };
    if (!read_object(whole, read_member)) return false;
    vector.storage = storage.text;
    vector.text = text.text;
    vector.offset = count_in(offset.is, offset.text);
    action.vector = files_.keep(vector);
    if (!action.vector.empty() && offset.is != Is::kNull) required_count("offset", vector.offset);
    return true;
  }

  bool read_partition(FileAction& action) {
    partition_.clear();
    json::Token whole;
    const auto read_value = [&](std::string_view name) {
      pack_text(name, partition_);
      json::Token value;
      if (!read_scalar(value)) return false;
      pack_text(value.text, partition_);
      return true;
    };
    if (!read_object(whole, read_value)) return false;
    if (whole.is != Is::kObject && whole.is != Is::kNull) {
      corrupt("'partitionValues' must be an object, not {}", json::describe(whole.is));
    }
    action.partition = files_.keep(partition_);
    return true;
  }

  bool read_stats(FileAction& action) {
    json::Token stats;
    if (!read_scalar(stats)) return false;
    stats_ = stats.text;
    action.may_have_stats = !stats_.empty();
    action.rows = leading_row_count(stats_);
    return true;
  }

  const bool takes_removes_;
  json::Reader reader_;
  ActionBatch files_;
  TableActions table_;
  uint64_t position_ = 0;
  bool has_add_ = false, has_table_action_ = false;  ///< Of the line.
  std::string stats_, partition_;
};

TableActions read_json_actions(const IoContext& io, io::Store& store, const Section& section, const TakeActions& take) {
  constexpr size_t kActionsAtATime = 512;
  ActionParser parser(section);
  lines_of(io, store, section).for_each([&](std::string_view line, uint64_t position) {
    parser.parse(line, position);
    if (parser.files().size() >= kActionsAtATime) parser.files().hand_to(take);
    return true;
  });
  parser.files().hand_to(take);
  return std::move(parser.table());
}

constexpr std::string_view kCheckpointColumns = R"(
    add struct<path: string, partitionValues: map<string, string>, size: bigint, modificationTime: bigint,
               deletionVector: struct<storageType: string, pathOrInlineDv: string, offset: bigint,
                                      sizeInBytes: bigint, cardinality: bigint>>,
    metaData struct<id: string, format: struct<provider: string>, schemaString: string,
                    partitionColumns: array<string>, configuration: map<string, string>>,
    protocol struct<minReaderVersion: bigint, readerFeatures: array<string>>,
    sidecar struct<path: string, sizeInBytes: bigint, modificationTime: bigint>)";

std::string_view text_at(const Column& column, size_t slot) {
  return column.is_null(slot) ? "" : column.at<std::string_view>(slot);
}

std::optional<uint64_t> count_at(const Column& column, size_t slot) {
  if (column.is_null(slot) || column.at<int64_t>(slot) < 0) return std::nullopt;
  return column.at<int64_t>(slot);
}

std::string_view keep_vector(const Column& vectors, size_t row, ActionBatch& out) {
  if (vectors.is_null(row)) return {};
  const std::vector<Column>& fields = vectors.children;
  const VectorDescriptor vector{text_at(fields[0], row), text_at(fields[1], row), count_at(fields[2], row),
                                count_at(fields[3], row), count_at(fields[4], row)};
  const std::string_view kept = out.keep(vector);
  if (!kept.empty() && !fields[2].is_null(row)) required_count("offset", vector.offset);
  return kept;
}

void collect_adds(const Column& add, uint64_t first_position, ActionBatch& out) {
  const Column& paths = add.children[0];
  const Column& partitions = add.children[1];
  const Column& sizes = add.children[2];
  const Column& mtimes = add.children[3];
  const Column& vectors = add.children[4];
  std::string partition;
  for (size_t row = 0; row < add.size; ++row) {
    if (add.is_null(row)) continue;
    require_path(paths.is_null(row) ? Is::kNull : Is::kString);
    partition.clear();
    if (!partitions.is_null(row)) {
      for (size_t i = partitions.offsets[row]; i < partitions.offsets[row + 1]; ++i) {
        for (const Column& name_or_value : partitions.children) pack_text(text_at(name_or_value, i), partition);
      }
    }
    out.add({.position = first_position + row,
             .uri = text_at(paths, row),
             .vector = keep_vector(vectors, row, out),
             .partition = out.keep(partition),
             .size = required_count("size", count_at(sizes, row)),
             .mtime_ms = static_cast<int64_t>(count_at(mtimes, row).value_or(0)),
             .may_have_stats = true});
  }
}

TableActions read_parquet_actions(const IoContext& io, io::Store& store, const Section& section,
                                  const TakeActions& take) {
  static const std::vector<Field> kColumns = parse_ddl(kCheckpointColumns);
  TableActions table;
  ActionBatch adds;
  uint64_t position = 0;
  const parquet::FileRowGroup group{store, section.file, parquet::load_footer(io, store, section.file), section.number};
  parquet::read_group_rows(io, group, kColumns, {}, [&](const Batch& batch, uint64_t /*first_row*/) {
    collect_adds(batch.columns.front(), position, adds);
    adds.hand_to(take);
    position += batch.rows;
    for (size_t i = 1; i < kColumns.size(); ++i) {
      for (size_t row = 0; row < batch.rows; ++row) {
        if (batch.columns[i].is_null(row)) continue;
        take_table_action(kColumns[i].name, json::json_of(batch.columns[i], row), table);
      }
    }
  });
  return table;
}

/// Some writers leave the colons of a relative path as they are, so a scheme counts only before a slash.
bool is_absolute_uri(std::string_view uri) {
  constexpr std::string_view kSchemeLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.";
  const size_t end = uri.find(":/");
  return uri.starts_with('/') || (end != std::string_view::npos && uri.find_first_not_of(kSchemeLetters) == end);
}

}  // namespace

Sections sections_of(const IoContext& io, io::Store& store, const io::FileInfo& file, int64_t version,
                     std::optional<uint32_t> part) {
  try {
    const bool is_json = file.path.ends_with(".json");
    if (is_json && file.size > kMaxCommitBytes) {
      past_limit("its {} bytes are past the limit of {} GiB", file.size, kMaxCommitBytes >> 30);
    }
    Sections sections(is_json ? std::max<uint64_t>(1, (file.size + kSectionBytes - 1) / kSectionBytes)
                              : parquet::load_footer(io, store, file)->row_groups.size());
    for (uint32_t i = 0; i < sections.size(); ++i) sections[i] = std::make_shared<Section>(file, version, part, i);
    return sections;
  } catch (Error& error) {
    throw error.in_file(file.path);
  }
}

VectorDescriptor VectorDescriptor::unpack(std::string_view packed) {
  if (packed.empty()) return {};
  Unpacker from{packed};
  return {from.text(), from.text(), from.optional_number(), from.optional_number(), from.optional_number()};
}

TableActions read_actions(const IoContext& io, io::Store& store, const Section& section, const TakeActions& take) {
  try {
    return (section.is_json() ? read_json_actions : read_parquet_actions)(io, store, section, take);
  } catch (Error& error) {
    throw error.in_file(section.file.path);
  }
}

void read_stats_texts(const IoContext& io, io::Store& store, const Section& section,
                      const std::function<bool(uint64_t)>& wants,
                      const std::function<void(uint64_t, std::string_view)>& take) {
  ActionParser parser(section);
  lines_of(io, store, section).for_each([&](std::string_view line, uint64_t position) {
    if (!wants(position)) return true;
    parser.parse(line, position);
    parser.files().clear();
    if (!parser.stats().empty()) take(position, parser.stats());
    return true;
  });
}

std::optional<uint64_t> count_in(Is is, std::string_view text) {
  const std::optional<int64_t> number = is == Is::kNumber ? whole_number<int64_t>(text) : std::nullopt;
  return number >= 0 ? number : std::nullopt;
}

std::optional<uint64_t> leading_row_count(std::string_view stats) {
  TextCursor cursor(stats);
  const std::optional<int64_t> rows = cursor.skip(R"({"numrecords":)") ? cursor.number(1, 18) : std::nullopt;
  return rows && cursor.skip(",") ? rows : std::nullopt;
}

json::Json read_commit_info(const IoContext& io, io::Store& store, const io::FileInfo& commit) {
  json::Json info;
  LineReader(io, store, commit, 0, commit.size).for_each([&](std::string_view line, uint64_t /*position*/) {
    if (line.find("\"commitInfo\"") != std::string_view::npos) info = json::parse_json(line)["commitInfo"];
    return info.is_null();
  });
  return info;
}

bool Locator::is_plain(std::string_view uri) {
  return !uri.empty() && !uri.starts_with("./") && uri.find('%') == std::string_view::npos &&
         uri.find('\0') == std::string_view::npos && !is_absolute_uri(uri);
}

std::optional<std::string> Locator::find(std::string_view uri) const {
  while (uri.starts_with("./")) uri.remove_prefix(2);
  const std::string plain = percent_decoded(uri);
  if (plain.empty() || plain.find('\0') != std::string::npos) corrupt("'{}' is not the path of a file", uri);
  return is_absolute_uri(uri) ? store.locate(plain) : base + plain;
}

std::string Locator::path_of(std::string_view uri) const {
  std::optional<std::string> path = find(uri);
  if (!path) refuse_other_store(uri);
  return std::move(*path);
}

void refuse_other_store(std::string_view uri) {
  corrupt("it names {}, which is not in the same storage as the table", uri);
}

}  // namespace parquetfs::table::delta
