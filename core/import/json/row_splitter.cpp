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

/// The size of the object that the text starts with, unless the text ends first: the next call, with more of it, goes
/// on from there. A broken object ends where it shows itself to be broken, so that it does not swallow the rest of the
/// file; the parser then says what is wrong.
std::optional<size_t> RowSplitter::object_size(std::string_view text) {
  auto [i, depth, is_in_string] = std::exchange(scan_, {});
  for (; i < text.size(); ++i) {
    if (is_in_string) {
      for (; i < text.size() && text[i] != '"'; i += text[i] == '\\' ? 2 : 1) {
        if (text[i] == '\n') return i;
      }
      if (i >= text.size()) break;
      is_in_string = false;
      continue;
    }
    switch (text[i]) {
      case '"': is_in_string = true; break;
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
  if (!input_ended_) scan_ = {i, depth, is_in_string};
  return std::nullopt;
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
