#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/memory.h"
#include "core/base/runtime.h"
#include "core/parquet/meta/format.h"
#include "core/parquet/meta/schema.h"
#include "core/parquet/meta/thrift.h"
#include "core/parquet/meta/writer_faults.h"

namespace parquetfs::parquet {

struct ChunkDecryptor;
class FileDecryptor;

inline constexpr uint64_t kMaxFooterSize = uint64_t{256} << 20;

struct ByteRange {
  uint64_t offset = 0;
  uint64_t size = 0;

  uint64_t end() const { return offset + size; }
};

/// As stored, trusted or not. See statistics.h for what may be believed.
struct Statistics {
  std::optional<std::string_view> min, max;
  std::optional<std::string_view> legacy_min, legacy_max;  ///< In signed order, whatever the type.
  std::optional<int64_t> null_count, distinct_count, nan_count;
  std::optional<bool> min_is_exact, max_is_exact;

  /// Whether there is any bound, which a chunk of nulls alone does not have.
  bool names_a_value() const { return min || max || legacy_min || legacy_max; }
};

/// One column of one row group. Its views point into the Footer.
struct Chunk {
  Codec codec = Codec::kUncompressed;
  uint32_t encodings = 0;                       ///< A bit for each Encoding that the chunk lists.
  std::optional<uint32_t> data_page_encodings;  ///< The bits for data pages alone, if the writer counted pages.
  std::optional<uint64_t> data_page_count;
  int64_t value_count = 0;
  int64_t compressed_size = 0;
  int64_t uncompressed_size = 0;
  int64_t data_page_offset = 0;
  int64_t dictionary_page_offset = 0;
  Statistics statistics;
  ByteRange column_index, offset_index;       ///< Empty when absent.
  ByteRange bloom_filter;                     ///< The offset is 0 when absent; the size may be 0 regardless.
  const ChunkDecryptor* decryptor = nullptr;  ///< Null unless it is encrypted, and its key is known.
  std::string_view why_locked;                ///< Says which key it lacks. It then has no statistics and no indexes.
  bool in_other_file = false;

  bool is_locked() const { return !why_locked.empty(); }
  bool lists(Encoding encoding) const { return (encodings >> static_cast<int>(encoding) & 1) != 0; }
  /// Whether the metadata allows for a data page in that encoding.
  bool may_have_data_page(Encoding encoding) const;
  /// Where the first page starts.
  uint64_t start() const;
  /// Whether the metadata proves that every value is in the dictionary.
  bool is_all_dictionary() const;
};

struct SortingColumn {
  int32_t leaf = 0;
  bool descending = false;
  bool nulls_first = false;
};

struct RowGroup {
  uint64_t rows = 0;
  uint64_t first_row = 0;  ///< In the file.
  std::vector<SortingColumn> sorting;
};

/// By the ids of the format's union.
enum class ColumnOrder : uint8_t { kUnknown, kTypeDefined, kIeee754Total, kInt96Timestamp };

/// A file's metadata. Column chunks are most of it and a query needs few, so they are parsed on demand.
class Footer {
 public:
  /// `thrift` is the FileMetaData structure of a file of `size` bytes.
  Footer(Runtime& runtime, SharedBytes thrift, uint64_t size);

  std::shared_ptr<const FileSchema> schema;
  std::vector<RowGroup> row_groups;
  std::vector<ColumnOrder> column_orders;  ///< One for each leaf.
  std::vector<std::pair<std::string_view, std::string_view>> key_values;
  std::string_view created_by;
  WriterFaults faults;
  uint64_t rows = 0;
  uint64_t file_size = 0;
  uint64_t bytes_read = 0;  ///< What fetching this footer took, like `requests`.
  uint64_t requests = 0;
  /// Bytes that came with the footer: all of a small file, or the indexes before the footer of a remote one.
  SharedBytes kept;
  uint64_t kept_offset = 0;
  std::shared_ptr<const FileDecryptor> decryptor;  ///< Null unless the file is encrypted.
  bool is_signed = false;                          ///< It is the plain footer of an encrypted file.

  bool is_whole_file() const { return kept.view.size() == file_size; }

  /// Throws if the chunk's type or number of values contradicts the schema or its row group. Also throws if its key is
  /// wrong, or is missing and the footer tells nothing of the chunk without it.
  Chunk chunk(size_t row_group, size_t leaf) const { return read_chunk(row_group, leaf, decryptor.get()); }
  /// What it says without the keys of columns, and so says to every reader alike.
  Chunk chunk_without_keys(size_t row_group, size_t leaf) const { return read_chunk(row_group, leaf, nullptr); }
  std::optional<std::string_view> find_key(std::string_view key) const;
  std::string_view thrift() const { return thrift_.view; }
  size_t memory_size() const;

 private:
  Chunk read_chunk(size_t row_group, size_t leaf, const FileDecryptor* keys) const;
  void read_row_group(ThriftReader& reader, Wire wire);
  void locate_chunks(ThriftReader& reader, Wire wire);
  void check_row_counts(int64_t stated_rows) const;

  SharedBytes thrift_;
  Array<uint32_t> chunk_offsets_;  ///< Into the Thrift, row group by row group.
};

}  // namespace parquetfs::parquet
