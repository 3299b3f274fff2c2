#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "core/base/error.h"
#include "core/parquet/crypto/decryptor.h"
#include "core/parquet/crypto/keyring.h"
#include "core/parquet/meta/statistics.h"
#include "core/value/print/json_writer.h"
#include "views/meta/file/file_reports.h"

namespace parquetfs::views {
namespace {

/// What a field of parquet.thrift means, beyond what its wire type says. A list's form is that of its elements.
struct FooterMember {
  enum class Form : uint8_t {
    kPlain,        ///< Its bytes, if it has any, are text.
    kOpaque,       ///< Bytes that are not text.
    kBound,        ///< A value of the chunk's column.
    kKeyMetadata,  ///< A key's name, or a wrapped key, which is not shown.
    kChunk,
    kStatistics,
    kPhysical,
    kRepetition,
    kConvertedType,
    kEncoding,
    kCodec,
    kPageType,
    kEdgeAlgorithm,
  };

  constexpr FooterMember(int field_id, std::string_view field_name, Form field_form = Form::kPlain)
      : id(field_id), name(field_name), form(field_form) {}
  template <size_t N>
  constexpr FooterMember(int field_id, std::string_view field_name, const FooterMember (&structure)[N],
                         Form field_form = Form::kPlain)
      : id(field_id), name(field_name), form(field_form), members(structure), member_count(N) {}

  /// The member of this structure with that id, or null.
  const FooterMember* find(int member_id) const;

  int id;
  std::string_view name;
  Form form;
  const FooterMember* members = nullptr;
  size_t member_count = 0;
};

using Form = FooterMember::Form;

constexpr FooterMember kDecimalTypeFields[] = {{1, "scale"}, {2, "precision"}};
constexpr FooterMember kTimeUnitFields[] = {{1, "MILLIS"}, {2, "MICROS"}, {3, "NANOS"}};
/// TimestampType too.
constexpr FooterMember kTimeTypeFields[] = {{1, "isAdjustedToUTC"}, {2, "unit", kTimeUnitFields}};
constexpr FooterMember kIntTypeFields[] = {{1, "bitWidth"}, {2, "isSigned"}};
constexpr FooterMember kVariantTypeFields[] = {{1, "specification_version"}};
constexpr FooterMember kGeometryTypeFields[] = {{1, "crs"}};
constexpr FooterMember kGeographyTypeFields[] = {{1, "crs"}, {2, "algorithm", Form::kEdgeAlgorithm}};
constexpr FooterMember kLogicalTypeFields[] = {
    {1, "STRING"},
    {2, "MAP"},
    {3, "LIST"},
    {4, "ENUM"},
    {5, "DECIMAL", kDecimalTypeFields},
    {6, "DATE"},
    {7, "TIME", kTimeTypeFields},
    {8, "TIMESTAMP", kTimeTypeFields},
    {10, "INTEGER", kIntTypeFields},
    {11, "UNKNOWN"},
    {12, "JSON"},
    {13, "BSON"},
    {14, "UUID"},
    {15, "FLOAT16"},
    {16, "VARIANT", kVariantTypeFields},
    {17, "GEOMETRY", kGeometryTypeFields},
    {18, "GEOGRAPHY", kGeographyTypeFields},
    {19, "FILE"},
};
constexpr FooterMember kSchemaElementFields[] = {
    {1, "type", Form::kPhysical},
    {2, "type_length"},
    {3, "repetition_type", Form::kRepetition},
    {4, "name"},
    {5, "num_children"},
    {6, "converted_type", Form::kConvertedType},
    {7, "scale"},
    {8, "precision"},
    {9, "field_id"},
    {10, "logicalType", kLogicalTypeFields},
};
constexpr FooterMember kKeyValueFields[] = {{1, "key"}, {2, "value"}};
constexpr FooterMember kStatisticsFields[] = {
    {1, "max", Form::kBound},  {2, "min", Form::kBound},       {3, "null_count"},
    {4, "distinct_count"},     {5, "max_value", Form::kBound}, {6, "min_value", Form::kBound},
    {7, "is_max_value_exact"}, {8, "is_min_value_exact"},      {9, "nan_count"},
};
constexpr FooterMember kPageEncodingStatsFields[] = {
    {1, "page_type", Form::kPageType}, {2, "encoding", Form::kEncoding}, {3, "count"}};
constexpr FooterMember kSizeStatisticsFields[] = {
    {1, "unencoded_byte_array_data_bytes"}, {2, "repetition_level_histogram"}, {3, "definition_level_histogram"}};
constexpr FooterMember kBoundingBoxFields[] = {
    {1, "xmin"}, {2, "xmax"}, {3, "ymin"}, {4, "ymax"}, {5, "zmin"}, {6, "zmax"}, {7, "mmin"}, {8, "mmax"},
};
constexpr FooterMember kGeospatialStatisticsFields[] = {{1, "bbox", kBoundingBoxFields}, {2, "geospatial_types"}};
constexpr FooterMember kColumnMetaDataFields[] = {
    {1, "type", Form::kPhysical},
    {2, "encodings", Form::kEncoding},
    {3, "path_in_schema"},
    {4, "codec", Form::kCodec},
    {5, "num_values"},
    {6, "total_uncompressed_size"},
    {7, "total_compressed_size"},
    {8, "key_value_metadata", kKeyValueFields},
    {9, "data_page_offset"},
    {10, "index_page_offset"},
    {11, "dictionary_page_offset"},
    {12, "statistics", kStatisticsFields, Form::kStatistics},
    {13, "encoding_stats", kPageEncodingStatsFields},
    {14, "bloom_filter_offset"},
    {15, "bloom_filter_length"},
    {16, "size_statistics", kSizeStatisticsFields},
    {17, "geospatial_statistics", kGeospatialStatisticsFields},
};
constexpr FooterMember kEncryptionWithColumnKeyFields[] = {{1, "path_in_schema"},
                                                           {2, "key_metadata", Form::kKeyMetadata}};
constexpr FooterMember kColumnCryptoMetaDataFields[] = {
    {1, "ENCRYPTION_WITH_FOOTER_KEY"}, {2, "ENCRYPTION_WITH_COLUMN_KEY", kEncryptionWithColumnKeyFields}};
constexpr int kMetadataField = 3;
constexpr int kEncryptedMetadataField = 9;
constexpr FooterMember kColumnChunkFields[] = {
    {1, "file_path"},
    {2, "file_offset"},
    {kMetadataField, "meta_data", kColumnMetaDataFields},
    {4, "offset_index_offset"},
    {5, "offset_index_length"},
    {6, "column_index_offset"},
    {7, "column_index_length"},
    {8, "crypto_metadata", kColumnCryptoMetaDataFields},
    {kEncryptedMetadataField, "encrypted_column_metadata", Form::kOpaque},
};
constexpr FooterMember kSortingColumnFields[] = {{1, "column_idx"}, {2, "descending"}, {3, "nulls_first"}};
constexpr FooterMember kRowGroupFields[] = {
    {1, "columns", kColumnChunkFields, Form::kChunk},
    {2, "total_byte_size"},
    {3, "num_rows"},
    {4, "sorting_columns", kSortingColumnFields},
    {5, "file_offset"},
    {6, "total_compressed_size"},
    {7, "ordinal"},
};
constexpr FooterMember kColumnOrderFields[] = {
    {1, "TYPE_ORDER"}, {2, "IEEE_754_TOTAL_ORDER"}, {3, "INT96_TIMESTAMP_ORDER"}};
/// AesGcmCtrV1 too.
constexpr FooterMember kAesGcmV1Fields[] = {
    {1, "aad_prefix", Form::kOpaque}, {2, "aad_file_unique", Form::kOpaque}, {3, "supply_aad_prefix"}};
constexpr FooterMember kEncryptionAlgorithmFields[] = {{1, "AES_GCM_V1", kAesGcmV1Fields},
                                                       {2, "AES_GCM_CTR_V1", kAesGcmV1Fields}};
constexpr FooterMember kFileMetaDataFields[] = {
    {1, "version"},
    {2, "schema", kSchemaElementFields},
    {3, "num_rows"},
    {4, "row_groups", kRowGroupFields},
    {5, "key_value_metadata", kKeyValueFields},
    {6, "created_by"},
    {7, "column_orders", kColumnOrderFields},
    {8, "encryption_algorithm", kEncryptionAlgorithmFields},
    {9, "footer_signing_key_metadata", Form::kKeyMetadata},
};

const FooterMember* FooterMember::find(int member_id) const {
  for (const FooterMember& member : std::span(members, member_count)) {
    if (member.id == member_id) return &member;
  }
  return nullptr;
}

/// FileMetaData, and through it every structure that a footer can hold.
const FooterMember& footer_layout() {
  static constexpr FooterMember kRoot(0, "", kFileMetaDataFields);
  return kRoot;
}

constexpr std::string_view kConvertedTypeNames[] = {"UTF8",
                                                    "MAP",
                                                    "MAP_KEY_VALUE",
                                                    "LIST",
                                                    "ENUM",
                                                    "DECIMAL",
                                                    "DATE",
                                                    "TIME_MILLIS",
                                                    "TIME_MICROS",
                                                    "TIMESTAMP_MILLIS",
                                                    "TIMESTAMP_MICROS",
                                                    "UINT_8",
                                                    "UINT_16",
                                                    "UINT_32",
                                                    "UINT_64",
                                                    "INT_8",
                                                    "INT_16",
                                                    "INT_32",
                                                    "INT_64",
                                                    "JSON",
                                                    "BSON",
                                                    "INTERVAL"};
constexpr std::string_view kEdgeAlgorithmNames[] = {"SPHERICAL", "VINCENTY", "THOMAS", "ANDOYER", "KARNEY"};

/// Prints whatever the Thrift holds, so a field that is unknown or of an odd type shows too. The Footer's constructor
/// has been through the same bytes, which bounds their depth.
class FooterPrinter {
 public:
  explicit FooterPrinter(const parquet::Footer& footer) : footer_(footer), reader_(footer.thrift()) {}

  std::string print() && {
    structure(footer_layout());
    return std::move(json_).finish();
  }

 private:
  using Form = FooterMember::Form;

  void value(parquet::Wire wire, const FooterMember& member) {
    switch (wire) {
      case parquet::Wire::kTrue:
      case parquet::Wire::kFalse: return json_.boolean(parquet::ThriftReader::read_bool(wire));
      case parquet::Wire::kByte:
      case parquet::Wire::kI16:
      case parquet::Wire::kI32:
      case parquet::Wire::kI64: return integer(reader_.read_i64(wire), member.form);
      case parquet::Wire::kDouble: return json_.scalar(Type::floating(64), reader_.read_double(wire));
      case parquet::Wire::kBinary: return bytes(reader_.read_binary(wire), member.form);
      case parquet::Wire::kList:
      case parquet::Wire::kSet: return list(wire, member);
      case parquet::Wire::kStruct: return structure(member);
      default:  // The format has no maps and no UUIDs.
        reader_.skip(wire);
        json_.null();
    }
  }

  void list(parquet::Wire wire, const FooterMember& member) {
    json_.array([&] {
      reader_.read_list(wire, [&](parquet::Wire element) {
        if (element == parquet::Wire::kTrue || element == parquet::Wire::kFalse)
          return json_.boolean(reader_.read_bool_element());
        value(element, member);
      });
    });
  }

  void structure(const FooterMember& owner) {
    static constexpr FooterMember kUnknown(0, "", Form::kOpaque);
    if (owner.form == Form::kChunk) ++chunks_begun_;
    const std::string_view decrypted = owner.form == Form::kChunk ? decrypted_metadata() : "";
    json_.object([&] {
      reader_.read_struct([&](parquet::ThriftField field) {
        const FooterMember* member = owner.find(field.id);
        if (!decrypted.empty() && (field.id == kMetadataField || field.id == kEncryptedMetadataField)) {
          if (field.id == kEncryptedMetadataField) metadata_apart(*owner.find(kMetadataField), decrypted);
          return reader_.skip(field.wire);
        }
        json_.key(member != nullptr ? std::string(member->name) : fmt::format("field_{}", field.id));
        value(field.wire, member != nullptr ? *member : kUnknown);
      });
      if (owner.form != Form::kStatistics) return;
      if (const std::string why = why_unused(); !why.empty()) json_.key("bounds_not_trusted").string(why);
    });
  }

  /// The ColumnMetaData of the chunk being printed, if that is encrypted by itself and its key is known.
  std::string_view decrypted_metadata() const {
    if (!footer_.decryptor) return {};
    try {
      const parquet::ChunkDecryptor* decryptor = current_chunk().decryptor;
      return decryptor != nullptr ? decryptor->metadata.view : "";
    } catch (const Error&) {
      return {};
    }
  }

  void metadata_apart(const FooterMember& member, std::string_view thrift) {
    const parquet::ThriftReader in_footer = std::exchange(reader_, parquet::ThriftReader(thrift));
    json_.key(std::string(member.name));
    structure(member);
    reader_ = in_footer;
  }

  void integer(int64_t number, Form form) {
    switch (form) {
      case Form::kPhysical: return json_.string(parquet::name_of(static_cast<parquet::Physical>(number)));
      case Form::kRepetition: return json_.string(parquet::name_of(static_cast<parquet::Repetition>(number)));
      case Form::kEncoding: return json_.string(parquet::name_of(static_cast<parquet::Encoding>(number)));
      case Form::kCodec: return json_.string(parquet::name_of(static_cast<parquet::Codec>(number)));
      case Form::kPageType: return json_.string(parquet::name_of(static_cast<parquet::PageType>(number)));
      case Form::kConvertedType: return json_.string(parquet::name_among(kConvertedTypeNames, number));
      case Form::kEdgeAlgorithm: return json_.string(parquet::name_among(kEdgeAlgorithmNames, number));
      default: return json_.number(number);
    }
  }

  void bytes(std::string_view stored, Form form) {
    if (form == Form::kPlain) return json_.string(stored);
    if (form == Form::kKeyMetadata && !parquet::is_key_name(stored)) return json_.null();
    if (form == Form::kBound) {
      const parquet::Leaf& column = footer_.schema->leaves[leaf()];
      if (const std::optional<Value> bound = parquet::decode_bound(column, stored))
        return json_.scalar(column.type, *bound);
    }
    json_.scalar(Type::of(Kind::kBinary), std::string(stored));
  }

  std::string why_unused() const {
    try {
      const parquet::Chunk chunk = current_chunk();
      return chunk.statistics.names_a_value() ? parquet::why_no_bounds(footer_, leaf(), chunk) : "";
    } catch (const Error& damaged) {
      return damaged.cause();
    }
  }

  parquet::Chunk current_chunk() const {
    return footer_.chunk((chunks_begun_ - 1) / footer_.schema->leaves.size(), leaf());
  }
  /// Of the chunk being printed.
  size_t leaf() const { return (chunks_begun_ - 1) % footer_.schema->leaves.size(); }

  const parquet::Footer& footer_;
  parquet::ThriftReader reader_;
  JsonWriter json_;
  size_t chunks_begun_ = 0;
};

}  // namespace

std::string footer_json(const parquet::Footer& footer) { return FooterPrinter(footer).print(); }

}  // namespace parquetfs::views
