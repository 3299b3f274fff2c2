#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"

namespace parquetfs::views {

struct Completion {
  std::string word;
  bool is_finished = false;  ///< Nothing can follow in the same word.
};

/// Ways to carry on with the last name of a path, each as the whole path. The caller drops those that do not start with
/// what was typed. Reads listings and footers, never rows. Throws Error as a Tree does.
std::vector<Completion> complete_path(const IoContext& io, const std::vector<std::string>& sources,
                                      std::string_view typed);

/// The same for the value that a filter has reached, as in `country=I`, from known_values(). Empty unless the last name
/// is such a filter on a column of the table.
std::optional<std::vector<Completion>> complete_value(const IoContext& io, const std::vector<std::string>& sources,
                                                      std::string_view typed);

}  // namespace parquetfs::views
