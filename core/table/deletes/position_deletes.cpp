#include "core/table/deletes/position_deletes.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/parquet/encoding/codec.h"
#include "core/parquet/read/file_rows.h"
#include "core/table/deletes/delete_cache.h"

namespace parquetfs::table {
namespace {

constexpr std::string_view kVectorMagic = "\xD1\xD3\x39\x64";
/// A file has each vector's size before it and its CRC-32 after it, both big-endian.
constexpr uint64_t kFrameBytes = 2 * sizeof(uint32_t);

struct VectorFile {
  io::FileInfo info;

  size_t memory_size() const { return sizeof(*this) + info.path.size() + info.version.size(); }
};

/// One file holds the vectors of many data files, and asking a remote store about it is a request.
std::shared_ptr<const VectorFile> find_vector_file(const IoContext& io, const Snapshot& snapshot,
                                                   const std::string& path) {
  return LatestVersion<VectorFile>(io, snapshot.lifetime, "vectors " + path).get_or_make(snapshot.version, [&] {
    const std::optional<io::FileInfo> found = snapshot.store->stat(io, path);
    if (!found || found->is_folder) corrupt("the file of a deletion vector is missing");
    return VectorFile{io::recorded_file(path, found->size, found->mtime_ns, snapshot.version)};
  });
}

SharedBytes fetch_vector(const IoContext& io, const Snapshot& snapshot, const DeletionVector& vector) {
  const io::FileInfo file = find_vector_file(io, snapshot, vector.path)->info;
  if (vector.offset > file.size || vector.size > file.size || stored_size(vector) > file.size - vector.offset) {
    corrupt("a deletion vector of {} bytes at {} cannot be in a file of {}", vector.size, vector.offset, file.size);
  }
  if (vector.size > io.budget().limit()) {
    past_limit("a deletion vector of {} bytes needs a larger --memory", vector.size);
  }
  Buffer framed(stored_size(vector));
  const std::unique_ptr<io::ByteSource> source = snapshot.store->open(io, file);
  source->read(vector.offset, {framed.data(), framed.size()});
  source->check_unchanged();

  const uint32_t size = be32toh(load<uint32_t>(framed.data()));
  const uint32_t checksum = be32toh(load<uint32_t>(framed.end() - sizeof(uint32_t)));
  if (size != vector.size) corrupt("the deletion vector has {} bytes, but the table says {}", size, vector.size);
  SharedBytes bytes = share(std::move(framed)).slice(sizeof(uint32_t), size);
  if (parquet::page_checksum(bytes.view) != checksum) corrupt("the deletion vector does not match its checksum");
  return bytes;
}

/// Reads a portable 64-bit Roaring bitmap: a count of buckets, each with its upper 32 bits and a bitmap of the lower.
/// A bitmap is a list of containers of 65,536 rows, each stored as an array, as a bit set or as runs.
/// CRoaring does not check that rows ascend, and has no archive to link. The tests read what it writes.
class VectorDecoder {
 public:
  VectorDecoder(std::string_view bytes, uint64_t rows, RowMask& mask) : rest_(bytes), rows_(rows), mask_(mask) {}

  void decode() {
    if (!rest_.starts_with(kVectorMagic)) corrupt("the deletion vector has an unknown magic number");
    rest_.remove_prefix(kVectorMagic.size());
    for (auto buckets = take<uint64_t>(); buckets > 0; --buckets) decode_bucket();
    if (!rest_.empty()) corrupt("the deletion vector has {} bytes after its bitmap", rest_.size());
  }

 private:
  static constexpr uint32_t kCookieWithoutRuns = 12346;
  static constexpr uint16_t kCookieWithRuns = 12347;  ///< The upper half of its word is the containers less one.
  static constexpr uint64_t kRowsInContainer = 1 << 16;
  static constexpr size_t kLongestArray = 4096;
  static constexpr size_t kFewestContainersWithOffsets = 4;

  struct ContainerHeader {
    uint16_t key;
    uint16_t rows_less_one;
  };

  [[noreturn]] static void refuse_bitmap() { corrupt("the deletion vector's bitmap is damaged"); }

  std::string_view take_bytes(size_t count) {
    if (rest_.size() < count) corrupt("the deletion vector is cut short");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  template <typename T>
  T take() {
    return load<T>(take_bytes(sizeof(T)).data());
  }

  void decode_bucket() {
    const uint64_t upper = uint64_t{take<uint32_t>()} << 32;
    const auto cookie = take<uint32_t>();
    const bool has_runs = static_cast<uint16_t>(cookie) == kCookieWithRuns;
    if (!has_runs && cookie != kCookieWithoutRuns) refuse_bitmap();
    const size_t containers = has_runs ? (cookie >> 16) + 1 : take<uint32_t>();
    const std::string_view run_flags = take_bytes(has_runs ? (containers + 7) / 8 : 0);
    const std::string_view headers = take_bytes(containers * sizeof(ContainerHeader));
    // Offsets serve only readers that skip containers.
    if (!has_runs || containers >= kFewestContainersWithOffsets) take_bytes(containers * sizeof(uint32_t));
    for (size_t i = 0; i < containers; ++i) {
      const auto header = load<ContainerHeader>(&headers[i * sizeof(ContainerHeader)]);
      const uint64_t first_row = upper + header.key * kRowsInContainer;
      const size_t rows = header.rows_less_one + size_t{1};
      const uint64_t expected = marked_ + rows;
      if (has_runs && (run_flags[i / 8] >> i % 8 & 1) != 0) {
        decode_runs(first_row);
      } else if (rows > kLongestArray) {
        decode_bit_set(first_row);
      } else {
        while (marked_ < expected) mark(first_row + take<uint16_t>());
      }
      if (marked_ != expected) refuse_bitmap();
    }
  }

  void decode_runs(uint64_t first_row) {
    for (auto runs = take<uint16_t>(); runs > 0; --runs) {
      const uint64_t first = take<uint16_t>();
      const uint64_t last = first + take<uint16_t>();
      if (last >= kRowsInContainer) refuse_bitmap();
      for (uint64_t row = first; row <= last; ++row) mark(first_row + row);
    }
  }

  void decode_bit_set(uint64_t first_row) {
    for (uint64_t row = 0; row < kRowsInContainer; row += 64) {
      for (auto word = take<uint64_t>(); word != 0; word &= word - 1) mark(first_row + row + std::countr_zero(word));
    }
  }

  void mark(uint64_t row) {
    if (row >= rows_) corrupt("the deletion vector has row {}, but the data file has {} rows", row, rows_);
    if (row < least_next_) corrupt("the deletion vector's rows are out of order");
    mask_.set(row);
    least_next_ = row + 1;
    ++marked_;
  }

  std::string_view rest_;
  uint64_t rows_;
  RowMask& mask_;
  uint64_t least_next_ = 0;
  uint64_t marked_ = 0;
};

}  // namespace

uint64_t stored_size(const DeletionVector& vector) { return vector.path.empty() ? 0 : vector.size + kFrameBytes; }

RowMask read_deletion_vector(const IoContext& io, const Snapshot& snapshot, const DeletionVector& vector,
                             uint64_t rows) {
  try {
    const SharedBytes bytes =
        vector.path.empty() ? SharedBytes{vector.inline_bytes} : fetch_vector(io, snapshot, vector);
    RowMask mask(rows, io.budget().limit());
    VectorDecoder(bytes.view, rows, mask).decode();
    if (vector.cardinality && *vector.cardinality != mask.count()) {
      corrupt("the deletion vector has {} rows, but the table says {}", mask.count(), *vector.cardinality);
    }
    return mask;
  } catch (Error& error) {
    throw error.in_file(vector.path);
  }
}

std::string_view bare_path(std::string_view path) {
  const size_t slash = path.find('/');
  if (slash == std::string_view::npos || !path.substr(0, slash).ends_with(':')) return path;
  path.remove_prefix(slash);
  return path.starts_with("//") ? path.substr(std::min(path.find('/', 2), path.size())) : path;
}

std::string recorded_path_of(const DataFile& file) {
  return fmt::format("{}{}", file.deletes()->recorded_prefix, file.record().tail().substr(file.deletes()->skipped));
}

bool names_file(std::string_view spelled, std::string_view recorded, std::span<const std::string> namesakes) {
  if (spelled == recorded || namesakes.empty()) return true;
  if (std::ranges::find(namesakes, spelled) != namesakes.end()) return false;
  corrupt("rows are deleted from {}, which may be the table's {} or its {}", spelled, recorded, namesakes.front());
}

PositionDeletes::PositionDeletes(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  const std::array<Field, 2> fields{{{"file_path", Type::of(Kind::kString)}, {"pos", Type::integer(64)}}};
  parquet::read_file_rows(io, store, file, fields, {}, [&](const Batch& batch, uint64_t first_row) {
    const Column& paths = batch.columns[0];
    const Column& positions = batch.columns[1];
    std::string_view path;
    Array<uint64_t>* rows = nullptr;
    for (size_t i = 0; i < batch.rows; ++i) {
      if (paths.is_null(i) || positions.is_null(i) || positions.at<int64_t>(i) < 0) {
        corrupt("row {} of the position delete file lacks a 'file_path', or a 'pos' of 0 or more", first_row + i);
      }
      if (rows == nullptr || paths.at<std::string_view>(i) != path) {
        path = paths.at<std::string_view>(i);
        rows = &rows_of(path);
      }
      rows->push_back(positions.at<uint64_t>(i));
    }
    memory_size_ += batch.rows * sizeof(uint64_t);
    if (memory_size_ > io.budget().limit()) past_limit("its deleted positions need a larger --memory");
  });
  for (auto& [bare, spellings] : rows_) {
    for (auto& [path, rows] : spellings) {
      if (!std::ranges::is_sorted(rows)) std::ranges::sort(rows);
    }
  }
}

Array<uint64_t>& PositionDeletes::rows_of(std::string_view path) {
  constexpr size_t kBookkeeping = 320;
  const auto [rows, is_new] = rows_[std::string(bare_path(path))].try_emplace(std::string(path));
  if (is_new) memory_size_ += 2 * path.size() + kBookkeeping;
  return rows->second;
}

void PositionDeletes::mark(std::string_view recorded, std::span<const std::string> namesakes,
                           const parquet::RowGroup& group, RowMask& mask) const {
  const auto found = rows_.find(bare_path(recorded));
  if (found == rows_.end()) return;
  for (const auto& [path, rows] : found->second) {
    if (!names_file(path, recorded, namesakes)) continue;
    const std::span<const uint64_t> in_group(std::ranges::lower_bound(rows, group.first_row),
                                             std::ranges::lower_bound(rows, group.first_row + group.rows));
    for (const uint64_t row : in_group) mask.set(row - group.first_row);
  }
}

void PositionIndex::add(const std::shared_ptr<const PositionDeletes>& file, size_t number) {
  constexpr size_t kBytesForPath = 72;
  for (const auto& [bare, spellings] : file->rows_) by_bare_path_.emplace(bare, Numbered{file, number});
  memory_size_ += file->memory_size() + file->rows_.size() * kBytesForPath;
}

void PositionIndex::mark(size_t first, std::string_view recorded, std::span<const std::string> namesakes,
                         const parquet::RowGroup& group, RowMask& mask) const {
  for (auto [found, end] = by_bare_path_.equal_range(bare_path(recorded)); found != end; ++found) {
    if (found->second.number >= first) found->second.file->mark(recorded, namesakes, group, mask);
  }
}

}  // namespace parquetfs::table
