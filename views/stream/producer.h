#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "core/base/memory.h"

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
  /// The writer must not outlive the producer.
  virtual std::unique_ptr<SegmentWriter> open(size_t segment) const = 0;
  /// The length of a segment. By default it writes the segment and drops the bytes.
  virtual uint64_t measure(size_t segment, const std::stop_token& stop) const;
};

/// Does whatever must come before a file's first byte, such as planning a scan. May be called again after the producer
/// was dropped to save memory, and must then lead to the same bytes.
using ProducerFactory = std::function<std::shared_ptr<const Producer>(const std::stop_token&)>;

/// A producer of one segment that holds `text`.
std::shared_ptr<const Producer> text_producer(std::string text);

/// How to make one file of the tree.
struct FileSpec {
  ProducerFactory factory;
  bool cheap = false;  ///< See Entry::cheap.
  bool fixed = true;   ///< Its bytes follow from its path and its table's version.
};

/// A file that is made in one piece.
inline FileSpec text_file(std::function<std::string(const std::stop_token&)> text, bool cheap) {
  return {[text = std::move(text)](const std::stop_token& stop) { return text_producer(text(stop)); }, cheap};
}

}  // namespace parquetfs::views
