#include "core/import/json/row_splitter.h"

#include <algorithm>
#include <bit>

#include "core/base/error.h"
#include "core/base/vector_target.h"

namespace parquetfs::import {
namespace {

constexpr size_t kJsonBlockBytes = size_t{256} << 10;
constexpr size_t kMaxJsonRowMebibytes = 256;

bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

std::string_view less_last_spaces(std::string_view text) {
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

bool may_open_value(std::string_view before) {
  const char last = less_last_spaces(before).back();
  return last == ':' || last == ',' || last == '[';
}

constexpr size_t kMarkedBytes = 64;
static_assert(kMarkedBytes <= kPadding);

/// A bit for each of kMarkedBytes bytes.
struct Marks {
  uint64_t quotes = 0, backslashes = 0, brackets = 0, line_ends = 0;
};

Marks marks_by_bytes(const char* text) {
  Marks marks;
  for (size_t at = 0; at < kMarkedBytes; ++at) {
    const uint64_t bit = uint64_t{1} << at;
    switch (text[at]) {
      case '"': marks.quotes |= bit; break;
      case '\\': marks.backslashes |= bit; break;
      case '\n': marks.line_ends |= bit; break;
      case '[':
      case ']':
      case '{':
      case '}': marks.brackets |= bit; break;
      default: break;
    }
  }
  return marks;
}

HWY_ATTR Marks marks_by_vectors(const char* text) {
  const hn::CappedTag<uint8_t, 32> lanes;
  Marks marks;
  for (size_t at = 0; at < kMarkedBytes; at += hn::Lanes(lanes)) {
    const auto bytes = hn::LoadU(lanes, reinterpret_cast<const uint8_t*>(text + at));
    const auto find = [&](decltype(bytes) among, char byte) HWY_ATTR {
      uint8_t bits[8] = {};
      hn::StoreMaskBits(lanes, hn::Eq(among, hn::Set(lanes, static_cast<uint8_t>(byte))), bits);
      return uint64_t{load<uint32_t>(bits)} << at;
    };
    // Square brackets and braces differ in one bit.
    const auto braces = hn::Or(bytes, hn::Set(lanes, '[' ^ '{'));
    marks.quotes |= find(bytes, '"');
    marks.backslashes |= find(bytes, '\\');
    marks.line_ends |= find(bytes, '\n');
    marks.brackets |= find(braces, '{') | find(braces, '}');
  }
  return marks;
}

/// The bits that have an odd number of set bits at or below them.
uint64_t after_odd_count(uint64_t bits) {
  for (size_t step = 1; step < kMarkedBytes; step *= 2) bits ^= bits << step;
  return bits;
}

/// Most rows have no line end in them, and the processor may have no instruction to count bits.
uint64_t count_marks(uint64_t marks) { return marks == 0 ? 0 : static_cast<uint64_t>(std::popcount(marks)); }

/// A little of the text, safe to print.
std::string start_of_line(std::string_view text) {
  constexpr size_t kExcerptSize = 20;
  std::string excerpt(text.substr(0, std::min(kExcerptSize, text.find_first_of("\r\n"))));
  std::ranges::replace_if(
      excerpt, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return excerpt;
}

}  // namespace

JsonBlock RowSplitter::next() {
  const auto text = std::make_shared<Buffer>(std::exchange(rest_, {}));
  JsonBlock block{input_.name(), text};
  do {
    read_more(*text);
    const std::string_view rest = view_of(*text).substr(split(view_of(*text), block.rows));
    if (!block.rows.empty()) {
      rest_.append(rest);
    } else if (rest.size() < text->size()) {
      std::memmove(text->data(), rest.data(), rest.size());
      text->resize(rest.size());
    }
  } while (block.rows.empty() && !input_ended_);
  if (block.rows.empty() && state_ != State::kOutside) refuse("the text ends inside its array");
  return block;
}

void RowSplitter::read_more(Buffer& text) {
  const size_t held = text.size();
  const size_t wanted = std::min(kJsonBlockBytes, (kMaxJsonRowMebibytes << 20) - held);
  if (wanted == 0) refuse(fmt::format("a row is longer than the limit of {} MiB", kMaxJsonRowMebibytes), Fault::kLimit);
  text.resize(held + input_.read({text.extend(wanted), wanted}));
  input_ended_ = text.size() < held + wanted;
}

/// Moves the scan to the end of the object that the text starts with, unless the text ends first: the next call, with
/// more of it, goes on from there. A broken object ends where it shows itself to be broken, so that it does not swallow
/// the rest of the file; the parser then says what is wrong.
bool RowSplitter::find_object_end(std::string_view text) {
  static const auto marks_in = vectors_supported() ? marks_by_vectors : marks_by_bytes;
  while (scan_.size < text.size()) {
    const size_t start = scan_.size, size = std::min(kMarkedBytes, text.size() - start);
    const uint64_t in_text = ~uint64_t{0} >> (kMarkedBytes - size);
    const Marks marks = marks_in(&text[start]);
    uint64_t escaped = 0;
    for (uint64_t left = marks.backslashes & in_text; left != 0; left &= (left - 1) & ~escaped) {
      escaped |= (left & -left) << 1;
    }
    const uint64_t in_string = after_odd_count(marks.quotes & ~escaped) ^ (scan_.is_in_string ? ~uint64_t{0} : 0);
    uint64_t stops = ((marks.brackets & ~in_string) | (marks.line_ends & in_string)) & ~escaped & in_text;
    for (; stops != 0; stops &= stops - 1) {
      const size_t at = start + static_cast<size_t>(std::countr_zero(stops));
      const bool closes = text[at] == '}' || text[at] == ']';
      scan_.depth += closes ? -1 : 1;
      if (scan_.depth == 0 || text[at] == '\n' || (text[at] == '{' && !may_open_value(text.substr(0, at)))) {
        scan_.size = at + (closes ? 1 : 0);
        scan_.line_ends += count_marks(marks.line_ends & ((stops & -stops) - 1));
        return true;
      }
    }
    const uint64_t last = uint64_t{1} << (size - 1);
    scan_.size += size + ((marks.backslashes & ~escaped & last) != 0 ? 1 : 0);
    scan_.is_in_string = (in_string & last) != 0;
    scan_.line_ends += count_marks(marks.line_ends & in_text);
  }
  return false;
}

size_t RowSplitter::split(std::string_view text, std::vector<JsonRow>& rows) {
  constexpr std::string_view kMarkOfJoinedFile = "\xEF\xBB\xBF";
  std::string_view rest = text;
  while (!rest.empty()) {
    size_t size = 1;
    if (rest.front() == '\n') {
      ++line_;
    } else if (line_ <= skip_lines_ || is_space(rest.front())) {
      // Nothing to keep.
    } else if (rest.front() == '{' && state_ != State::kAfterRow) {
      if (!find_object_end(rest) && !input_ended_) break;
      size = std::min(scan_.size, rest.size());
      rows.push_back({less_last_spaces(rest.substr(0, size)), line_});
      line_ += std::exchange(scan_, {}).line_ends;
      if (state_ != State::kOutside) state_ = State::kAfterRow;
    } else if (rest.starts_with(kMarkOfJoinedFile)) {
      size = kMarkOfJoinedFile.size();
    } else if (kMarkOfJoinedFile.starts_with(rest) && !input_ended_) {
      break;
    } else if (!pass_punctuation(rest.front())) {
      // The rows before it come first, since a flaw in one of them may be the cause.
      if (!rows.empty()) break;
      refuse_between_rows(rest);
    }
    rest.remove_prefix(size);
  }
  return text.size() - rest.size();
}

bool RowSplitter::pass_punctuation(char mark) {
  if (mark == '[' && state_ == State::kOutside) {
    state_ = State::kAfterBracket;
  } else if (mark == ',' && state_ == State::kAfterRow) {
    state_ = State::kAfterComma;
  } else if (mark == ']' && (state_ == State::kAfterBracket || state_ == State::kAfterRow)) {
    state_ = State::kOutside;
  } else {
    return false;
  }
  return true;
}

void RowSplitter::refuse_between_rows(std::string_view text) const {
  if (state_ == State::kAfterComma && text.starts_with(']')) refuse("JSON allows no comma before ']'");
  const std::string_view wanted =
      state_ == State::kAfterRow ? "a comma or ']' must follow a row in an array" : "a row must be a JSON object";
  refuse(fmt::format("{}, but there is '{}'", wanted, start_of_line(text)));
}

void RowSplitter::refuse(std::string cause, Fault fault) const {
  throw Error(fault, std::move(cause)).at(fmt::format("line {}", line_)).in_file(input_.name());
}

void BlockFeed::rewind() {
  ahead_.clear();
  rows_given_ = 0;
  files_.open(0);
  start_file();
}

bool BlockFeed::read_ahead() {
  if (splitter_->done()) {
    if (files_.is_last()) return false;
    files_.open(files_.number() + 1);
    start_file();
  }
  ahead_.emplace_back(splitter_->next()).file_number = files_.number();
  files_.report_progress();
  return true;
}

std::optional<JsonBlock> BlockFeed::next(size_t most_rows) {
  if (ahead_.empty() && !read_ahead()) return std::nullopt;
  const JsonBlock& whole = ahead_.front();
  const auto rows = std::span(whole.rows).subspan(rows_given_, std::min(most_rows, whole.rows.size() - rows_given_));
  JsonBlock part{whole.file, whole.text, {rows.begin(), rows.end()}, whole.file_number};
  rows_given_ += rows.size();
  if (rows_given_ == whole.rows.size()) {
    ahead_.pop_front();
    rows_given_ = 0;
  }
  return part;
}

void BlockFeed::preview(ThreadPool& pool, size_t bytes, const Work& work) {
  std::exception_ptr failure;
  try {
    for (size_t held = 0; held < bytes && read_ahead();) held += ahead_.back().text->size();
  } catch (const Error&) {
    failure = std::current_exception();  // A flaw in an earlier row may be its cause.
  }
  run_ordered(pool, ahead_.size(), 2 * pool.width(), [&](size_t index) { return work(ahead_[index]); });
  if (failure) std::rethrow_exception(failure);
}

std::unique_ptr<BlockPipeline> BlockFeed::start(ThreadPool& pool, size_t most_rows, size_t most_bytes, Work work) {
  NextBlock next_job = [this, most_rows, work = std::move(work)]() -> BlockJob {
    std::optional<JsonBlock> block = next(most_rows);
    if (!block) return {};
    size_t bytes = 0;
    for (const JsonRow& row : block->rows) bytes += row.text.size();
    return {std::bind_front(work, *std::move(block)), bytes};
  };
  return std::make_unique<BlockPipeline>(pool, 2 * pool.width(), most_bytes, std::move(next_job));
}

}  // namespace parquetfs::import
