#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/parallel.h"
#include "core/import/input/text_input.h"
#include "core/import/text_source.h"

namespace parquetfs::import {

struct JsonRow {
  std::string_view text;  ///< Not yet known to be valid.
  uint64_t line;          ///< On which it starts.
};

/// Rows that follow each other in one file. A file's last block may have none.
struct JsonBlock {
  std::string file;
  std::shared_ptr<const std::string> text;
  std::vector<JsonRow> rows;
  size_t file_number = 0;  ///< Among the files, from 0.
};

/// Finds where objects start and end, by their brackets alone, so that they can be parsed in parallel. They may be one
/// to a line, spread over lines, or the elements of an array.
class RowSplitter {
 public:
  RowSplitter(std::unique_ptr<TextInput> input, size_t skip_lines);

  const TextInput& input() const { return *input_; }
  bool done() const { return input_ended_ && rest_.empty() && state_ == State::kOutside; }
  /// Throws, with the line, at anything between the rows that does not belong there.
  JsonBlock next();

 private:
  enum class State : uint8_t { kOutside, kAfterBracket, kAfterRow, kAfterComma };

  void read_more(std::string& text);
  /// Returns how many bytes it took.
  size_t split(std::string_view text, std::vector<JsonRow>& rows);
  bool pass_punctuation(char mark);
  [[noreturn]] void refuse_between_rows(std::string_view text) const;
  [[noreturn]] void refuse(std::string cause) const;

  std::unique_ptr<TextInput> input_;
  size_t skip_lines_;
  bool input_ended_ = false;
  std::string rest_;  ///< Read, but not yet split.
  State state_ = State::kOutside;
  uint64_t line_ = 1;
};

/// The blocks of some JSON files, one file after another.
class BlockFeed {
 public:
  using Work = std::function<Delivery(const JsonBlock&)>;

  /// `first` is the open `sources[0]`. The sources and the options outlive the feed.
  BlockFeed(std::unique_ptr<TextInput> first, std::span<const std::string> sources, const TextOptions& options);

  /// Works on about the first `bytes` of text, which run() then gives again.
  void preview(ThreadPool& pool, size_t bytes, const Work& work);
  /// Works on the blocks, cut to `most_rows`, as run_ordered() does. A block does not outlive the call of `work`.
  void run(ThreadPool& pool, size_t most_rows, const Work& work);
  /// Opens the first source again.
  void rewind();

  /// Safe from any thread.
  std::optional<double> progress() const;

 private:
  void start(size_t source, std::unique_ptr<TextInput> input);
  bool read_ahead();
  std::optional<JsonBlock> next(size_t most_rows);

  std::span<const std::string> sources_;
  const TextOptions& options_;
  size_t source_ = 0;
  std::optional<RowSplitter> splitter_;
  std::deque<JsonBlock> ahead_;
  size_t rows_given_ = 0;  ///< Of the first block ahead.
  std::atomic<double> progress_ = -1;
};

}  // namespace parquetfs::import
