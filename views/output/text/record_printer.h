#pragma once

#include <span>
#include <string>
#include <vector>

#include "views/output/text/printer.h"

namespace parquetfs::views::format {

/// Prints the same slot of several columns, with fixed text around them: a row, a struct or a map's entry.
class RecordPrinter final : public Printer {
 public:
  void reserve(size_t columns) { members_.reserve(columns); }
  /// Adds text after all that was added so far.
  void add_text(std::string_view text);
  /// Adds the next column, with all the text that follows it. The style's ending is not used.
  void add_column(Style style, std::string_view following);
  /// Adds a column for each name, as the members of a JSON object.
  void add_json_object(std::span<const std::string> names, std::string_view following);

  /// `columns` are as many as were added.
  void bind(std::span<const Column> columns, double density);

  size_t breadth() const override { return breadth_; }
  size_t widest(Slots slots) override;
  uint64_t measure(Slots slots) override;
  void print_apart(Slots slots, char** lines) override;
  void append(Slots slots, size_t width, Buffer& out, size_t* ends) override;

  /// Appends the lines that `fill(lines)` prints, none longer than `width`.
  template <typename Fill>
  void append_lines(size_t count, size_t width, Buffer& out, size_t* ends, Fill fill) {
    char* lines[kMostSlots];
    const size_t stride = start_lines(count, width, lines);
    fill(lines);
    join_lines({lines, count}, stride, out, ends);
  }

 private:
  struct Member {
    ColumnPrinter printer;
    std::vector<Snippet> following;  ///< What did not fit in the printer's ending.
  };

  size_t start_lines(size_t count, size_t width, char** lines);
  void join_lines(std::span<char* const> lines, size_t stride, Buffer& out, size_t* ends);

  std::vector<Snippet> opening_;
  std::vector<Member> members_;
  size_t snippet_bytes_ = 0;
  size_t breadth_ = 0;
  Buffer scratch_;
};

}  // namespace parquetfs::views::format
