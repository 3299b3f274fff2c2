#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "views/meta/table/column_ranges.h"

namespace parquetfs::views {

/// What `layout.txt` and `layout.svg` both draw. Its text is valid UTF-8 with no control characters.
struct LayoutChart {
  /// No text of a panel has more characters.
  static constexpr size_t kPanelWidth = 32;
  static constexpr std::string_view kOverlapLegend =
      "Overlap is the share of the row groups that a lookup of one value reads, on average.";

  struct Bar {
    enum class Look : uint8_t { kNulls, kRange, kUnknown };

    Look look = Look::kNulls;
    double from = 0, to = 1;
  };

  struct Panel {
    std::string name, verdict;
    std::string min, max;  ///< The ends of the axis.
    std::optional<double> overlap;
    std::vector<Bar> bars;  ///< One for each of `drawn_groups`.
  };

  std::string title;
  std::vector<size_t> drawn_groups;  ///< Counted through the selected files.
  std::vector<Panel> panels;
  std::vector<std::string> notes;  ///< What was left out, and why a panel has no ranges.
};

/// Of a bounded size, however large the table.
LayoutChart plan_layout(const IoContext& io, const SelectedGroups& groups);

std::string layout_text(const IoContext& io, const SelectedGroups& groups, const Selection& selection);
std::string layout_svg(const IoContext& io, const SelectedGroups& groups, const Selection& selection);

}  // namespace parquetfs::views
