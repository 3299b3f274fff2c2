#include "core/import/csv/cells.h"

#include "core/base/bytes.h"
#include "core/base/text.h"
#include "core/import/csv/records.h"
#include "core/import/types/reading.h"

namespace parquetfs::import {
namespace {

constexpr size_t kBlockSize = 1 << 20;
constexpr size_t kLongestRow = 128 << 20;
/// The text that decides how quotes are read, from the block where that first matters.
constexpr size_t kQuotingSample = 8 << 20;
constexpr std::string_view kQuotesAdvice =
    R"(--quotes backslash reads \" as a quote, and --quotes none any quote as text)";

}  // namespace

BlockCutter::BlockCutter(TextInput& input, const CsvLayout& layout, std::optional<Quoting> given, const TakeNote& note)
    : input_(input),
      note_(note),
      dialect_(layout.dialect),
      knows_quoting_(given.has_value()),
      quotes_may_be_text_(layout.quotes_may_be_text),
      width_(layout.headings.size()),
      line_(layout.first_line) {
  dialect_.quoting = given.value_or(Quoting::kDoubled);
}

void BlockCutter::settle_quoting(std::string_view text) {
  if (knows_quoting_ || !depends_on_quoting({text, input_ended_}, dialect_, quotes_may_be_text_)) return;
  const std::string sample = std::string(text).append(input_.peek(kQuotingSample));
  const QuotingChoice choice =
      choose_quoting({sample, sample.size() < text.size() + kQuotingSample}, dialect_, quotes_may_be_text_, width_);
  if (!choice.note.empty()) note_(fmt::format("{}: {}", input_.name(), choice.note));
  dialect_.quoting = choice.quoting;
  knows_quoting_ = true;
}

std::optional<TextBlock> BlockCutter::next() {
  TextBlock block{std::exchange(rest_, {}), line_};
  Buffer& text = block.text;
  QuoteScan scan;
  while (true) {
    if (!input_ended_) {
      // Each step scans a long row again, but the short rows that it reads past the end take far more memory.
      const size_t had = text.size(), wanted = std::min(std::max(kBlockSize, had / 8), kLongestRow - had);
      text.resize(had + input_.read({text.extend(wanted), wanted}));
      input_ended_ = text.size() < had + wanted;
    }
    if (text.empty()) return std::nullopt;
    settle_quoting(view_of(text));
    scan = scan_quotes({view_of(text), input_ended_}, dialect_);
    if (scan.whole > 0) break;
    check_quotes(view_of(text), scan, line_, input_ended_);
    if (text.size() >= kLongestRow)
      throw error_at_line(line_,
                          fmt::format("the row is over {} MiB long, or a quote is not closed", kLongestRow >> 20));
  }
  rest_.append(view_of(text).substr(scan.whole));
  text.resize(scan.whole);
  line_ += count_line_ends(view_of(text));
  block.dialect = dialect_;
  return block;
}

Error error_at_line(size_t line, std::string cause) {
  return Error(Fault::kCorrupt, std::move(cause)).at(fmt::format("line {}", line));
}

void check_quotes(std::string_view text, const QuoteScan& scan, size_t first_line, bool must_close) {
  const auto line_of = [&](size_t at) { return first_line + count_line_ends(text.substr(0, at)); };
  if (scan.stray != QuoteScan::kNone) {
    throw error_at_line(line_of(scan.stray),
                        fmt::format("a quote is not closed at the end of its cell; {}", kQuotesAdvice));
  }
  if (must_close && scan.unclosed != QuoteScan::kNone)
    throw error_at_line(line_of(scan.unclosed), fmt::format("a quote is not closed; {}", kQuotesAdvice));
}

void check_utf8(std::string_view text, size_t first_line) {
  constexpr uint64_t kHighBits = 0x8080'8080'8080'8080;
  for (size_t at = 0; at < text.size();) {
    if (at + sizeof(uint64_t) <= text.size() && (load<uint64_t>(&text[at]) & kHighBits) == 0) {
      at += sizeof(uint64_t);
    } else if (const Utf8Sequence sequence = first_sequence(text.substr(at)); sequence.valid) {
      at += sequence.size;
    } else {
      throw error_at_line(first_line + count_line_ends(text.substr(0, at)),
                          fmt::format("byte 0x{:02X} is not valid UTF-8; name the text's encoding, as in --encoding "
                                      "windows-1252",
                                      static_cast<uint8_t>(text[at])));
    }
  }
}

namespace {

CsvRecords checked_records(const FileBlock& from) {
  try {
    check_utf8(view_of(from.block.text), from.block.first_line);
    return {view_of(from.block.text), from.block.dialect};
  } catch (Error& error) {
    error.in_file(from.file->name);
    throw;
  }
}

}  // namespace

Cells::Cells(const FileBlock& block, const TextOptions& options)
    : file_(block.file),
      nulls_(options.nulls),
      first_line_(block.block.first_line),
      records_(checked_records(block)),
      has_backslash_between_tabs_(block.block.dialect.delimiter == '\t' &&
                                  block.block.dialect.quoting != Quoting::kBackslash &&
                                  view_of(block.block.text).find('\\') != std::string_view::npos) {
  const bool has_one_column = file_->layout.least_cells == 1;
  rows_.reserve(records_.size());
  for (size_t index = 0; index < records_.size(); ++index) {
    const Record record = records_[index];
    const bool is_empty = std::ranges::all_of(record, [](std::string_view cell) { return cell.data() == nullptr; });
    if (!has_one_column) {
      if (record.size() <= 1 && count_filled(record) == 0) continue;
      if (is_empty && !options.keep_empty_rows) {
        ++dropped_rows_;
        continue;
      }
    }
    if (!is_empty) check_width(index);
    rows_.push_back(index);
  }
}

bool Cells::is_null_word(std::string_view cell) const {
  return std::ranges::find(nulls_, without_spaces_around(cell)) != nulls_.end();
}

void Cells::check_width(size_t index) const {
  const Record record = records_[index];
  const CsvLayout& layout = file_->layout;
  const auto refuse = [&](std::string cause) {
    throw error_at_line(first_line_ + records_.lines_before(index), std::move(cause)).in_file(file_->name);
  };
  if (record.size() < layout.least_cells || record.size() > layout.headings.size()) {
    const bool has_quote = std::ranges::any_of(record, [](auto cell) { return cell.find('"') < cell.size(); });
    refuse(
        fmt::format("the row has {}{} cell{} and not {}, with {} as the delimiter; --delimiter names another, and {}",
                    record.size() > kMostColumns ? "over " : "", std::min(record.size(), kMostColumns),
                    record.size() == 1 ? "" : "s", layout.headings.size(), delimiter_name(layout.dialect.delimiter),
                    has_quote ? "--quotes says how quotes are read" : "--skip-lines passes over a title"));
  }
  for (const size_t place : file_->spare) {
    if (place < record.size() && !is_blank(record[place]))
      refuse(fmt::format("cell {} is in a column that has no name and is not in the first file", place + 1));
  }
}

}  // namespace parquetfs::import
