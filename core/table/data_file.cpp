#include "core/table/data_file.h"

#include <algorithm>

#include "core/base/bytes.h"

namespace parquetfs::table {
namespace {

/// Reads what PackedFiles::add() wrote, and so needs no bounds.
struct RecordReader {
  const char* at;

  uint64_t number() {
    return read_varint([this] { return *at++; }).value_or(0);
  }

  std::string_view bytes() {
    const size_t size = number();
    return {std::exchange(at, at + size), size};
  }
};

/// Orders two texts that are each given in two parts.
std::strong_ordering compare_joined(std::string_view a, std::string_view a_rest, std::string_view b,
                                    std::string_view b_rest) {
  while (true) {
    if (a.empty()) a = std::exchange(a_rest, {});
    if (b.empty()) b = std::exchange(b_rest, {});
    const size_t common = std::min(a.size(), b.size());
    if (common == 0) return a.size() <=> b.size();
    if (const int order = a.substr(0, common).compare(b.substr(0, common)); order != 0) return order <=> 0;
    a.remove_prefix(common);
    b.remove_prefix(common);
  }
}

}  // namespace

std::string_view PackedRecord::tail() const { return RecordReader{bytes_}.bytes(); }

FileRecord PackedRecord::unpack() const {
  RecordReader reader{bytes_};
  FileRecord record{reader.bytes(), reader.number(), from_zigzag(reader.number()), reader.bytes()};
  if (const uint64_t rows = reader.number(); rows > 0) record.rows = rows - 1;
  record.extra = reader.bytes();
  return record;
}

PackedRecord PackedFiles::add(const FileRecord& record) {
  constexpr size_t kMostBytesInNumbers = 60;
  constexpr size_t kLargestChunk = size_t{32} << 10;
  const size_t most = record.tail.size() + record.version.size() + record.extra.size() + kMostBytesInNumbers;
  if (chunks_.empty() || chunks_.back().capacity() - chunks_.back().size() < most) {
    // Growing by a quarter wastes little in a table of many small partitions.
    const size_t size = std::max(most, std::min(bytes_ / 4, kLargestChunk));
    chunks_.emplace_back().reserve(size);
    bytes_ += size;
    held_.grow(size);
  }
  std::vector<char>& chunk = chunks_.back();
  const size_t start = chunk.size();
  const auto add_bytes = [&](std::string_view bytes) {
    append_varint(bytes.size(), chunk);
    chunk.insert(chunk.end(), bytes.begin(), bytes.end());
  };
  add_bytes(record.tail);
  append_varint(record.size, chunk);
  append_varint(to_zigzag(record.mtime_ns), chunk);
  add_bytes(record.version);
  append_varint(record.rows ? *record.rows + 1 : 0, chunk);
  add_bytes(record.extra);
  return PackedRecord(chunk.data() + start);
}

size_t FileGroup::memory_size() const {
  return sizeof(FileGroup) + path_prefix.size() + name_prefix.size() + partition.size() * sizeof(PartitionValue);
}

io::FileInfo DataFile::info() const {
  const FileRecord record = record_.unpack();
  if (!group_->stamp) {
    return {.path = path(), .size = record.size, .mtime_ns = record.mtime_ns, .version = std::string(record.version)};
  }
  io::FileInfo info = io::recorded_file(path(), record.size, record.mtime_ns, *group_->stamp);
  if (group_->may_have_wrong_size) info.recorded_rows = record.rows;
  return info;
}

std::string DataFile::path() const { return fmt::format("{}{}", group_->path_prefix, record_.tail()); }

std::string DataFile::name() const { return fmt::format("{}{}", group_->name_prefix, record_.tail()); }

std::strong_ordering DataFile::compare_name(const DataFile& other) const {
  if (group_->name_prefix == other.group_->name_prefix) return record_.tail() <=> other.record_.tail();
  return compare_joined(group_->name_prefix, record_.tail(), other.group_->name_prefix, other.record_.tail());
}

std::strong_ordering DataFile::compare_name(std::string_view name) const {
  return compare_joined(group_->name_prefix, record_.tail(), name, {});
}

const DataFile* first_named_from(std::span<const DataFile> files, std::string_view name) {
  const auto found =
      std::ranges::partition_point(files, [&](const DataFile& file) { return std::is_lt(file.compare_name(name)); });
  return found == files.end() ? nullptr : &*found;
}

PlaceInTable place_in_table(std::string_view folder, std::string_view path) {
  if (folder.ends_with('/')) folder.remove_suffix(1);
  size_t start = folder.size() + 1;
  if (!path.starts_with(folder) || !path.substr(folder.size()).starts_with('/')) {
    const size_t scheme = path.starts_with('/') ? 0 : path.find('/');
    start = std::min(path.find_first_not_of('/', scheme), path.size());
  }
  return {path.substr(0, start), path.substr(start)};
}

}  // namespace parquetfs::table
