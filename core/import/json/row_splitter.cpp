#include "core/import/json/row_splitter.h"

#include <algorithm>

#include "core/base/error.h"

namespace parquetfs::import {
namespace {

constexpr size_t kJsonBlockBytes = size_t{256} << 10;
constexpr size_t kMaxJsonRowMebibytes = 256;
constexpr std::string_view kJsonSpaces = " \t\r\n";

std::string_view less_last_spaces(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kJsonSpaces) + 1);
}

/// The size of the object that the text starts with, unless the text ends first. A broken object ends where it shows
/// itself to be broken, so that it does not swallow the rest of the file; the parser then says what is wrong.
std::optional<size_t> object_size(std::string_view text) {
  size_t depth = 1;
  for (size_t i = 1; i < text.size(); ++i) {
    switch (text[i]) {
      case '"':
        for (++i; i < text.size() && text[i] != '"'; i += text[i] == '\\' ? 2 : 1) {
          if (text[i] == '\n') return i;
        }
        break;
      case '{':
        if (const char before = less_last_spaces(text.substr(0, i)).back();
            before != ':' && before != ',' && before != '[') {
          return i;
        }
        [[fallthrough]];
      case '[': ++depth; break;
      case '}':
      case ']':
        if (--depth == 0) return i + 1;
        break;
      default: break;
    }
  }
  return std::nullopt;
}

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
  const auto text = std::make_shared<std::string>(std::exchange(rest_, {}));
  JsonBlock block{input_.name(), text};
  do {
    read_more(*text);
    const size_t taken = split(*text, block.rows);
    if (block.rows.empty()) {
      text->erase(0, taken);
    } else {
      rest_ = text->substr(taken);
    }
  } while (block.rows.empty() && !input_ended_);
  if (block.rows.empty() && state_ != State::kOutside) refuse("the text ends inside its array");
  return block;
}

void RowSplitter::read_more(std::string& text) {
  const size_t held = text.size();
  if (held >= kMaxJsonRowMebibytes << 20) {
    refuse(fmt::format("a row is longer than the limit of {} MiB", kMaxJsonRowMebibytes));
  }
  const size_t wanted = std::max(kJsonBlockBytes, held);
  text.resize(held + wanted);
  text.resize(held + input_.read(std::span(text).subspan(held)));
  input_ended_ = text.size() < held + wanted;
}

size_t RowSplitter::split(std::string_view text, std::vector<JsonRow>& rows) {
  constexpr std::string_view kMarkOfJoinedFile = "\xEF\xBB\xBF";
  std::string_view rest = text;
  while (!rest.empty()) {
    size_t size = 1;
    if (rest.front() == '\n') {
      ++line_;
    } else if (line_ <= skip_lines_ || kJsonSpaces.find(rest.front()) != std::string_view::npos) {
      // Nothing to keep.
    } else if (rest.front() == '{' && state_ != State::kAfterRow) {
      const std::optional<size_t> found = object_size(rest);
      if (!found && !input_ended_) break;
      size = found.value_or(rest.size());
      rows.push_back({less_last_spaces(rest.substr(0, size)), line_});
      line_ += static_cast<uint64_t>(std::ranges::count(rest.substr(0, size), '\n'));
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
  const std::string_view wanted =
      state_ == State::kAfterRow ? "a comma or ']' must follow a row in an array" : "a row must be a JSON object";
  refuse(fmt::format("{}, but there is '{}'", wanted, start_of_line(text)));
}

void RowSplitter::refuse(std::string cause) const {
  throw Error(Fault::kCorrupt, std::move(cause)).at(fmt::format("line {}", line_)).in_file(input_.name());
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

std::unique_ptr<BlockPipeline> BlockFeed::start(ThreadPool& pool, size_t most_rows, Work work) {
  return std::make_unique<BlockPipeline>(pool, 2 * pool.width(),
                                         [this, most_rows, work = std::move(work)]() -> BlockJob {
                                           std::optional<JsonBlock> block = next(most_rows);
                                           return block ? BlockJob(std::bind_front(work, *std::move(block))) : nullptr;
                                         });
}

}  // namespace parquetfs::import
