#include "core/parquet/read/page.h"

#include <algorithm>
#include <bit>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/heap.h"
#include "core/parquet/encoding/decoder.h"
#include "core/parquet/encoding/rle.h"
#include "core/parquet/read/stored_values.h"

namespace parquetfs::parquet {

std::string_view ByteArrayOffsets::from(std::string_view values, const LazyBytes* lazy, size_t mark) const {
  const Lock lock(mutex_);
  if (offsets_.empty()) offsets_.push_back(0);
  while (offsets_.size() <= mark) offsets_.push_back(pass_byte_arrays(values, lazy, offsets_.back(), kSpacing));
  return values.substr(offsets_[mark]);
}

namespace {

void check_page_fits(const PageFormat& format, uint64_t bytes) {
  if (bytes > format.max_bytes) {
    past_limit("a page needs {} MiB, more than the budget of {} MiB: raise --memory", (bytes >> 20) + 1,
               format.max_bytes >> 20);
  }
}

SharedBytes decompressed(const PageFormat& format, const SharedBytes& stored, size_t size) {
  if (format.codec == Codec::kUncompressed) return stored;
  check_page_fits(format, size);
  Buffer out(size);
  advise_huge_pages(out.data(), size);
  if (size > 0) decompress(format.codec, stored.view, {out.data(), size});
  return share(std::move(out));
}

/// Leaves the values compressed for now where a reader may well stop early, at no risk of missing damage.
void decompress_values(const PageFormat& format, const PageHeader& header, size_t size, DataPage& page) {
  if (header.checksum && header.encoding == Encoding::kPlain && format.leaf.physical != Physical::kBoolean &&
      size <= format.max_bytes) {
    page.lazy = LazyBytes::make(format.codec, page.values, size);
  }
  page.values = page.lazy ? page.lazy->bytes() : decompressed(format, page.values, size);
}

/// Decompressing tests the size of any other page.
void require_stated_size(const PageFormat& format, const PageHeader& header, size_t size) {
  const bool is_stored_plain = format.codec == Codec::kUncompressed || !header.is_compressed;
  // No tag covers the name of a file's algorithm. If GCM was altered to CTR, only the sizes of its pages show it.
  const bool may_be_unflagged = format.faults.unflagged_compression && format.codec != Codec::kUncompressed;
  const bool is_strict = format.is_strict_about(header) || (header.decryptor != nullptr && !may_be_unflagged);
  if (is_stored_plain && is_strict && size != header.uncompressed_size) {
    corrupt("the page is said to be uncompressed, but has {} bytes for {}", size, header.uncompressed_size);
  }
}

SharedBytes take_front(SharedBytes& bytes, uint64_t size) {
  if (size > bytes.view.size()) corrupt("the levels run past the end of the page");
  SharedBytes front = bytes.slice(0, size);
  bytes.view.remove_prefix(size);
  return front;
}

int level_width(uint8_t max_level) { return static_cast<int>(std::bit_width(max_level)); }

SharedBytes take_v1_levels(DataPage& page, Encoding encoding, uint8_t max_level) {
  if (max_level == 0) return {};
  SharedBytes& bytes = page.values;
  if (encoding == Encoding::kBitPacked) {
    filled(page.lazy.get(), bytes.view, bytes.view.size());
    return share(bit_packed_levels_as_rle(bytes.view, level_width(max_level), page.value_count));
  }
  if (encoding != Encoding::kRle) corrupt("levels cannot have the encoding {}", name_of(encoding));
  filled(page.lazy.get(), bytes.view, sizeof(uint32_t));
  const auto size = load<uint32_t>(take_front(bytes, sizeof(uint32_t)).view.data());
  filled(page.lazy.get(), bytes.view, size);
  return take_front(bytes, size);
}

void unpack_levels(const SharedBytes& packed, uint8_t max_level, size_t count, Array<uint8_t>& out) {
  out.resize(count);
  RleDecoder(packed.view, level_width(max_level)).read(count, out.data(), max_level + 1U);
}

/// Returns the packed repetition levels.
SharedBytes split_v1_page(const PageFormat& format, const PageHeader& header, const SharedBytes& body, DataPage& page) {
  page.values = body;
  decompress_values(format, header, header.uncompressed_size, page);
  SharedBytes repetitions = take_v1_levels(page, header.repetition_encoding, format.leaf.max_repetition);
  page.packed_definitions = take_v1_levels(page, header.definition_encoding, format.leaf.max_definition);
  return repetitions;
}

void require_exact_levels(const SharedBytes& packed, uint8_t max_level, size_t count) {
  RleDecoder levels(packed.view, level_width(max_level));
  levels.skip(count);
  if (!levels.is_used_up()) corrupt("the page's header is damaged: it gives the levels another length than theirs");
}

SharedBytes split_v2_page(const PageFormat& format, const PageHeader& header, const SharedBytes& body, DataPage& page) {
  page.values = body;
  SharedBytes repetitions = take_front(page.values, header.repetition_bytes);
  page.packed_definitions = take_front(page.values, header.definition_bytes);
  if (format.is_strict_about(header)) {
    require_exact_levels(repetitions, format.leaf.max_repetition, header.value_count);
    require_exact_levels(page.packed_definitions, format.leaf.max_definition, header.value_count);
  }
  if (header.is_compressed || format.faults.unflagged_compression) {
    const size_t level_bytes = body.view.size() - page.values.view.size();
    if (level_bytes > header.uncompressed_size) corrupt("the levels are longer than the whole page");
    decompress_values(format, header, header.uncompressed_size - level_bytes, page);
  }
  return repetitions;
}

std::shared_ptr<Dictionary> decode_entries(const PageFormat& format, const SharedBytes& plain, size_t count,
                                           bool are_all = false) {
  constexpr size_t kEntriesAtOnce = 2048;
  const Leaf& leaf = format.leaf;
  const size_t width = width_of(leaf.type.storage());
  if (count / 8 > plain.view.size())
    corrupt("a dictionary of {} bytes cannot hold {} values", plain.view.size(), count);
  check_page_fits(format, count * width);

  auto dictionary = std::make_shared<Dictionary>();
  Column& entries = dictionary->entries;
  entries.reset(leaf.type);
  entries.size = count;
  entries.values.resize((count + 1) * width);
  const auto decoder =
      make_decoder({Encoding::kPlain, leaf.physical, leaf.type_length, plain.view, count, format.max_bytes});
  for (size_t done = 0; done < count; done += kEntriesAtOnce) {
    const size_t now = std::min(kEntriesAtOnce, count - done);
    convert_stored(leaf, decoder->read(now, entries.arena), now, entries.values.data() + done * width);
  }
  if (are_all && decoder->has_bytes_left()) corrupt("the page's header is damaged: it counts too few values");
  if (leaf.type.storage() == Storage::kBytes) {
    entries.data<std::string_view>()[count] = plain.view.substr(0, 0);
    entries.keep.push_back(plain.owner);
  } else {
    std::fill_n(entries.values.data() + count * width, width, 0);
  }
  return dictionary;
}

bool is_plain(Encoding encoding) { return encoding == Encoding::kPlain || encoding == Encoding::kPlainDictionary; }

}  // namespace

std::shared_ptr<const DataPage> unpack_data_page(const PageFormat& format, const PageHeader& header,
                                                 const SharedBytes& body) {
  require_stated_size(format, header, body.view.size());
  auto page = std::make_shared<DataPage>();
  page->value_count = page->rows = header.value_count;
  page->encoding = header.encoding;
  const SharedBytes repetitions = header.type == PageType::kData ? split_v1_page(format, header, body, *page)
                                                                 : split_v2_page(format, header, body, *page);
  if (format.leaf.max_repetition > 0) {
    check_page_fits(format, uint64_t{2} * header.value_count);
    unpack_levels(repetitions, format.leaf.max_repetition, header.value_count, page->repetitions);
    unpack_levels(page->packed_definitions, format.leaf.max_definition, header.value_count, page->definitions);
    page->rows = static_cast<uint32_t>(count_level(page->repetitions.data(), header.value_count, 0));
  }
  return page;
}

std::shared_ptr<Dictionary> unpack_dictionary(const PageFormat& format, const PageHeader& header,
                                              const SharedBytes& body) {
  if (!is_plain(header.encoding)) corrupt("a dictionary cannot have the encoding {}", name_of(header.encoding));
  require_stated_size(format, header, body.view.size());
  return decode_entries(format, decompressed(format, body, header.uncompressed_size), header.value_count,
                        format.is_strict_about(header));
}

std::shared_ptr<Dictionary> unpack_dictionary_front(const PageFormat& format, StoredPage& page, RangeReader& reader,
                                                    size_t count) {
  const PageHeader& header = page.header;
  const size_t size = header.uncompressed_size;
  if (!is_plain(header.encoding) || count >= header.value_count || size > format.max_bytes) return nullptr;
  // Entries of text differ in length.
  const size_t by_count = size * count / header.value_count;
  const size_t wanted = by_count + by_count / 16 + 1024;
  const size_t compressed = compressed_front_size(format.codec, header.compressed_size, size, wanted);
  if (compressed == 0 || compressed > header.compressed_size / 5 * 4) return nullptr;

  const SharedBytes front = page.front(reader, compressed);
  Buffer plain = decompress_front(format.codec, front.view, size, wanted);
  try {
    return decode_entries(format, share(std::move(plain)), count);
  } catch (const Error&) {
    return nullptr;  // If the page is damaged, unpacking all of it will say so.
  }
}

std::shared_ptr<Dictionary> empty_dictionary(const Leaf& leaf) {
  const WriterFaults none;
  return unpack_dictionary({leaf, none}, {}, share(Buffer(0)));
}

}  // namespace parquetfs::parquet
