#include "views/path/names.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include "core/base/error.h"

namespace parquetfs::views {

size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t changed = diagonal + (lower(letter) == lower(b[j]) ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({changed, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

std::vector<std::string_view> split_path(std::string_view path) {
  std::vector<std::string_view> names = split(path, "/");
  std::erase_if(names, [](std::string_view name) { return name.empty() || name == "."; });
  if (std::ranges::count(names, "..") > 0) not_found("a path cannot hold '..'");
  return names;
}

std::string escape(std::string_view text) {
  return percent_encoded(text, [](char c, bool is_first) {
    constexpr std::string_view kReserved = "%/,=~<>!\x7f";
    return static_cast<uint8_t>(c) < ' ' || kReserved.find(c) != std::string_view::npos ||
           (is_first && (c == '@' || c == '.'));
  });
}

std::string listed_briefly(std::span<const std::string> names) {
  constexpr size_t kMostListed = 12;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kMostListed); ++i) list.append(i == 0 ? "" : ", ").append(names[i]);
  return names.size() > kMostListed ? fmt::format("{} and {} more", list, names.size() - kMostListed) : list;
}

std::string suggestion(std::string_view name, std::span<const std::string_view> known) {
  if (name.size() > kMaxNameSize) return {};
  size_t too_far = std::min(name.size(), 3 + name.size() / 8);
  std::string best;
  for (const std::string_view candidate : known) {
    if (std::max(candidate.size(), name.size()) - std::min(candidate.size(), name.size()) >= too_far) continue;
    if (const size_t distance = edit_distance(name, candidate); distance < too_far) {
      too_far = distance;
      best = fmt::format("; did you mean '{}'?", candidate);
    }
  }
  return best;
}

}  // namespace parquetfs::views
