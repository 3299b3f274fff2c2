#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/mutex.h"
#include "core/parquet/meta/page_index.h"
#include "core/parquet/read/audit.h"
#include "core/parquet/read/page.h"
#include "core/parquet/read/row_selection.h"

namespace parquetfs::parquet {

struct PageAccess {
  const MemoryBudget& budget;
  size_t readers = 1;           ///< How many threads may be in one chunk at once.
  bool offset_index = false;    ///< Find pages by it, where there is one, and not by walking their headers.
  uint64_t rows_of_reader = 0;  ///< How many each of several readers takes.
};

using HeldPages = std::vector<std::shared_ptr<const DataPage>>;

/// The pages of one column chunk, found and unpacked on demand. Safe from any thread: readers of neighbouring rows
/// share the dictionary and the pages between them. Each call reads through the caller's own RangeReader.
class ChunkPages {
 public:
  struct Page {
    size_t number = 0;  ///< Among the data pages.
    RowRange rows;      ///< The rows that start in the page.
    std::shared_ptr<const DataPage> data;
  };

  /// The footer must outlive this, as must `read_as`, which stands in for its leaf.
  /// Throws if the chunk cannot be read at all.
  ChunkPages(const Footer& footer, size_t row_group, size_t leaf, PageAccess access, const Leaf* read_as = nullptr);

  /// The same chunk, for a reading that leaves no trace in this one.
  ChunkPages unread_copy() const { return {footer_, row_group_, leaf_, {access_.budget}, &format_.leaf}; }

  uint64_t rows() const { return rows_; }
  const PageFormat& format() const { return format_; }
  const Chunk& chunk() const { return chunk_; }
  bool is_shared() const { return access_.readers > 1; }
  ByteRange bytes() const { return bytes_; }
  /// To be set before any page is read.
  StatisticsAudit& audit() { return audit_; }

  /// What lies before the first data page, as far as the footer tells.
  ByteRange dictionary_bytes() const;
  /// The pages of some rows, which must not be none. Empty unless pages are found by the offset index.
  std::optional<ByteRange> bytes_of(RangeReader& reader, RowRange rows);
  /// Where the pages of some rows would be if all rows were of one size.
  ByteRange likely_bytes_of(RowRange rows) const;

  /// Empty if the chunk has none.
  std::shared_ptr<const Dictionary> dictionary(RangeReader& reader);
  /// Has the first `count` entries if the dictionary does, and may lack the rest. Entries come in the order of their
  /// first use, so a few early rows need few. Only the whole dictionary is shared.
  std::shared_ptr<const Dictionary> dictionary_front(RangeReader& reader, size_t count);
  /// Unpacks the page of a row and its dictionary, unless another thread is at them. Readers that would all wait for
  /// the same large pages, one after the other, thus divide them. False if another thread has a long wait ahead.
  /// Few pages are kept when memory is short, so the caller gets the page to hold until it has read it.
  bool preload(RangeReader& reader, uint64_t row, HeldPages& held);
  /// Whether the place that the footer gives for an index is one that can be read.
  bool can_read_index(ByteRange index) const;
  /// The offset index, if it is there and sound. Once it has been asked for, pages are found by it.
  std::span<const PageLocation> locations(RangeReader& reader);
  /// Whether the last row of a page that has been loaded surely ends in it.
  bool ends_with_row(RangeReader& reader, size_t number);

  /// The page in which a row starts. `wanted` is all that the caller may ever read, so that a page can be kept for
  /// others.
  Page page_of_row(RangeReader& reader, uint64_t row, RowRange wanted);
  /// Empty past the last page.
  std::optional<Page> page(RangeReader& reader, size_t number, RowRange wanted);

  /// May have to read the headers that no reader has come to.
  uint64_t count_data_pages(RangeReader& reader);
  uint64_t pages_loaded() const { return pages_loaded_; }

 private:
  struct Entry {
    size_t number = 0;
    ByteRange bytes;
    RowRange rows;
    bool starts_with_row = true;
    std::optional<StoredPage> stored;  ///< If its header was walked.

    Mutex mutex;  ///< Held while the page loads.
    std::weak_ptr<const DataPage> data;
    RowRanges claimed;  ///< A filter and the output may both claim the same rows.
    bool was_loaded = false;
  };

  std::shared_ptr<const Dictionary> load_dictionary(RangeReader& reader, size_t count) REQUIRES(dictionary_mutex_);
  Entry& entry_of_row(RangeReader& reader, uint64_t row) REQUIRES(directory_mutex_);
  void load_locations(RangeReader& reader) REQUIRES(directory_mutex_);
  bool agrees_with_headers(RangeReader& reader, std::span<const PageLocation> pages) const;
  void begin_directory(RangeReader& reader) REQUIRES(directory_mutex_);
  bool walk_one_page(RangeReader& reader) REQUIRES(directory_mutex_);
  StoredPage next_data_header(RangeReader& reader, uint64_t offset, size_t number) const;
  /// The chunk's data pages, given the pages and values before `offset`. Throws unless the values add up.
  uint64_t count_pages_from(RangeReader& reader, uint64_t offset, uint64_t pages, uint64_t values) const;
  Page claim(RangeReader& reader, Entry& entry, RowRange wanted);
  Page claim_locked(RangeReader& reader, Entry& entry, RowRange wanted);
  std::shared_ptr<const DataPage> load(RangeReader& reader, Entry& entry);
  void set_kept(const std::shared_ptr<const DataPage>& page, bool kept);

  const Footer& footer_;
  const size_t row_group_, leaf_;
  const Chunk chunk_;
  const PageFormat format_;
  const PageAccess access_;
  const uint64_t rows_;
  const ByteRange bytes_;
  StatisticsAudit audit_;

  Mutex dictionary_mutex_;
  std::shared_ptr<const Dictionary> dictionary_ GUARDED_BY(dictionary_mutex_);
  /// What was read for a front of the dictionary, since more of it may be wanted later.
  std::optional<StoredPage> dictionary_page_ GUARDED_BY(dictionary_mutex_);

  Mutex directory_mutex_;
  bool tried_locations_ GUARDED_BY(directory_mutex_) = false;
  std::vector<PageLocation> locations_;  ///< Set under that mutex before any page is loaded, and never changed.
  std::deque<Entry> entries_ GUARDED_BY(directory_mutex_);
  uint64_t values_walked_ GUARDED_BY(directory_mutex_) = 0;

  Mutex kept_mutex_;
  std::vector<std::shared_ptr<const DataPage>> kept_
      GUARDED_BY(kept_mutex_);  ///< Pages with rows that no reader has claimed, oldest first.
  std::atomic<uint64_t> pages_loaded_{0};
};

/// The chunks of some leaves in one row group. Safe from any thread.
class RowGroupPages {
 public:
  /// `leaves` ascend, and must outlive this.
  RowGroupPages(std::shared_ptr<const Footer> footer, size_t row_group, std::span<const uint32_t> leaves,
                PageAccess access);

  /// Some leaves of the same row group, for one reader, whose pages go when the result does.
  RowGroupPages apart(std::span<const uint32_t> leaves) const {
    return {footer_, row_group_, leaves, {access_.budget, 1, access_.offset_index}};
  }
  /// Adds to pages_loaded() those of pages that were apart().
  void count_loads_of(const RowGroupPages& other) const { loaded_apart_ += other.pages_loaded(); }

  const Footer& footer() const { return *footer_; }
  const RowGroup& row_group() const { return footer_->row_groups[row_group_]; }
  /// The leaf must be among those that the constructor was given. Throws, naming the column, if the chunk cannot be
  /// read at all.
  ChunkPages& chunk(uint32_t leaf) const;

  /// Leaves out the leaves for which chunk() throws, since a scan may never come to them.
  std::vector<ChunkPages*> readable_chunks(std::span<const uint32_t> leaves) const;

  /// Has what is decoded of the leaves held against their chunks' statistics. Before any page is read.
  void rely_on_statistics(std::span<const uint32_t> leaves) const;

  /// Tells a reader of a remote file that the pages of these rows, and their dictionaries, will be needed.
  void expect(RangeReader& reader, std::span<const uint32_t> leaves, std::span<const RowRange> rows) const;
  /// Has a reader of a remote file fetch, in parallel, the expected pages of these rows.
  void fetch(RangeReader& reader, std::span<const uint32_t> leaves, RowRange rows) const;

  /// Has the reader fetch the leaves' small chunks, neighbours together, in place of a request for each page.
  void prefetch(RangeReader& reader, std::span<const uint32_t> leaves) const;

  /// Has the reader fetch the leaves' offset indexes, which lie together, in place of a request for each.
  void prefetch_offset_indexes(RangeReader& reader, std::span<const uint32_t> leaves) const;

  /// See ChunkPages::preload().
  bool preload(RangeReader& reader, std::span<const uint32_t> leaves, uint64_t row, HeldPages& held) const;

  uint64_t count_data_pages(RangeReader& reader) const;
  uint64_t pages_loaded() const;

 private:
  std::shared_ptr<const Footer> footer_;
  size_t row_group_;
  std::span<const uint32_t> leaves_;
  PageAccess access_;
  mutable std::atomic<uint64_t> loaded_apart_ = 0;
  mutable Mutex mutex_;
  mutable std::vector<std::unique_ptr<ChunkPages>> chunks_
      GUARDED_BY(mutex_);  ///< Made on demand: most row groups that open are skipped.
};

/// For a reader that goes through all the pages of a chunk, so that a remote file is not asked for each.
void expect_whole_chunk(RangeReader& reader, size_t row_group, size_t leaf);

}  // namespace parquetfs::parquet
