#pragma once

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

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/import/text_source.h"

namespace parquetfs::import {

/// Objects and arrays inside each other, the row included.
inline constexpr size_t kMaxRowDepth = 64;

struct JsonRow {
  std::string_view text;  ///< Not yet known to be valid.
  uint64_t line;          ///< On which it starts.
};

/// Rows that follow each other in one file. A file's last block may have none.
struct JsonBlock {
  std::string file;
  std::shared_ptr<const Buffer> text;
  std::vector<JsonRow> rows;
  size_t file_number = 0;  ///< Among the files, from 0.
};

/// Finds where objects start and end, by their brackets alone, so that they can be parsed in parallel. They may be one
/// to a line, spread over lines, or the elements of an array.
class RowSplitter {
 public:
  RowSplitter(TextInput& input, size_t skip_lines) : input_(input), skip_lines_(skip_lines) {}

  bool done() const { return input_ended_ && rest_.empty() && state_ == State::kOutside; }
  /// Throws, with the line, at anything between the rows that does not belong there.
  JsonBlock next();

 private:
  enum class State : uint8_t { kOutside, kAfterBracket, kAfterRow, kAfterComma };

  /// How far the search for the end of an object has come.
  struct ObjectScan {
    size_t size = 1, depth = 1;
    uint64_t line_ends = 0;
    bool is_in_string = false;
  };

  void read_more(Buffer& text);
  bool find_object_end(std::string_view text);
  /// Returns how many bytes it took.
  size_t split(std::string_view text, std::vector<JsonRow>& rows);
  bool pass_punctuation(char mark);
  [[noreturn]] void refuse_between_rows(std::string_view text) const;
  [[noreturn]] void refuse(std::string cause, Fault fault = Fault::kCorrupt) const;

  TextInput& input_;
  size_t skip_lines_;
  bool input_ended_ = false;
  Buffer rest_;  ///< Read, but not yet split.
  ObjectScan scan_;
  State state_ = State::kOutside;
  uint64_t line_ = 1;
};

/// The blocks of some JSON files, one file after another.
class BlockFeed {
 public:
  using Work = std::function<Delivery(const JsonBlock&)>;

  explicit BlockFeed(TextFiles& files) : files_(files) { start_file(); }

  /// Works on about the first `bytes` of text, which the first pass then gives again.
  void preview(ThreadPool& pool, size_t bytes, const Work& work);
  /// A pass over all the blocks, cut to `most_rows`. A block does not outlive the call of `work`.
  std::unique_ptr<BlockPipeline> start(ThreadPool& pool, size_t most_rows, size_t most_bytes, Work work);
  void rewind();

 private:
  void start_file() { splitter_.emplace(files_.input(), files_.options.skip_lines.value_or(0)); }
  bool read_ahead();
  std::optional<JsonBlock> next(size_t most_rows);

  TextFiles& files_;
  std::optional<RowSplitter> splitter_;
  std::deque<JsonBlock> ahead_;
  size_t rows_given_ = 0;  ///< Of the first block ahead.
};

}  // namespace parquetfs::import
