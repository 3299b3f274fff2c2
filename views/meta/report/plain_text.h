#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Pieces of the reports that people read.

namespace parquetfs::views {

/// "2,000,000".
std::string count_text(uint64_t count);
/// "1 file", "2,000 files".
std::string counted(uint64_t count, std::string_view noun);
/// "512 B", "1.5 MiB".
std::string size_text(uint64_t bytes);
/// "0.16%".
std::string share_text(uint64_t part, uint64_t whole);

/// Adds an item to a list, unless the item is empty.
inline void add_item(std::string& list, std::string_view item, std::string_view separator = ", ") {
  if (!item.empty()) list.append(list.empty() ? "" : separator).append(item);
}

/// The notes on a path's slips as the top of a report, with an empty line below. Nothing if there are none.
std::string notes_text(const std::vector<std::string>& notes);

/// Users' text on one line that cannot steer a terminal, cut with "..." past `most` characters.
std::string one_line(std::string_view text, size_t most = SIZE_MAX);

/// The text as one word of a shell command. It is quoted unless all its characters are harmless or in `also_safe`.
std::string shell_word(std::string_view text, std::string_view also_safe = "");

/// A line a row, indented, with the cells of each column starting at the same place.
std::string aligned_rows(const std::vector<std::vector<std::string>>& rows);

}  // namespace parquetfs::views
