#include "views/meta/report/selected_groups.h"

#include <algorithm>
#include <numeric>

#include "core/base/parallel.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/scan/scan.h"

namespace parquetfs::views {
namespace {

void take_whole_files(const IoContext& io, const Selection& selection, SelectedGroups& selected) {
  selected.snapshot = selection.snapshot;
  const std::vector<size_t> files = selection.files();
  selected.files.resize(files.size());
  std::vector<uint32_t> counts(files.size());
  Mutex mutex;
  parallel_for(io, files.size(), [&](size_t i) {
    SelectedFile& file = selected.files[i];
    file.file = &selection.snapshot->files[files[i]];
    try {
      const auto footer = parquet::load_footer(io, *selection.snapshot->store, file.file->info(), files.size());
      counts[i] = static_cast<uint32_t>(footer->row_groups.size());
      const Lock lock(mutex);
      file.schema = selected.schemas.insert(footer->schema).first->get();
    } catch (const Error& error) {
      if (!error.is_lasting()) throw;
      const Lock lock(mutex);
      file.failure = &selected.failures.emplace_back(error);
    }
  });
  selected.numbers.resize(counts.empty() ? 0 : std::ranges::max(counts));
  std::iota(selected.numbers.begin(), selected.numbers.end(), 0);
  for (size_t i = 0; i < files.size(); ++i) selected.files[i].row_groups = {selected.numbers.data(), counts[i]};
}

void take_what_skipping_leaves(const IoContext& io, const Selection& selection, SelectedGroups& selected) {
  TableQuery bound = selection.bind(io);
  selected.snapshot = bound.snapshot;
  const auto left = scan::Scan(io, std::move(bound.snapshot), std::move(bound.query)).row_groups_left(io);
  selected.numbers.reserve(left.size());  // So that they never move.
  for (const auto& [file, row_group] : left) {
    const uint32_t& number = selected.numbers.emplace_back(static_cast<uint32_t>(row_group));
    if (selected.files.empty() || selected.files.back().file != file)
      selected.files.push_back({file, {&number, size_t{0}}});
    std::span<const uint32_t>& own = selected.files.back().row_groups;
    own = {own.data(), own.size() + 1};
  }
  table::FooterCursor footers = selected.footers(io);
  for (size_t i = 0; i < selected.files.size(); ++i) {
    selected.files[i].schema = selected.schemas.insert(footers.at(i).schema).first->get();
  }
}

}  // namespace

std::shared_ptr<const parquet::Footer> SelectedGroups::footer(const IoContext& io, const SelectedFile& file) const {
  return parquet::load_footer(io, *snapshot->store, file.file->info(), file.row_groups.size() > 1 ? 1 : files.size());
}

table::FooterCursor SelectedGroups::footers(const IoContext& io) const {
  return {io, *snapshot->store, files.size(), [this](size_t i) { return files[i].failure ? nullptr : files[i].file; }};
}

bool SelectedGroups::has_deletes() const {
  return std::ranges::any_of(files, [](const SelectedFile& file) { return file.file->deletes() != nullptr; });
}

std::shared_ptr<const SelectedGroups> select_groups(const IoContext& io, const Selection& selection) {
  const bool takes_whole_files = !selection.filters_rows() && !selection.steps.has_limit() && !selection.steps.shard;
  const auto selected = std::make_shared<SelectedGroups>(io.budget());
  (takes_whole_files ? take_whole_files : take_what_skipping_leaves)(io, selection, *selected);
  selected->held.grow(selected->files.capacity() * sizeof(SelectedFile) + selected->numbers.size() * sizeof(uint32_t));
  return selected;
}

}  // namespace parquetfs::views
