#include "views/meta/report/plain_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.h"

namespace parquetfs::views {
namespace {

bool starts_character(char byte) { return !continues_character(byte); }

bool is_control(char byte) { return static_cast<uint8_t>(byte) < ' ' || byte == 0x7F; }

size_t character_count(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, starts_character));
}

}  // namespace

std::string count_text(uint64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", count_text(count / 1000), count % 1000);
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : "s");
}

std::string size_text(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024; amount /= 1024) ++unit;
  return fmt::format("{:.{}f} {}", amount, unit == 0 ? 0 : 1, kUnits[unit]);
}

std::string share_text(uint64_t part, uint64_t whole) {
  const double percent = whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
  return percent > 0 && percent < 0.01 ? "<0.01%" : fmt::format("{:.{}f}%", percent, percent < 10 ? 2 : 0);
}

std::string notes_text(const std::vector<std::string>& notes) {
  std::string text;
  for (const std::string& note : notes) text += "Note: " + one_line(note) + "\n";
  return text.empty() ? text : text + "\n";
}

std::string one_line(std::string_view text, size_t most) {
  std::string line;
  size_t characters = 0;
  for (const char byte : text) {
    if (starts_character(byte) && characters++ == most) return line + "...";
    line += is_control(byte) ? fmt::format("\\x{:02X}", static_cast<uint8_t>(byte)) : std::string(1, byte);
  }
  return line;
}

std::string shell_word(std::string_view text, std::string_view also_safe) {
  constexpr std::string_view kSafe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:=%@";
  const std::string safe = std::string(kSafe).append(also_safe);
  if (!text.empty() && text.find_first_not_of(safe) == std::string_view::npos) return std::string(text);
  std::string word = "'";
  for (const char byte : text) {
    if (is_control(byte)) {
      word += fmt::format("'$'\\x{:02X}''", static_cast<int>(byte));
    } else {
      word += byte == '\'' ? "'\\''" : std::string(1, byte);
    }
  }
  return word + "'";
}

std::string aligned_rows(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], character_count(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    size_t padding = 0;
    for (size_t i = 0; i < row.size(); ++i) {
      padding += 2;
      if (!row[i].empty()) text.append(std::exchange(padding, 0), ' ').append(row[i]);
      padding += widths[i] - character_count(row[i]);
    }
    text += '\n';
  }
  return text;
}

}  // namespace parquetfs::views
