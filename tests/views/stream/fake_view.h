#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "views/stream/content.h"

namespace parquetfs::views {

inline constexpr size_t kKilo = 1024;
inline constexpr size_t kMega = kKilo * kKilo;

/// A view whose bytes are a function of their offset, and which counts the work that is asked of it.
/// Declare it before the Runtime, whose threads may use it until they end.
struct FakeView {
  explicit FakeView(std::vector<uint64_t> segment_lengths);

  ProducerFactory factory();
  /// The model: what a read must return.
  std::string slice(uint64_t offset, size_t size) const;
  uint64_t size() const { return starts.back(); }

  std::vector<uint64_t> lengths;
  std::vector<uint64_t> starts;
  std::function<void(const std::stop_token&)> on_plan;
  std::function<void(size_t segment)> on_write;

  std::atomic<int> producers_made{0}, producers_alive{0};
  std::atomic<size_t> segments_opened{0}, segments_measured{0};
  std::atomic<uint64_t> bytes_written{0};
};

std::string read_text(ContentReader& reader, uint64_t offset, size_t size, const std::stop_token& stop = {});
std::optional<Fault> fault_of(const std::function<void()>& action);
/// Waits for read-ahead to come to rest. The pool must have a width of 1.
void settle(Runtime& runtime);

}  // namespace parquetfs::views
