#include "views/output/text/record_printer.h"

#include "views/output/text/escape.h"

namespace parquetfs::views::format {
namespace {

void print_snippets(std::span<const Snippet> snippets, std::span<char*> lines) {
  for (const Snippet snippet : snippets) {
    for (char*& line : lines) line = snippet.print(line);
  }
}

template <size_t kBlock>
void copy_lines(const char* line, size_t stride, std::span<char* const> ends, char* out) {
  for (const char* end : ends) {
    out = copy_padded<kBlock>(out, line, static_cast<size_t>(end - line));
    line += stride;
  }
}

}  // namespace

void RecordPrinter::add_text(std::string_view text) {
  std::vector<Snippet>& snippets = members_.empty() ? opening_ : members_.back().following;
  snippet_bytes_ += text.size();
  while (!text.empty()) text.remove_prefix(snippets.emplace_back(text).size);
}

void RecordPrinter::add_column(Style style, std::string_view following) {
  style.ending = Snippet(following);
  members_.push_back({ColumnPrinter(style)});
  add_text(following.substr(style.ending.size));
}

void RecordPrinter::add_json_object(std::span<const std::string> names, std::string_view following) {
  const auto text_before = [&](size_t i) {
    const std::string opening = i == 0 ? "{" : "";
    if (i == names.size()) return opening + "}" + std::string(following);
    return (i == 0 ? opening : ",") + escaped(Escaping::kJson, names[i]) + ":";
  };
  reserve(names.size());
  add_text(text_before(0));
  for (size_t i = 0; i < names.size(); ++i) add_column({Dialect::kJson}, text_before(i + 1));
}

void RecordPrinter::bind(std::span<const Column> columns, double density) {
  breadth_ = 0;
  for (size_t i = 0; i < members_.size(); ++i) {
    members_[i].printer.bind(columns[i], density);
    breadth_ += members_[i].printer->breadth();
  }
}

size_t RecordPrinter::widest(Slots slots) {
  size_t width = snippet_bytes_;
  for (const Member& member : members_) width += member.printer->widest(slots);
  return width;
}

uint64_t RecordPrinter::measure(Slots slots) {
  uint64_t total = slots.count * snippet_bytes_;
  for (const Member& member : members_) total += member.printer->measure(slots);
  return total;
}

void RecordPrinter::print_apart(Slots slots, char** lines) {
  print_snippets(opening_, {lines, slots.count});
  for (const Member& member : members_) {
    member.printer->print_apart(slots, lines);
    print_snippets(member.following, {lines, slots.count});
  }
}

void RecordPrinter::append(Slots slots, size_t width, Buffer& out, size_t* ends) {
  if (members_.size() == 1 && snippet_bytes_ == 0) return members_.front().printer->append(slots, width, out, ends);
  append_lines(slots.count, width, out, ends, [&](char** lines) { print_apart(slots, lines); });
}

size_t RecordPrinter::start_lines(size_t count, size_t width, char** lines) {
  // An odd number of cache lines apart, lines spread over all the sets of the cache.
  constexpr size_t kCacheLine = 64;
  const size_t stride = ((width + kJunk + kCacheLine - 1) / kCacheLine | 1) * kCacheLine;
  scratch_.reserve(count * stride);
  for (size_t i = 0; i < count; ++i) lines[i] = scratch_.data() + i * stride;
  return stride;
}

void RecordPrinter::join_lines(std::span<char* const> lines, size_t stride, Buffer& out, size_t* ends) {
  const char* first = scratch_.data();
  size_t size = out.size();
  size_t all_bits = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto length = static_cast<size_t>(lines[i] - (first + i * stride));
    all_bits |= length;
    ends[i] = size += length;
  }
  const auto copy = all_bits < 16 ? copy_lines<16> : all_bits < 32 ? copy_lines<32> : copy_lines<64>;
  copy(first, stride, lines, out.extend(size - out.size()));
}

}  // namespace parquetfs::views::format
