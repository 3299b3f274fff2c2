#include "core/parquet/read/chunk_pages.h"

#include <algorithm>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/parquet/crypto/decryptor.h"
#include "core/parquet/fetch/range_reader.h"
#include "core/parquet/meta/statistics.h"

namespace parquetfs::parquet {
namespace {

std::string page_position(size_t number) { return fmt::format("page {}", number); }

/// Writers give up on a dictionary at about a megabyte, and its entries have then mostly been used once.
uint64_t expected_uses(const Chunk& chunk, const PageHeader& dictionary) {
  constexpr uint32_t kNearlyFull = 512 * 1024;
  const bool fell_back =
      !chunk.is_all_dictionary() && (chunk.data_page_encodings || dictionary.uncompressed_size > kNearlyFull);
  return fell_back ? dictionary.value_count : static_cast<uint64_t>(chunk.value_count);
}

void require_listed_encodings(const Chunk& chunk, const Leaf& leaf, const PageHeader& header) {
  const bool has_v1_levels = header.type == PageType::kData;
  const auto fits = [&](uint8_t max_level, Encoding encoding) {
    return !has_v1_levels || max_level == 0 || encoding == Encoding::kRle;
  };
  if (!chunk.may_have_data_page(header.encoding) || !fits(leaf.max_definition, header.definition_encoding) ||
      !fits(leaf.max_repetition, header.repetition_encoding)) {
    corrupt("the page's header and the footer disagree about its encoding");
  }
}

}  // namespace

ChunkPages::ChunkPages(const Footer& footer, size_t row_group, size_t leaf, PageAccess access, const Leaf* read_as)
    : footer_(footer),
      row_group_(row_group),
      leaf_(leaf),
      chunk_(footer.chunk(row_group, leaf)),
      format_{read_as != nullptr ? *read_as : footer.schema->leaves[leaf], footer.faults, chunk_.codec,
              access.budget.limit()},
      access_(access),
      rows_(footer.row_groups[row_group].rows),
      bytes_(pages_of(footer, chunk_)) {
  const auto values = static_cast<uint64_t>(std::max<int64_t>(0, chunk_.value_count));
  if (values < rows_ || (values > rows_ && format_.leaf.max_repetition == 0)) {
    corrupt("the column chunk has {} values for {} rows", chunk_.value_count, rows_);
  }
}

ByteRange ChunkPages::dictionary_bytes() const {
  const auto before_data = static_cast<uint64_t>(chunk_.data_page_offset) - bytes_.offset;
  return {bytes_.offset, before_data <= bytes_.size ? before_data : 0};
}

std::optional<ByteRange> ChunkPages::bytes_of(RangeReader& reader, RowRange rows) {
  if (!access_.offset_index || chunk_.data_page_count == 1 || !can_read_index(chunk_.offset_index)) return std::nullopt;
  const std::span<const PageLocation> pages = locations(reader);
  if (pages.empty()) return std::nullopt;
  const auto page_of = [&](uint64_t row) {
    return std::prev(std::ranges::upper_bound(pages, row, {}, &PageLocation::first_row))->bytes;
  };
  // Where the footer does not give the dictionary's place, the first page brings it.
  const uint64_t first = page_of(rows.begin).offset;
  const uint64_t start = first == pages.front().bytes.offset ? bytes_.offset : first;
  return ByteRange{start, page_of(rows.end - 1).end() - start};
}

ByteRange ChunkPages::likely_bytes_of(RowRange rows) const {
  const uint64_t start = dictionary_bytes().end();
  const auto offset_of = [&](uint64_t row) {
    return static_cast<uint64_t>(UInt128{bytes_.end() - start} * row / rows_);
  };
  return {start + offset_of(rows.begin), offset_of(rows.end) - offset_of(rows.begin) + 1};
}

std::shared_ptr<const Dictionary> ChunkPages::dictionary(RangeReader& reader) {
  return dictionary_front(reader, SIZE_MAX);
}

std::shared_ptr<const Dictionary> ChunkPages::dictionary_front(RangeReader& reader, size_t count) {
  const Lock lock(dictionary_mutex_);
  return load_dictionary(reader, count);
}

std::shared_ptr<const Dictionary> ChunkPages::load_dictionary(RangeReader& reader, size_t count) {
  constexpr uint64_t kWorthCutting = uint64_t{16} * 1024;
  if (dictionary_) return dictionary_;
  try {
    const uint64_t before_data = dictionary_bytes().size;
    const bool size_is_known = before_data > 0 && before_data <= access_.budget.limit();
    // A part of an encrypted page cannot be authenticated.
    const bool may_cut =
        count != SIZE_MAX && chunk_.decryptor == nullptr && (!size_is_known || before_data >= kWorthCutting);
    std::optional<StoredPage> begun = std::exchange(dictionary_page_, std::nullopt);
    StoredPage page =
        begun ? *std::move(begun)
              : read_page_header(reader, chunk_, bytes_, 0, size_is_known && !may_cut ? before_data : kPageHeaderGuess);
    if (page.header.type != PageType::kDictionary) return dictionary_ = empty_dictionary(format_.leaf);
    if (auto front = may_cut ? unpack_dictionary_front(format_, page, reader, count) : nullptr) {
      if (is_shared()) reader.check_unchanged();
      dictionary_page_ = std::move(page);
      return front;
    }
    std::shared_ptr<Dictionary> whole = unpack_dictionary(format_, page.header, page.body(reader));
    whole->uses = expected_uses(chunk_, page.header);
    if (is_shared()) reader.check_unchanged();
    return dictionary_ = std::move(whole);
  } catch (Error& error) {
    throw error.at("dictionary page");
  }
}

bool ChunkPages::preload(RangeReader& reader, uint64_t row, HeldPages& held) {
  constexpr UInt128 kHugePage = uint64_t{8} << 20;
  if (!directory_mutex_.try_lock()) return true;
  Lock directory(directory_mutex_, std::adopt_lock);
  Entry& entry = entry_of_row(reader, row);
  directory.unlock();
  if (!entry.mutex.try_lock()) {
    return UInt128{static_cast<uint64_t>(chunk_.uncompressed_size)} * entry.rows.size() < kHugePage * rows_;
  }
  Lock loading(entry.mutex, std::adopt_lock);
  if (entry.was_loaded) return true;
  const bool needs_dictionary = uses_dictionary(held.emplace_back(claim_locked(reader, entry, {}).data)->encoding);
  loading.unlock();
  if (!needs_dictionary || !dictionary_mutex_.try_lock()) return true;
  const Lock lock(dictionary_mutex_, std::adopt_lock);
  load_dictionary(reader, SIZE_MAX);
  return true;
}

std::span<const PageLocation> ChunkPages::locations(RangeReader& reader) {
  const Lock lock(directory_mutex_);
  load_locations(reader);
  return locations_;
}

void ChunkPages::load_locations(RangeReader& reader) {
  if (tried_locations_ || !entries_.empty()) return;
  constexpr uint64_t kCheapChunkBytes = uint64_t{16} * 1024;
  const bool is_near = !reader.costs().remote || footer_.is_whole_file();
  const bool is_cheap = is_near && (footer_.is_whole_file() || bytes_.size <= kCheapChunkBytes);
  const bool is_trusted = footer_.faults.sound_offset_index && !is_cheap;
  // Page headers count rows only outside lists, and each costs a request where the file is remote.
  const bool can_verify = is_near && format_.leaf.max_repetition == 0;
  if (can_read_index(chunk_.offset_index) && (is_trusted || can_verify)) {
    const SharedBytes index = decrypted(chunk_.decryptor, Module::kOffsetIndex, reader.read(chunk_.offset_index));
    auto pages = parse_offset_index(index.view, footer_, chunk_, rows_);
    if (is_cheap) reader.prefetch({bytes_});
    if (is_trusted || agrees_with_headers(reader, pages)) locations_ = std::move(pages);
  }
  tried_locations_ = true;
}

bool ChunkPages::agrees_with_headers(RangeReader& reader, std::span<const PageLocation> pages) const {
  uint64_t offset = bytes_.offset;
  uint64_t row = 0;
  try {
    for (size_t i = 0; i < pages.size(); ++i) {
      const PageHeader header = next_data_header(reader, offset, i).header;
      if (pages[i].bytes.offset != header.offset || pages[i].first_row != row) return false;
      offset = header.body().end();
      row += header.value_count;
    }
  } catch (const Error& error) {
    if (!error.is_lasting()) throw;
    return false;
  }
  return row == rows_;
}

bool ChunkPages::can_read_index(ByteRange index) const {
  return index.size > 0 && index.size <= access_.budget.limit() && index.offset <= footer_.file_size &&
         index.size <= footer_.file_size - index.offset;
}

void ChunkPages::begin_directory(RangeReader& reader) {
  if (!entries_.empty()) return;
  if (access_.offset_index && chunk_.data_page_count != 1) load_locations(reader);
  for (size_t i = 0; i < locations_.size(); ++i) {
    Entry& entry = entries_.emplace_back();
    entry.number = i;
    entry.bytes = locations_[i].bytes;
    entry.rows = {locations_[i].first_row, i + 1 < locations_.size() ? locations_[i + 1].first_row : rows_};
  }
}

StoredPage ChunkPages::next_data_header(RangeReader& reader, uint64_t offset, size_t number) const {
  while (offset < bytes_.end()) {
    StoredPage page = read_page_header(reader, chunk_, {offset, bytes_.end() - offset}, number);
    if (page.header.is_data()) return page;
    if (page.header.type == PageType::kDictionary && offset != bytes_.offset) {
      corrupt("a dictionary page is not the first of its column chunk");
    }
    offset = page.header.body().end();
  }
  corrupt("the column chunk ends before its {} values do", chunk_.value_count);
}

bool ChunkPages::walk_one_page(RangeReader& reader) {
  const auto values = static_cast<uint64_t>(chunk_.value_count);
  if (!locations_.empty() || values_walked_ == values) return false;
  const size_t number = entries_.size();
  const uint64_t first_row = entries_.empty() ? 0 : entries_.back().rows.end;
  const uint64_t offset = entries_.empty() ? bytes_.offset : entries_.back().bytes.end();
  Entry& entry = entries_.emplace_back();
  try {
    const PageHeader& header = entry.stored.emplace(next_data_header(reader, offset, number)).header;
    // Holding a part of a remote block would keep all of it.
    if (reader.blocks() != nullptr) entry.stored->fetched = {};
    // A reader that stops early would never come to the end, where a wrong count of values shows.
    if (number == 0 && access_.offset_index && format_.is_strict_about(header)) count_pages_from(reader, offset, 0, 0);
    entry.number = number;
    entry.bytes = {header.offset, header.body().end() - header.offset};
    entry.rows = {first_row, first_row + header.value_count};
    if (format_.leaf.max_repetition > 0) {
      const auto page = load(reader, entry);
      entry.starts_with_row = page->value_count > 0 && page->repetitions[0] == 0;
      if (values_walked_ == 0 && page->value_count > 0 && !entry.starts_with_row) {
        corrupt("the column chunk starts in the middle of a row");
      }
      entry.rows.end = first_row + page->rows;
      set_kept(page, true);
    }
    const uint64_t walked = values_walked_ + header.value_count;
    if (walked > values || entry.rows.end > rows_ || (walked == values && entry.rows.end < rows_)) {
      corrupt("the pages hold {} values in {} rows, and the footer says {} in {}", walked, entry.rows.end, values,
              rows_);
    }
    values_walked_ = walked;
    return true;
  } catch (Error& error) {
    entries_.pop_back();
    throw error.at(page_position(number));
  }
}

ChunkPages::Entry& ChunkPages::entry_of_row(RangeReader& reader, uint64_t row) {
  begin_directory(reader);
  while (entries_.empty() || entries_.back().rows.end <= row) {
    if (!walk_one_page(reader)) corrupt("the column chunk ends before row {}", row);
  }
  return *std::ranges::partition_point(entries_, [&](const Entry& each) { return each.rows.end <= row; });
}

ChunkPages::Page ChunkPages::page_of_row(RangeReader& reader, uint64_t row, RowRange wanted) {
  Lock lock(directory_mutex_);
  Entry& entry = entry_of_row(reader, row);
  lock.unlock();
  return claim(reader, entry, wanted);
}

std::optional<ChunkPages::Page> ChunkPages::page(RangeReader& reader, size_t number, RowRange wanted) {
  Lock lock(directory_mutex_);
  begin_directory(reader);
  while (entries_.size() <= number) {
    if (!walk_one_page(reader)) return std::nullopt;
  }
  Entry& entry = entries_[number];
  lock.unlock();
  return claim(reader, entry, wanted);
}

/// The next page may be another reader's, and one that has finished with it. So what it starts with is remembered.
bool ChunkPages::ends_with_row(RangeReader& reader, size_t number) {
  if (!locations_.empty()) return true;
  const Lock lock(directory_mutex_);
  const bool has_next = number + 1 < entries_.size() || walk_one_page(reader);
  return !has_next || entries_[number + 1].starts_with_row;
}

ChunkPages::Page ChunkPages::claim(RangeReader& reader, Entry& entry, RowRange wanted) {
  const Lock lock(entry.mutex);
  return claim_locked(reader, entry, wanted);
}

ChunkPages::Page ChunkPages::claim_locked(RangeReader& reader, Entry& entry, RowRange wanted) {
  try {
    auto page = load(reader, entry);
    if (page->rows != entry.rows.size() ||
        (!locations_.empty() && !page->repetitions.empty() && page->repetitions[0] != 0)) {
      corrupt("the offset index is wrong about the page's rows; --no-skipping reads without it");
    }
    entry.claimed = entry.claimed.united(RowRanges(entry.rows.overlap(wanted)));
    set_kept(page, entry.claimed.rows() < entry.rows.size());
    return {entry.number, entry.rows, std::move(page)};
  } catch (Error& error) {
    throw error.at(page_position(entry.number));
  }
}

std::shared_ptr<const DataPage> ChunkPages::load(RangeReader& reader, Entry& entry) {
  if (auto shared = entry.data.lock()) return shared;
  const ByteRange rest{entry.bytes.offset, bytes_.end() - std::min(bytes_.end(), entry.bytes.offset)};
  if (entry.bytes.size > access_.budget.limit())
    past_limit("a page takes {} MiB: raise --memory", (entry.bytes.size >> 20) + 1);
  const StoredPage stored = entry.stored ? StoredPage{entry.stored->header, std::exchange(entry.stored->fetched, {})}
                                         : read_page_header(reader, chunk_, rest, entry.number, entry.bytes.size);
  if (!stored.header.is_data()) corrupt("the offset index points at no data page; --no-skipping reads without it");
  if (format_.is_strict_about(stored.header)) require_listed_encodings(chunk_, format_.leaf, stored.header);
  auto page = unpack_data_page(format_, stored.header, stored.body(reader));
  // Other readers take the page on trust.
  if (is_shared()) reader.check_unchanged();
  entry.data = page;
  entry.claimed = {};
  if (!std::exchange(entry.was_loaded, true)) ++pages_loaded_;
  return page;
}

void ChunkPages::set_kept(const std::shared_ptr<const DataPage>& page, bool kept) {
  const Lock lock(kept_mutex_);
  std::erase(kept_, page);
  if (!kept) return;
  kept_.push_back(page);
  // Without an offset index, the way to a row of lists leads through all the pages before it, which others will want.
  const bool is_walked = format_.leaf.max_repetition > 0 && locations_.empty();
  const size_t pages_of_reader = 1 + (is_walked ? access_.rows_of_reader / std::max<size_t>(page->rows, 1) : 0);
  const size_t most = access_.budget.is_nearly_full() ? 1 : 2 * access_.readers * pages_of_reader + 2;
  if (kept_.size() > most) kept_.erase(kept_.begin(), kept_.end() - static_cast<ptrdiff_t>(most));
}

uint64_t ChunkPages::count_data_pages(RangeReader& reader) {
  if (chunk_.data_page_count) return *chunk_.data_page_count;
  const Lock lock(directory_mutex_);
  begin_directory(reader);
  if (!locations_.empty()) return locations_.size();
  const uint64_t offset = entries_.empty() ? bytes_.offset : entries_.back().bytes.end();
  return count_pages_from(reader, offset, entries_.size(), values_walked_);
}

uint64_t ChunkPages::count_pages_from(RangeReader& reader, uint64_t offset, uint64_t pages, uint64_t values) const {
  for (; std::cmp_less(values, chunk_.value_count); ++pages) {
    const PageHeader header = next_data_header(reader, offset, pages).header;
    values += header.value_count;
    offset = header.body().end();
  }
  if (std::cmp_greater(values, chunk_.value_count)) {
    corrupt("the pages hold {} values, and the footer says {}", values, chunk_.value_count);
  }
  return pages;
}

namespace {

template <typename Work>
auto in_leaf(const Footer& footer, uint32_t leaf, Work work) {
  try {
    return work();
  } catch (Error& error) {
    throw error.in_column(footer.schema->leaves[leaf].name());
  }
}

}  // namespace

RowGroupPages::RowGroupPages(std::shared_ptr<const Footer> footer, size_t row_group, std::span<const uint32_t> leaves,
                             PageAccess access)
    : footer_(std::move(footer)), row_group_(row_group), leaves_(leaves), access_(access), chunks_(leaves.size()) {}

ChunkPages& RowGroupPages::chunk(uint32_t leaf) const {
  const Lock lock(mutex_);
  auto& pages = chunks_[static_cast<size_t>(std::ranges::lower_bound(leaves_, leaf) - leaves_.begin())];
  if (!pages)
    pages = in_leaf(*footer_, leaf, [&] { return std::make_unique<ChunkPages>(*footer_, row_group_, leaf, access_); });
  return *pages;
}

std::vector<ChunkPages*> RowGroupPages::readable_chunks(std::span<const uint32_t> leaves) const {
  std::vector<ChunkPages*> readable;
  for (const uint32_t leaf : leaves) {
    try {
      readable.push_back(&chunk(leaf));
    } catch (const Error&) {
      continue;
    }
  }
  return readable;
}

void RowGroupPages::rely_on_statistics(std::span<const uint32_t> leaves) const {
  for (const uint32_t leaf : leaves) {
    for (ChunkPages* pages : readable_chunks({&leaf, 1})) {
      pages->audit().rely_on_chunk(chunk_bounds(*footer_, leaf, pages->chunk()));
    }
  }
}

void RowGroupPages::expect(RangeReader& reader, std::span<const uint32_t> leaves,
                           std::span<const RowRange> rows) const {
  if (reader.blocks() == nullptr) return;
  std::vector<ByteRange> ranges;
  for (ChunkPages* pages : readable_chunks(leaves)) {
    ranges.push_back(pages->dictionary_bytes());
    for (const RowRange run : rows) ranges.push_back(pages->bytes_of(reader, run).value_or(pages->bytes()));
  }
  reader.expect(std::move(ranges));
}

void RowGroupPages::fetch(RangeReader& reader, std::span<const uint32_t> leaves, RowRange rows) const {
  if (reader.blocks() == nullptr) return;
  std::vector<ByteRange> ranges;
  for (ChunkPages* pages : readable_chunks(leaves)) {
    ranges.push_back(pages->dictionary_bytes());
    ranges.push_back(pages->bytes_of(reader, rows).value_or(pages->likely_bytes_of(rows)));
  }
  reader.blocks()->fetch(reader.io(), ranges);
}

void RowGroupPages::prefetch(RangeReader& reader, std::span<const uint32_t> leaves) const {
  constexpr uint64_t kSmallChunk = uint64_t{16} * 1024;
  if (footer_->is_whole_file() || reader.blocks() != nullptr) return;
  std::vector<ByteRange> ranges;
  for (const uint32_t leaf : leaves) {
    if (const ByteRange bytes = chunk(leaf).bytes(); bytes.size <= kSmallChunk) ranges.push_back(bytes);
  }
  reader.prefetch(std::move(ranges));
}

void RowGroupPages::prefetch_offset_indexes(RangeReader& reader, std::span<const uint32_t> leaves) const {
  if (!access_.offset_index || !footer_->faults.sound_offset_index || reader.costs().remote) return;
  std::vector<ByteRange> ranges;
  for (const ChunkPages* pages : readable_chunks(leaves)) {
    const Chunk& its = pages->chunk();
    if (its.data_page_count != 1 && pages->can_read_index(its.offset_index)) ranges.push_back(its.offset_index);
  }
  reader.prefetch(std::move(ranges));
}

bool RowGroupPages::preload(RangeReader& reader, std::span<const uint32_t> leaves, uint64_t row,
                            HeldPages& held) const {
  bool is_ready_soon = true;
  for (const uint32_t leaf : leaves)
    is_ready_soon &= in_leaf(*footer_, leaf, [&] { return chunk(leaf).preload(reader, row, held); });
  return is_ready_soon;
}

uint64_t RowGroupPages::count_data_pages(RangeReader& reader) const {
  uint64_t count = 0;
  for (const uint32_t leaf : leaves_)
    count += in_leaf(*footer_, leaf, [&] { return chunk(leaf).count_data_pages(reader); });
  return count;
}

uint64_t RowGroupPages::pages_loaded() const {
  const Lock lock(mutex_);
  uint64_t count = loaded_apart_;
  for (const auto& pages : chunks_) count += pages ? pages->pages_loaded() : 0;
  return count;
}

void expect_whole_chunk(RangeReader& reader, size_t row_group, size_t leaf) {
  if (!reader.start_blocks(BlockLimits::for_one_thread(reader.io()))) return;
  try {
    reader.expect({pages_of(reader.footer(), reader.footer().chunk(row_group, leaf))});
  } catch (const Error&) {
    return;  // Reading the chunk says what is wrong with it.
  }
}

}  // namespace parquetfs::parquet
