#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "core/base/memory.h"
#include "core/base/runtime.h"

namespace parquetfs::views {

/// The bytes of one segment, from its start. For one thread at a time.
class SegmentWriter {
 public:
  virtual ~SegmentWriter() = default;

  /// Appends to `out` until the segment ends or `out` has about `limit` bytes. Returns whether more may follow.
  virtual bool write(Buffer& out, size_t limit) = 0;
};

/// A file's bytes, as segments that can be made in any order, from any thread, and come out the same each time.
class Producer {
 public:
  virtual ~Producer() = default;

  virtual size_t segment_count() const = 0;
  /// The writer works on behalf of `io`, and must not outlive the producer.
  virtual std::unique_ptr<SegmentWriter> open(size_t segment, const IoContext& io) const = 0;
  /// The length of a segment. By default it writes the segment and drops the bytes.
  virtual uint64_t measure(size_t segment, const IoContext& io) const;
  /// If not, its file keeps it for good, so it must be small.
  virtual bool can_be_made_again() const { return true; }
};

/// Does whatever must come before a file's first byte, such as planning a scan. May be called again after the producer
/// was dropped to save memory, and must then lead to the same bytes.
using ProducerFactory = std::function<std::shared_ptr<const Producer>(const IoContext&)>;

/// A producer of one segment that holds `text`.
std::shared_ptr<const Producer> text_producer(std::string text);
/// The same, for a text that might come out differently another time.
std::shared_ptr<const Producer> unrepeatable_text_producer(std::string text);

/// Throws the mistakes in a file's path that its lookup let through, and tells whether sizing the file reads little or
/// no data, so that even a listing may ask.
using FileCheck = std::function<bool(const IoContext&)>;

/// How to make one file of the tree.
struct FileSpec {
  ProducerFactory factory;
  FileCheck check;    ///< If null, the path is right and the size is dear.
  bool fixed = true;  ///< Its bytes follow from its path and its table's version.
  bool may_be_empty = true;
  bool is_quick = false;  ///< Making a byte of it again costs about as much as caching that byte.
};

/// Holds the version of the table that the file shows.
using HeldSpec = std::shared_ptr<const FileSpec>;

inline bool always_cheap(const IoContext& /*io*/) { return true; }

/// A file that is made in one piece.
inline FileSpec text_file(std::function<std::string(const IoContext&)> text, FileCheck check = nullptr) {
  return {[text = std::move(text)](const IoContext& io) { return text_producer(text(io)); }, std::move(check)};
}

}  // namespace parquetfs::views
