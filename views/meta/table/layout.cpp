#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <span>

#include "core/base/text.h"
#include "core/value/print/print.h"
#include "core/value/value.h"
#include "views/meta/report/plain_text.h"
#include "views/meta/reports.h"
#include "views/meta/table/column_ranges.h"

namespace parquetfs::views {
namespace {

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

/// Places the bounds of a column on a line from the least to the greatest. Borrows the column.
class ValueAxis {
 public:
  /// Some range of the column is known.
  explicit ValueAxis(const ColumnRanges& column);

  const Value& least() const { return *least_; }
  const Value& greatest() const { return *greatest_; }
  /// 0 to 1.
  double place(const Value& bound) const;

 private:
  void learn_alphabet(const ColumnRanges& column);
  long double measure(const Value& bound) const;

  const Type* type_;
  const Value* least_ = nullptr;
  const Value* greatest_ = nullptr;
  size_t shared_bytes_ = 0;            ///< Text is a fraction whose digits are its bytes after these.
  std::array<uint8_t, 256> digits_{};  ///< Only the bytes that occur count, so that "19" lies next to "20".
  unsigned radix_ = 0;
};

constexpr size_t kDigitsMeasured = 8;

long double big_endian_number(std::string_view bytes) {
  long double number = has_sign_bit(bytes) ? -1 : 0;
  for (const char byte : bytes) number = number * 256 + static_cast<uint8_t>(byte);
  return number;
}

ValueAxis::ValueAxis(const ColumnRanges& column) : type_(&column.column->type) {
  const GroupRange& first = *std::ranges::find_if(column.ranges, &GroupRange::is_known);
  least_ = &first.min;
  greatest_ = &first.max;
  for (const GroupRange& range : column.ranges) {
    if (!range.is_known()) continue;
    if (std::is_lt(compare(*type_, range.min, *least_))) least_ = &range.min;
    if (std::is_gt(compare(*type_, range.max, *greatest_))) greatest_ = &range.max;
  }
  if (std::holds_alternative<std::string>(*least_) && type_->kind != Kind::kDecimal) learn_alphabet(column);
}

void ValueAxis::learn_alphabet(const ColumnRanges& column) {
  const auto& least = std::get<std::string>(*least_);
  shared_bytes_ =
      static_cast<size_t>(std::ranges::mismatch(least, std::get<std::string>(*greatest_)).in1 - least.begin());
  std::array<bool, 256> occurs{};
  for (const GroupRange& range : column.ranges) {
    if (!range.is_known()) continue;
    for (const Value* bound : {&range.min, &range.max}) {
      for (const char byte : std::get<std::string>(*bound).substr(shared_bytes_, kDigitsMeasured))
        occurs[static_cast<uint8_t>(byte)] = true;
    }
  }
  for (size_t byte = 0; byte < occurs.size(); ++byte) {
    if (occurs[byte]) digits_[byte] = static_cast<uint8_t>(radix_++);
  }
}

long double ValueAxis::measure(const Value& bound) const {
  constexpr double kLargest = std::numeric_limits<double>::max();
  if (const auto* integer = std::get_if<Int128>(&bound)) return static_cast<long double>(*integer);
  if (const auto* number = std::get_if<double>(&bound)) return std::clamp(*number, -kLargest, kLargest);
  const auto& bytes = std::get<std::string>(bound);
  if (type_->kind == Kind::kDecimal) return big_endian_number(bytes);
  long double number = 0;
  for (size_t i = shared_bytes_; i < shared_bytes_ + kDigitsMeasured; ++i) {
    number = number * radix_ + (i < bytes.size() ? digits_[static_cast<uint8_t>(bytes[i])] : 0);
  }
  return number;
}

double ValueAxis::place(const Value& bound) const {
  const auto share =
      static_cast<double>((measure(bound) - measure(*least_)) / (measure(*greatest_) - measure(*least_)));
  return share > 0 ? std::min(share, 1.0) : 0;  // NaN, where all bounds are one value, is 0 too.
}

constexpr size_t kMostPanels = 24;
constexpr size_t kMostBars = 64;
constexpr size_t kMostChunksExamined = 1'000'000;

/// The bytes of the first character, or 0 if it is not UTF-8 or is one that XML or a terminal cannot show.
size_t showable_size(std::string_view text) {
  const Utf8Sequence sequence = first_sequence(text);
  const size_t size = sequence.valid ? sequence.size : 0;
  const std::string_view character = text.substr(0, size);
  const bool is_control = character >= "\u0080" && character <= "\u009F";
  return is_control || character == "\xEF\xBF\xBE" || character == "\xEF\xBF\xBF" ? 0 : size;
}

/// Users' text, cut to fit a panel, with `\xHH` for what cannot be shown.
std::string panel_label(std::string_view text, size_t width = LayoutChart::kPanelWidth) {
  std::string shown;
  while (!text.empty() && shown.size() <= 4 * width) {
    const size_t size = showable_size(text);
    shown += size == 0 ? fmt::format("\\x{:02X}", static_cast<uint8_t>(text[0])) : one_line(text.substr(0, size));
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return one_line(shown, width) == shown ? shown : one_line(shown, width - 3);
}

/// A sample, since merging neighbours would show overlap where there is none.
std::vector<size_t> evenly_spaced(size_t count) {
  const size_t taken = std::min(count, kMostBars);
  std::vector<size_t> sample(taken);
  for (size_t i = 1; i < taken; ++i) sample[i] = i * (count - 1) / (taken - 1);
  return sample;
}

LayoutChart::Panel make_panel(const ColumnRanges& column, const std::vector<size_t>& drawn) {
  using Look = LayoutChart::Bar::Look;
  const LeafColumn& leaf = *column.column;
  LayoutChart::Panel panel{.name = panel_label(leaf.name + (leaf.partition ? " (partition)" : "")),
                           .overlap = overlap(column)};
  std::optional<ValueAxis> axis;
  if (panel.overlap) {
    const double reads = *panel.overlap * static_cast<double>(column.row_groups);
    panel.verdict = fmt::format("overlap {:.{}f}%: reads {:.{}f}", 100 * *panel.overlap, *panel.overlap < 0.001 ? 3 : 1,
                                reads, reads < 100 ? 1 : 0);
    axis.emplace(column);
    panel.min = panel_label(value_text(leaf.type, axis->least()));
    panel.max = panel_label(value_text(leaf.type, axis->greatest()));
  } else {
    panel.verdict = std::ranges::any_of(column.ranges, &GroupRange::is_unknown) ? "no usable ranges" : "only nulls";
  }
  for (const size_t group : drawn) {
    const GroupRange& range = column.ranges[group];
    panel.bars.push_back(axis && range.is_known()
                             ? LayoutChart::Bar{Look::kRange, axis->place(range.min), axis->place(range.max)}
                             : LayoutChart::Bar{range.is_unknown() ? Look::kUnknown : Look::kNulls});
  }
  return panel;
}

std::string panel_note(const ColumnRanges& column) {
  const std::string name = panel_label(column.column->name);
  if (column.column->repeated) return name + ": inside a list or a map, so filters do not skip by its ranges.";
  const auto unknown = std::ranges::find_if(column.ranges, &GroupRange::is_unknown);
  if (unknown == column.ranges.end()) return {};
  const auto count = static_cast<size_t>(std::ranges::count_if(column.ranges, &GroupRange::is_unknown));
  return fmt::format("{}: no range in {}: {}.", name, counted(count, "row group"), panel_label(unknown->why, 64));
}

struct PanelChoice {
  LayoutChart::Panel panel;
  std::string note;
};

/// The panels of least overlap among the first `examined` columns, in the table's order.
std::vector<PanelChoice> choose_panels(const IoContext& io, const SelectedGroups& groups, const LeafColumns& columns,
                                       size_t examined, std::span<const size_t> sample) {
  const std::vector<size_t> drawn = evenly_spaced(sample.size());
  std::vector<PanelChoice> chosen;
  visit_column_ranges(io, groups, columns, examined, sample, [&](const ColumnRanges& column) {
    chosen.push_back({make_panel(column, drawn), panel_note(column)});
    if (chosen.size() <= kMostPanels) return;
    const auto rank = [](const PanelChoice& choice) { return choice.panel.overlap.value_or(2); };
    chosen.erase(std::ranges::minmax_element(chosen, {}, rank).max);  // The last of the greatest.
  });
  return chosen;
}

/// Of a bounded size, however large the table.
LayoutChart plan_layout(const IoContext& io, const SelectedGroups& groups) {
  const LeafColumns columns(io, groups);
  const size_t column_count = columns.all().size();
  const size_t group_count = row_group_count(groups);
  LayoutChart layout{fmt::format("{} in {}, {}", counted(group_count, "row group"),
                                 counted(groups.files.size(), "file"), counted(column_count, "column"))};
  const auto unreadable = std::ranges::count_if(groups.files, [](const auto& file) { return file.failure != nullptr; });
  if (unreadable > 0) {
    layout.notes.push_back(
        fmt::format("Left out: {}; see files.csv.", counted(static_cast<size_t>(unreadable), "unreadable file")));
  }
  if (group_count == 0) return layout;
  const size_t examined = std::min(column_count, std::max(kMostPanels, kMostChunksExamined / group_count));
  const std::vector<size_t> sample = sample_row_groups(group_count, examined);
  for (const size_t place : evenly_spaced(sample.size())) layout.drawn_groups.push_back(sample[place]);
  if (group_count > kMostBars) {
    layout.notes.push_back(fmt::format(
        "Drawn: {} of the row groups, evenly spaced. The figures {}.", kMostBars,
        sample.size() == group_count ? "count them all" : "come from a sample of " + count_text(sample.size())));
  }
  if (column_count > kMostPanels) {
    layout.notes.push_back(fmt::format("Drawn: the {} columns of least overlap{}; {} left out. See row_groups.csv.",
                                       kMostPanels,
                                       examined < column_count ? " among the first " + count_text(examined) : "",
                                       count_text(column_count - kMostPanels)));
  }
  for (PanelChoice& choice : choose_panels(io, groups, columns, examined, sample)) {
    layout.panels.push_back(std::move(choice.panel));
    if (!choice.note.empty()) layout.notes.push_back(std::move(choice.note));
  }
  return layout;
}

// In pixels.
constexpr size_t kMargin = 20;
constexpr size_t kLine = 16;
constexpr size_t kPlotWidth = 240;
constexpr size_t kPlotHeight = 160;
constexpr size_t kTallestBar = 20;
constexpr double kNarrowestBar = 3;

constexpr size_t kPanelsAcross = 5;
constexpr size_t kFewestAcross = 4;  ///< What the notes need.

constexpr std::string_view kStyle =
    "text{font:12px monospace;fill:#444;white-space:pre}.name{font-weight:bold;fill:#111}.end{text-anchor:end}"
    ".page{fill:#fff}.plot{fill:#f3f4f6}.skips{fill:#1f77b4}.overlaps{fill:#e8923c}.unknown{fill:#c4c7cc}";

std::string svg_text(size_t x, size_t y, std::string_view text, std::string_view style = "") {
  std::string element = fmt::format(R"(<text x="{}" y="{}" class="{}">)", x, y, style);
  for (const char byte : text) {
    switch (byte) {
      case '&': element += "&amp;"; break;
      case '<': element += "&lt;"; break;
      case '>': element += "&gt;"; break;
      default: element += byte;
    }
  }
  return element + "</text>\n";
}

std::string svg_bars(const LayoutChart::Panel& panel, size_t bar_height) {
  std::string bars;
  for (size_t i = 0; i < panel.bars.size(); ++i) {
    const LayoutChart::Bar& bar = panel.bars[i];
    if (bar.look == LayoutChart::Bar::Look::kNulls) continue;
    const bool skips = panel.overlap.value_or(1) <= 0.5;
    const std::string_view style = bar.look == LayoutChart::Bar::Look::kUnknown ? "unknown"
                                   : skips                                      ? "skips"
                                                                                : "overlaps";
    constexpr double kTravel = kPlotWidth - kNarrowestBar;
    bars += fmt::format(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" class="{}"/>)"
                        "\n",
                        bar.from * kTravel, i * bar_height, kNarrowestBar + (bar.to - bar.from) * kTravel,
                        bar_height - 1, style);
  }
  return bars;
}

/// The plot's corner is at `x`, `y`, with two lines of text above it and two below.
std::string svg_panel(const LayoutChart::Panel& panel, size_t x, size_t y, size_t bar_height) {
  const size_t height = bar_height * panel.bars.size();
  const size_t max_line = panel.min.size() + panel.max.size() < LayoutChart::kPanelWidth ? 1 : 2;
  return svg_text(x, y - kLine - 6, panel.name, "name") + svg_text(x, y - 6, panel.verdict) +
         fmt::format(R"svg(<g transform="translate({} {})"><rect width="{}" height="{}" class="plot"/>)svg"
                     "\n{}</g>\n",
                     x, y, kPlotWidth, height, svg_bars(panel, bar_height)) +
         svg_text(x, y + height + kLine, panel.min) +
         svg_text(x + kPlotWidth, y + height + max_line * kLine, panel.max, "end");
}

}  // namespace

std::string layout_svg(const IoContext& io, const SelectedGroups& groups, const Selection& /*selection*/) {
  const LayoutChart layout = plan_layout(io, groups);
  size_t y = kMargin + kLine / 2;
  std::string body = svg_text(kMargin, y, layout.title, "name");
  body += svg_text(kMargin, y += kLine,
                   "A bar is a row group, from its min to its max. Blue: half or more are skipped. Grey: unknown.");
  body += svg_text(kMargin, y += kLine, LayoutChart::kOverlapLegend);
  for (const std::string& note : layout.notes) body += svg_text(kMargin, y += kLine, note);

  const size_t bars = layout.drawn_groups.size();
  const size_t bar_height = std::clamp<size_t>(kPlotHeight / std::max<size_t>(bars, 1), 3, kTallestBar);
  const size_t row_height = bar_height * bars + 6 * kLine;
  constexpr size_t kStride = kPlotWidth + 2 * kMargin;
  for (size_t i = 0; i < layout.panels.size(); ++i) {
    body += svg_panel(layout.panels[i], kMargin + i % kPanelsAcross * kStride,
                      y + 4 * kLine + i / kPanelsAcross * row_height, bar_height);
  }
  const size_t height = y + (layout.panels.size() + kPanelsAcross - 1) / kPanelsAcross * row_height + kMargin;
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}">)"
                     "\n<style>{2}</style>\n"
                     R"(<rect width="{0}" height="{1}" class="page"/>)"
                     "\n{3}</svg>\n",
                     std::clamp(layout.panels.size(), kFewestAcross, kPanelsAcross) * kStride, height, kStyle, body);
}

namespace {

constexpr size_t kPanelsOnALine = 3;

std::string bar_text(const LayoutChart::Bar& bar) {
  constexpr size_t kWidth = LayoutChart::kPanelWidth;
  const auto cell = [](double place) { return std::min(static_cast<size_t>(place * kWidth), kWidth - 1); };
  std::string text(kWidth, bar.look == LayoutChart::Bar::Look::kUnknown ? '?' : '.');
  if (bar.look != LayoutChart::Bar::Look::kRange) return text;
  for (size_t i = cell(bar.from); i <= cell(bar.to); ++i) text[i] = '#';
  return text;
}

std::string panels_text(std::span<const LayoutChart::Panel> panels, const std::vector<size_t>& groups) {
  std::vector<std::vector<std::string>> rows;
  const auto add_row = [&](std::string label, const auto& cell_of) {
    rows.push_back({std::move(label)});
    for (const LayoutChart::Panel& panel : panels) rows.back().push_back(std::invoke(cell_of, panel));
  };
  add_row("", &LayoutChart::Panel::name);
  add_row("", &LayoutChart::Panel::verdict);
  add_row("min", &LayoutChart::Panel::min);
  add_row("max", &LayoutChart::Panel::max);
  for (size_t i = 0; i < groups.size(); ++i) {
    add_row(std::to_string(groups[i]), [&](const LayoutChart::Panel& panel) { return bar_text(panel.bars[i]); });
  }
  return aligned_rows(rows);
}

}  // namespace

std::string layout_text(const IoContext& io, const SelectedGroups& groups, const Selection& /*selection*/) {
  const LayoutChart layout = plan_layout(io, groups);
  std::string text = layout.title + "\n";
  text += "A line is a row group: # spans its min to its max, ? is unknown, and dots alone are all null.\n";
  text += fmt::format("{}\n", LayoutChart::kOverlapLegend);
  for (const std::string& note : layout.notes) text += note + "\n";
  const std::span panels = layout.panels;
  for (size_t first = 0; first < panels.size(); first += kPanelsOnALine) {
    text +=
        "\n" + panels_text(panels.subspan(first, std::min(kPanelsOnALine, panels.size() - first)), layout.drawn_groups);
  }
  return text;
}

}  // namespace parquetfs::views
