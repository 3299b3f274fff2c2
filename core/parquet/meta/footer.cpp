#include "core/parquet/meta/footer.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/parquet/crypto/decryptor.h"
#include "core/parquet/meta/stored_statistics.h"
#include "core/parquet/meta/thrift.h"

namespace parquetfs::parquet {
namespace {

/// About what a column's Field, Shape and Leaf take.
constexpr size_t kSchemaBytesPerLeaf = 400;
constexpr size_t kMaxRowGroups = 1'000'000;
/// With fewer, learning how the chunks are laid out costs more than it saves.
constexpr size_t kManyColumns = 64;
/// A page counts its values in 31 bits, and its header alone takes more bytes than this.
constexpr uint64_t kMaxPageValues = INT32_MAX;
constexpr uint64_t kLeastPageBytes = 8;

/// Some views need no page, so nothing else would stop them from counting to 2^62.
void check_room_for_rows(const std::vector<RowGroup>& groups, uint64_t data_bytes) {
  uint64_t pages = 0;
  for (const RowGroup& group : groups) pages += group.rows / kMaxPageValues;
  if (pages > data_bytes / kLeastPageBytes) corrupt("its footer states more rows than {} bytes can hold", data_bytes);
}

SortingColumn read_sorting_column(ThriftReader& reader, Wire wire) {
  SortingColumn column;
  reader.read_struct(wire, [&](ThriftField field) {
    switch (field.id) {
      case 1: column.leaf = reader.read_i32(field.wire); break;
      case 2: column.descending = ThriftReader::read_bool(field.wire); break;
      case 3: column.nulls_first = ThriftReader::read_bool(field.wire); break;
      default: reader.skip(field.wire);
    }
  });
  return column;
}

/// Empty if the field holds anything else. fastparquet 0.8 stored numbers as the values of keys.
std::string_view read_if_text(ThriftReader& reader, Wire wire) {
  if (wire == Wire::kBinary) return reader.read_binary(wire);
  reader.skip(wire);
  return {};
}

/// Leaves the list empty if it is of another shape.
template <typename T, typename Read>
void read_optional_list(ThriftReader& reader, Wire wire, std::vector<T>& list, Read read) {
  const auto read_all = [&] { reader.read_list(wire, [&](Wire element) { list.push_back(read(reader, element)); }); };
  if (!reader.read_if_well_formed(wire, read_all)) list.clear();
}

std::pair<std::string_view, std::string_view> read_key_value(ThriftReader& reader, Wire wire) {
  std::pair<std::string_view, std::string_view> entry;
  reader.read_struct(wire, [&](ThriftField field) {
    switch (field.id) {
      case 1: entry.first = read_if_text(reader, field.wire); break;
      case 2: entry.second = read_if_text(reader, field.wire); break;
      default: reader.skip(field.wire);
    }
  });
  return entry;
}

ColumnOrder read_column_order(ThriftReader& reader, Wire wire) {
  const auto id = static_cast<unsigned>(reader.read_union_id(wire));
  return id <= static_cast<unsigned>(ColumnOrder::kInt96Timestamp) ? static_cast<ColumnOrder>(id)
                                                                   : ColumnOrder::kUnknown;
}

}  // namespace

Footer::Footer(Runtime& runtime, SharedBytes thrift, uint64_t size) : file_size(size), thrift_(std::move(thrift)) {
  ThriftReader reader(thrift_.view);
  std::optional<int64_t> stated_rows;
  bool lists_row_groups = false;
  reader.read_struct([&](ThriftField field) {
    switch (field.id) {
      case 2:
        if (field.wire != Wire::kList) corrupt("its schema is not a list");
        schema = read_schema(runtime, reader);
        break;
      case 3: stated_rows = reader.read_i64(field.wire); break;
      case 4:
        reader.read_list(field.wire, [&](Wire element) { read_row_group(reader, element); });
        lists_row_groups = true;
        break;
      case 5: read_optional_list(reader, field.wire, key_values, read_key_value); break;
      case 6: created_by = read_if_text(reader, field.wire); break;
      case 7: read_optional_list(reader, field.wire, column_orders, read_column_order); break;
      case 8: is_signed = field.wire == Wire::kStruct; [[fallthrough]];
      default: reader.skip(field.wire);
    }
  });
  if (!schema || !stated_rows || !lists_row_groups) corrupt("its footer lacks the schema, the rows or the row groups");
  const size_t leaves = schema->leaves.size();
  if (chunk_offsets_.size() != row_groups.size() * leaves) {
    corrupt("its schema has {} columns but its row groups have {}", leaves, chunk_offsets_.size() / row_groups.size());
  }
  if (column_orders.size() != leaves) column_orders.assign(leaves, ColumnOrder::kUnknown);
  faults = faults_of(created_by);
  check_row_counts(*stated_rows);
}

void Footer::read_row_group(ThriftReader& reader, Wire wire) {
  const size_t chunks_before = chunk_offsets_.size();
  RowGroup group{.first_row = rows};
  int64_t stated_rows = -1;
  reader.read_struct(wire, [&](ThriftField field) {
    switch (field.id) {
      case 1: locate_chunks(reader, field.wire); break;
      case 3: stated_rows = reader.read_i64(field.wire); break;
      case 4: read_optional_list(reader, field.wire, group.sorting, read_sorting_column); break;
      default: reader.skip(field.wire);
    }
  });
  group.rows = static_cast<uint64_t>(stated_rows);
  if (group.rows > INT64_MAX - rows) corrupt("row group {} has no valid number of rows", row_groups.size());
  const size_t chunks = chunk_offsets_.size() - chunks_before;
  if (chunks == 0 && group.rows == 0) return;  // It holds nothing, not even a chunk to describe.
  if (chunks * row_groups.size() != chunks_before) corrupt("its row groups differ in their number of columns");
  if (row_groups.size() == kMaxRowGroups) past_limit("its row groups are past the limit of {}", kMaxRowGroups);
  rows += group.rows;
  row_groups.push_back(std::move(group));
}

void Footer::locate_chunks(ThriftReader& reader, Wire wire) {
  Wire element = Wire::kStop;
  const size_t count = reader.list_header(wire, element);
  if (count > kMaxSchemaElements || (count > 0 && element != Wire::kStruct)) corrupt("its column chunks are malformed");
  StructSkipper skipper;
  for (uint32_t& offset : std::span(chunk_offsets_.extend(count), count)) {
    offset = static_cast<uint32_t>(reader.position());
    if (count >= kManyColumns) {
      skipper.skip(reader);
    } else {
      reader.skip(Wire::kStruct);
    }
  }
}

/// Some writers leave the file's own count at 0, so the row groups' counts decide. Where the counts are in doubt, or a
/// row group would never be read, chunk() holds them against a column's number of values.
void Footer::check_row_counts(int64_t stated_rows) const {
  const auto counted_rows = static_cast<int64_t>(rows);
  if (stated_rows > counted_rows) corrupt("its footer states {} rows but its row groups hold {}", stated_rows, rows);
  check_room_for_rows(row_groups, file_size - std::min<uint64_t>(file_size, thrift().size()));
  if (schema->leaves.empty()) return;
  const bool in_doubt = stated_rows != counted_rows || rows > file_size;
  for (size_t i = 0; i < row_groups.size(); ++i) {
    if (in_doubt || row_groups[i].rows == 0) chunk(i, 0);
  }
}

std::optional<std::string_view> Footer::find_key(std::string_view key) const {
  for (const auto& [name, value] : key_values) {
    if (name == key) return value;
  }
  return std::nullopt;
}

size_t Footer::memory_size() const {
  const size_t bytes = thrift_.owner ? thrift_.owner->capacity() : thrift_.view.size();
  const size_t share_of_schema = schema->leaves.size() * kSchemaBytesPerLeaf / static_cast<size_t>(schema.use_count());
  const size_t kept_apart = kept.owner == thrift_.owner ? 0 : kept.view.size();
  const size_t decrypted = decryptor ? FileDecryptor::memory_size(thrift_.view.size(), chunk_offsets_.size()) : 0;
  return sizeof(Footer) + bytes + kept_apart + decrypted + share_of_schema +
         chunk_offsets_.capacity() * sizeof(uint32_t) + row_groups.capacity() * sizeof(RowGroup) +
         column_orders.capacity() + key_values.capacity() * sizeof(key_values[0]);
}

namespace {

/// Nothing can start inside the file's leading magic.
constexpr int64_t kFirstPageOffset = 4;

/// Unknown encodings share the last bit.
constexpr uint32_t bit_of(Encoding encoding) { return uint32_t{1} << std::min(static_cast<uint32_t>(encoding), 31U); }

constexpr uint32_t kIndices = bit_of(Encoding::kPlainDictionary) | bit_of(Encoding::kRleDictionary);

/// An optional offset or length; 0 if it is negative, or if a fork of the format keeps something else under its id.
uint64_t read_extent(ThriftReader& reader, Wire wire) {
  if (is_integer(wire)) return static_cast<uint64_t>(std::max<int64_t>(reader.read_i64(wire), 0));
  reader.skip(wire);
  return 0;
}

uint32_t read_encodings(ThriftReader& reader, Wire wire) {
  uint32_t encodings = 0;
  reader.read_list(wire, [&](Wire element) { encodings |= bit_of(static_cast<Encoding>(reader.read_i32(element))); });
  return encodings;
}

/// Reads a list of PageEncodingStats. A list that tells of no data page tells nothing.
void read_encoding_stats(ThriftReader& reader, Wire wire, Chunk& chunk) {
  uint32_t encodings = 0;
  uint64_t pages = 0;
  reader.read_list(wire, [&](Wire element) {
    auto type = PageType::kData;
    auto encoding = Encoding::kPlain;
    int32_t count = 0;
    reader.read_struct(element, [&](ThriftField field) {
      switch (field.id) {
        case 1: type = static_cast<PageType>(reader.read_i32(field.wire)); break;
        case 2: encoding = static_cast<Encoding>(reader.read_i32(field.wire)); break;
        case 3: count = reader.read_i32(field.wire); break;
        default: reader.skip(field.wire);
      }
    });
    if (type == PageType::kDictionary || type == PageType::kIndex) return;
    encodings |= bit_of(encoding);
    pages += static_cast<uint64_t>(std::max(count, 0));
  });
  if (encodings != 0) chunk.data_page_encodings = encodings;
  if (pages != 0) chunk.data_page_count = pages;
}

/// Returns the physical type that the ColumnMetaData states.
std::optional<Physical> read_column_metadata(ThriftReader& reader, Wire wire, Chunk& chunk) {
  std::optional<Physical> physical;
  reader.read_struct(wire, [&](ThriftField field) {
    switch (field.id) {
      case 1: physical = static_cast<Physical>(reader.read_i32(field.wire)); break;
      case 2: chunk.encodings = read_encodings(reader, field.wire); break;
      case 4: chunk.codec = static_cast<Codec>(reader.read_i32(field.wire)); break;
      case 5: chunk.value_count = reader.read_i64(field.wire); break;
      case 6: chunk.uncompressed_size = reader.read_i64(field.wire); break;
      case 7: chunk.compressed_size = reader.read_i64(field.wire); break;
      case 9: chunk.data_page_offset = reader.read_i64(field.wire); break;
      case 11: chunk.dictionary_page_offset = reader.read_i64(field.wire); break;
      case 12:
        if (!reader.read_if_well_formed(field.wire, [&] { read_statistics(reader, field.wire, chunk.statistics); })) {
          chunk.statistics = {};
        }
        break;
      case 13: reader.read_if_well_formed(field.wire, [&] { read_encoding_stats(reader, field.wire, chunk); }); break;
      case 14: chunk.bloom_filter.offset = read_extent(reader, field.wire); break;
      case 15: chunk.bloom_filter.size = read_extent(reader, field.wire); break;
      default: reader.skip(field.wire);
    }
  });
  return physical;
}

std::optional<Physical> read_column_chunk(ThriftReader& reader, Chunk& chunk) {
  std::optional<Physical> physical;
  reader.read_struct([&](ThriftField field) {
    switch (field.id) {
      case 1: chunk.in_other_file = !reader.read_binary(field.wire).empty(); break;
      case 3: physical = read_column_metadata(reader, field.wire, chunk); break;
      case 4: chunk.offset_index.offset = read_extent(reader, field.wire); break;
      case 5: chunk.offset_index.size = read_extent(reader, field.wire); break;
      case 6: chunk.column_index.offset = read_extent(reader, field.wire); break;
      case 7: chunk.column_index.size = read_extent(reader, field.wire); break;
      case 8:
      case 9: chunk.why_locked = "the column is encrypted"; [[fallthrough]];
      default: reader.skip(field.wire);
    }
  });
  return physical;
}

/// The metadata that is decrypted takes the place of any plain copy, which has no statistics.
void unlock_chunk(const ChunkDecryptor& decryptor, Chunk& chunk, std::optional<Physical>& physical) {
  chunk.why_locked = decryptor.why_locked;
  if (chunk.is_locked()) {
    if (!physical) refused("{}", chunk.why_locked);
    return;
  }
  chunk.decryptor = &decryptor;
  if (!decryptor.metadata.owner) return;
  chunk = {.column_index = chunk.column_index,
           .offset_index = chunk.offset_index,
           .decryptor = &decryptor,
           .in_other_file = chunk.in_other_file};
  ThriftReader reader(decryptor.metadata.view);
  physical = read_column_metadata(reader, Wire::kStruct, chunk);
}

/// Indexes only save work, so one that cannot be read from this file is as good as absent.
void drop_unreachable_indexes(Chunk& chunk, uint64_t file_size) {
  for (ByteRange* range : {&chunk.column_index, &chunk.offset_index, &chunk.bloom_filter}) {
    const bool is_inside = range->offset >= kFirstPageOffset && range->offset < file_size && range->end() <= file_size;
    if (!is_inside || chunk.is_locked() || chunk.in_other_file) *range = {};
  }
}

void check_chunk(const Chunk& chunk, std::optional<Physical> physical, const Leaf& leaf, uint64_t rows) {
  if (!physical) corrupt("its chunk has no metadata");
  if (*physical != leaf.physical) {
    corrupt("its chunk is {} but the schema says {}", name_of(*physical), name_of(leaf.physical));
  }
  if (chunk.value_count < 0 || chunk.compressed_size < 0) corrupt("its chunk has a negative size");
  const auto values = static_cast<uint64_t>(chunk.value_count);
  const bool may_have_more = leaf.max_repetition > 0 && rows > 0;
  if (may_have_more ? values < rows : values != rows) corrupt("its chunk has {} values for {} rows", values, rows);
}

}  // namespace

uint64_t Chunk::start() const {
  const auto [lower, higher] = std::minmax(data_page_offset, dictionary_page_offset);
  return static_cast<uint64_t>(lower >= kFirstPageOffset ? lower : std::max<int64_t>(higher, 0));
}

bool Chunk::may_have_data_page(Encoding encoding) const {
  const uint32_t same = (bit_of(encoding) & kIndices) != 0 ? kIndices : bit_of(encoding);
  return (data_page_encodings.value_or(encodings) & same) != 0;
}

bool Chunk::is_all_dictionary() const {
  constexpr uint32_t kLevels = bit_of(Encoding::kRle) | bit_of(Encoding::kBitPacked);
  if (data_page_encodings) return (*data_page_encodings & ~kIndices) == 0;
  return (encodings & ~kLevels) == bit_of(Encoding::kPlainDictionary);
}

Chunk Footer::read_chunk(size_t row_group, size_t leaf, const FileDecryptor* keys) const {
  Chunk chunk;
  try {
    const std::string_view structure = thrift().substr(chunk_offsets_[row_group * schema->leaves.size() + leaf]);
    ThriftReader reader(structure);
    std::optional<Physical> physical = read_column_chunk(reader, chunk);
    if (chunk.is_locked() && keys != nullptr) {
      unlock_chunk(keys->chunk(row_group, leaf, structure, schema->leaves[leaf].name()), chunk, physical);
    }
    if (chunk.is_locked()) {
      chunk.statistics = {};
    } else {
      check_chunk(chunk, physical, schema->leaves[leaf], row_groups[row_group].rows);
    }
  } catch (Error& error) {
    error.in_column(schema->leaves[leaf].name()).at(fmt::format("row group {}", row_group));
    throw;
  }
  drop_unreachable_indexes(chunk, file_size);
  return chunk;
}

}  // namespace parquetfs::parquet
