#include "core/parquet/meta/stored_statistics.h"

#include "core/base/error.h"
#include "core/parquet/crypto/decryptor.h"

namespace parquetfs::parquet {
namespace {

/// Passes over a structure, but for one field, whose Wire goes to `on_field`.
template <typename OnField>
void read_only_field(ThriftReader& reader, Wire wire, int id, OnField on_field) {
  reader.read_struct(wire, [&](ThriftField field) { field.id == id ? on_field(field.wire) : reader.skip(field.wire); });
}

void read_numbers(ThriftReader& reader, Wire wire, std::vector<int64_t>& numbers) {
  // Levels fit a byte, and there are 28 geospatial types.
  constexpr size_t kMostNumbers = 256;
  reader.read_list(wire, [&](Wire element) {
    if (numbers.size() == kMostNumbers) past_limit("a list in its statistics has more than {} entries", kMostNumbers);
    numbers.push_back(reader.read_i64(element));
  });
}

void read_size_statistics(ThriftReader& reader, Wire wire, ChunkSizes& sizes) {
  reader.read_struct(wire, [&](ThriftField field) {
    switch (field.id) {
      case 1: sizes.unencoded_bytes = reader.read_i64(field.wire); break;
      case 2: read_numbers(reader, field.wire, sizes.repetition_levels); break;
      case 3: read_numbers(reader, field.wire, sizes.definition_levels); break;
      default: reader.skip(field.wire);
    }
  });
}

void read_geospatial_statistics(ThriftReader& reader, Wire wire, ChunkSizes& sizes) {
  const auto read_edge = [&](ThriftField field) {
    const auto edge = static_cast<size_t>(field.id) - 1;
    if (edge >= sizes.box.size()) return reader.skip(field.wire);
    sizes.box[edge] = reader.read_double(field.wire);
  };
  reader.read_struct(wire, [&](ThriftField field) {
    switch (field.id) {
      case 1: reader.read_struct(field.wire, read_edge); break;
      case 2: read_numbers(reader, field.wire, sizes.geospatial_types); break;
      default: reader.skip(field.wire);
    }
  });
}

}  // namespace

void read_statistics(ThriftReader& reader, Wire wire, Statistics& statistics) {
  reader.read_struct(wire, [&](ThriftField field) {
    switch (field.id) {
      case 1: statistics.legacy_max = reader.read_binary(field.wire); break;
      case 2: statistics.legacy_min = reader.read_binary(field.wire); break;
      case 3: statistics.null_count = reader.read_i64(field.wire); break;
      case 4: statistics.distinct_count = reader.read_i64(field.wire); break;
      case 5: statistics.max = reader.read_binary(field.wire); break;
      case 6: statistics.min = reader.read_binary(field.wire); break;
      case 7: statistics.max_is_exact = ThriftReader::read_bool(field.wire); break;
      case 8: statistics.min_is_exact = ThriftReader::read_bool(field.wire); break;
      case 9: statistics.nan_count = reader.read_i64(field.wire); break;
      default: reader.skip(field.wire);
    }
  });
}

Statistics read_page_statistics(std::string_view thrift) {
  ThriftReader reader(thrift);
  Statistics statistics;
  const auto read = [&](Wire wire) { read_statistics(reader, wire, statistics); };
  reader.read_struct([&](ThriftField field) {
    switch (field.id) {
      case 5: read_only_field(reader, field.wire, 5, read); break;
      case 8: read_only_field(reader, field.wire, 8, read); break;
      default: reader.skip(field.wire);
    }
  });
  return statistics;
}

StoredColumnIndex read_column_index(std::string_view thrift, std::optional<size_t> page_count) {
  ThriftReader reader(thrift);
  StoredColumnIndex index;
  const auto per_page = [&](ThriftField field, auto& list, auto read) {
    Wire element = Wire::kStop;
    const size_t count = reader.list_header(field.wire, element);
    if (!page_count) page_count = count;
    if (!list.empty() || (count != 0 && count != *page_count)) corrupt("the indexes differ in their pages");
    list.reserve(count);
    while (list.size() < count) list.push_back(read(element));
  };
  const auto flag = [&](Wire) { return reader.read_bool_element(); };
  const auto bound = [&](Wire wire) { return reader.read_binary(wire); };
  const auto number = [&](Wire wire) { return reader.read_i64(wire); };
  reader.read_struct([&](ThriftField field) {
    switch (field.id) {
      case 1: per_page(field, index.null_pages, flag); break;
      case 2: per_page(field, index.mins, bound); break;
      case 3: per_page(field, index.maxes, bound); break;
      case 4: index.boundary_order = reader.read_i32(field.wire); break;
      case 5: per_page(field, index.null_counts, number); break;
      case 8: per_page(field, index.nan_counts, number); break;
      default: reader.skip(field.wire);
    }
  });
  if (index.null_pages.empty() || index.mins.empty() || index.maxes.empty()) corrupt("the index lacks its bounds");
  return index;
}

std::vector<std::string_view> chunk_structures(const Footer& footer) {
  ThriftReader reader(footer.thrift());
  std::vector<std::string_view> chunks;
  const auto add_chunk = [&](Wire wire) {
    chunks.push_back(reader.rest());
    reader.skip(wire);
  };
  const auto add_row_group = [&](Wire wire) {
    read_only_field(reader, wire, 1, [&](Wire list) { reader.read_list(list, add_chunk); });
  };
  read_only_field(reader, Wire::kStruct, 4, [&](Wire list) { reader.read_list(list, add_row_group); });
  return chunks;
}

ChunkSizes read_chunk_sizes(const Chunk& chunk, std::string_view chunk_structure) {
  const bool is_apart = chunk.decryptor != nullptr && chunk.decryptor->metadata.owner;
  ThriftReader reader(is_apart ? chunk.decryptor->metadata.view : chunk_structure);
  ChunkSizes sizes;
  const auto read_metadata = [&](Wire metadata) {
    reader.read_struct(metadata, [&](ThriftField field) {
      switch (field.id) {
        case 16: read_size_statistics(reader, field.wire, sizes); break;
        case 17: read_geospatial_statistics(reader, field.wire, sizes); break;
        default: reader.skip(field.wire);
      }
    });
  };
  is_apart ? read_metadata(Wire::kStruct) : read_only_field(reader, Wire::kStruct, 3, read_metadata);
  return sizes;
}

}  // namespace parquetfs::parquet
