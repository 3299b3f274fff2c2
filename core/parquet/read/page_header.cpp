#include "core/parquet/read/page_header.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/parquet/crypto/decryptor.h"
#include "core/parquet/encoding/codec.h"
#include "core/parquet/meta/thrift.h"

namespace parquetfs::parquet {
namespace {

constexpr uint64_t kMaxPageHeader = uint64_t{64} << 20;

class PageHeaderParser {
 public:
  explicit PageHeaderParser(ThriftReader& reader) : reader_(reader) {}

  PageHeader parse() {
    reader_.read_struct([&](ThriftField field) {
      seen_ |= field.id > 0 && field.id < 32 ? 1U << field.id : 0;
      switch (field.id) {
        case 1: header_.type = static_cast<PageType>(reader_.read_i32(field.wire)); break;
        case 2: header_.uncompressed_size = count(field); break;
        case 3: header_.compressed_size = count(field); break;
        case 4: header_.checksum = static_cast<uint32_t>(reader_.read_i64(field.wire)); break;
        case 5: reader_.read_struct(field.wire, [&](ThriftField inner) { data_field(inner); }); break;
        case 7: reader_.read_struct(field.wire, [&](ThriftField inner) { dictionary_field(inner); }); break;
        case 8: reader_.read_struct(field.wire, [&](ThriftField inner) { data_v2_field(inner); }); break;
        default: reader_.skip(field.wire);
      }
    });
    if (!is_complete()) corrupt("a page header lacks a required field");
    header_.header_size = static_cast<uint32_t>(reader_.position());
    return header_;
  }

 private:
  bool saw(int id) const { return (seen_ >> id & 1) != 0; }

  bool is_complete() const {
    if (!saw(1) || !saw(2) || !saw(3)) return false;
    switch (header_.type) {
      case PageType::kData: return saw(5);
      case PageType::kDictionary: return saw(7);
      case PageType::kDataV2: return saw(8);
      default: return true;
    }
  }

  uint32_t count(ThriftField field) {
    const int32_t value = reader_.read_i32(field.wire);
    if (value < 0) corrupt("a page header holds a negative size or count ({})", value);
    return static_cast<uint32_t>(value);
  }

  Encoding encoding(ThriftField field) { return static_cast<Encoding>(reader_.read_i32(field.wire)); }

  void dictionary_field(ThriftField field) {
    switch (field.id) {
      case 1: header_.value_count = count(field); break;
      case 2: header_.encoding = encoding(field); break;
      default: reader_.skip(field.wire);
    }
  }

  void data_field(ThriftField field) {
    switch (field.id) {
      case 3: header_.definition_encoding = encoding(field); break;
      case 4: header_.repetition_encoding = encoding(field); break;
      default: dictionary_field(field);
    }
  }

  void data_v2_field(ThriftField field) {
    switch (field.id) {
      case 1: header_.value_count = count(field); break;
      case 2: header_.null_count = count(field); break;
      case 3: header_.row_count = count(field); break;
      case 4: header_.encoding = encoding(field); break;
      case 5: header_.definition_bytes = count(field); break;
      case 6: header_.repetition_bytes = count(field); break;
      case 7: header_.is_compressed = ThriftReader::read_bool(field.wire); break;
      default: reader_.skip(field.wire);
    }
  }

  ThriftReader& reader_;
  PageHeader header_;
  uint32_t seen_ = 0;
};

/// Empty if the header is longer than `bytes`.
std::optional<PageHeader> parse_page_header(std::string_view bytes) {
  ThriftReader reader(bytes);
  try {
    return PageHeaderParser(reader).parse();
  } catch (Error& error) {
    if (reader.ran_out()) return std::nullopt;
    throw error.at("page header");
  }
}

/// `bytes` start with the header.
StoredPage page_at(PageHeader header, ByteRange space, const SharedBytes& bytes) {
  header.offset = space.offset;
  if (header.body().end() > space.end()) {
    corrupt("a page of {} bytes runs past the end of its column chunk", header.compressed_size);
  }
  return {header, bytes.slice(header.header_size, header.compressed_size)};
}

Module header_module(const PageHeader& header) {
  return header.type == PageType::kDictionary ? Module::kDictionaryPageHeader : Module::kDataPageHeader;
}

StoredPage read_encrypted_header(RangeReader& reader, const Chunk& chunk, ByteRange space, size_t ordinal,
                                 uint64_t guess) {
  guess = std::max(guess, kPageHeaderGuess + kModuleOverhead);
  SharedBytes bytes = reader.read({space.offset, std::min(guess, space.size)});
  const uint64_t size = module_size(bytes.view);
  if (size > std::min(space.size, kMaxPageHeader)) refuse_altered(Module::kDataPageHeader);
  if (size > bytes.view.size()) bytes = reader.read({space.offset, size}, bytes.view);
  const std::string_view stored = bytes.view.substr(0, size);
  // Not every footer tells whether the first page is a dictionary, but its header opens only as what it is.
  const std::optional<SharedBytes> of_dictionary =
      space.offset == chunk.start() ? chunk.decryptor->try_open(Module::kDictionaryPageHeader, stored) : std::nullopt;
  const SharedBytes thrift =
      of_dictionary ? *of_dictionary : chunk.decryptor->open(Module::kDataPageHeader, stored, ordinal);
  std::optional<PageHeader> header = parse_page_header(thrift.view);
  if (!header) corrupt("a page header is cut short or damaged");
  header->header_size = static_cast<uint32_t>(size);
  header->ordinal = static_cast<uint32_t>(ordinal);
  header->decryptor = chunk.decryptor;
  return page_at(*header, space, bytes);
}

/// Arrow encrypts all of a version 2 page. parquet-java leaves its levels plain, so its module starts after them.
SharedBytes decrypt_body(const PageHeader& header, std::string_view stored) {
  const Module module = header.type == PageType::kDictionary ? Module::kDictionaryPage : Module::kDataPage;
  const size_t levels =
      header.type == PageType::kDataV2 ? size_t{header.repetition_bytes} + header.definition_bytes : 0;
  if (levels == 0 || levels >= stored.size() || module_size(stored.substr(levels)) != stored.size() - levels) {
    return header.decryptor->open(module, stored, header.ordinal);
  }
  const SharedBytes values = header.decryptor->open(module, stored.substr(levels), header.ordinal);
  Buffer whole(levels + values.view.size());
  values.view.copy(whole.data() + stored.copy(whole.data(), levels), values.view.size());
  return share(std::move(whole));
}

}  // namespace

SharedBytes StoredPage::body(RangeReader& reader) const {
  SharedBytes bytes = fetched.owner && fetched.view.size() == header.compressed_size
                          ? fetched
                          : reader.read(header.body(), fetched.view);
  if (header.checksum) {
    const uint32_t actual = page_checksum(bytes.view);
    if (actual != *header.checksum) {
      corrupt("the page is damaged: its checksum is {:08x}, and its header says {:08x}", actual, *header.checksum);
    }
  }
  if (header.decryptor != nullptr) return decrypt_body(header, bytes.view);
  return bytes;
}

SharedBytes StoredPage::front(RangeReader& reader, size_t size) {
  if (header.checksum) {
    fetched = body(reader);
  } else if (!fetched.owner || fetched.view.size() < size) {
    fetched = reader.read({header.body().offset, size}, fetched.view);
  }
  return fetched.slice(0, size);
}

StoredPage read_page_header(RangeReader& reader, const Chunk& chunk, ByteRange space, size_t ordinal, uint64_t guess) {
  if (chunk.decryptor != nullptr) return read_encrypted_header(reader, chunk, space, ordinal, guess);
  SharedBytes bytes;
  for (guess = std::max<uint64_t>(guess, 1);; guess *= 16) {
    bytes = reader.read({space.offset, std::min(guess, space.size)}, bytes.view);
    if (const std::optional<PageHeader> header = parse_page_header(bytes.view)) return page_at(*header, space, bytes);
    if (guess >= std::min(space.size, kMaxPageHeader)) corrupt("a page header is cut short or damaged");
  }
}

SharedBytes read_header_thrift(RangeReader& reader, const PageHeader& header) {
  SharedBytes stored = reader.read({header.offset, header.header_size});
  if (header.decryptor == nullptr) return stored;
  return header.decryptor->open(header_module(header), stored.view, header.ordinal);
}

ByteRange pages_of(const Footer& footer, const Chunk& chunk) {
  constexpr uint64_t kDictionaryHeaderAllowance = 100;
  if (chunk.is_locked()) refused("{}", chunk.why_locked);
  if (chunk.in_other_file) unsupported("the column's pages are in another file, which is not supported");
  ByteRange range{chunk.start(), static_cast<uint64_t>(chunk.compressed_size)};
  if (range.offset > footer.file_size || range.size > footer.file_size - range.offset) {
    corrupt("the column chunk ({} bytes at {}) lies outside the file", chunk.compressed_size, range.offset);
  }
  if (footer.faults.short_chunk_sizes)
    range.size += std::min(kDictionaryHeaderAllowance, footer.file_size - range.end());
  return range;
}

}  // namespace parquetfs::parquet
