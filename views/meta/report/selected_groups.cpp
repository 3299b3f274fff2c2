#include "views/meta/report/selected_groups.h"

#include <algorithm>
#include <numeric>

#include "core/base/parallel.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/scan/scan.h"

namespace parquetfs::views {
namespace {

SelectedGroups whole_files(const IoContext& io, const Selection& selection) {
  SelectedGroups selected{selection.snapshot};
  for (const size_t file : selection.files()) selected.files.push_back({&selection.snapshot->files[file]});
  parallel_for(io, selected.files.size(), [&](size_t i) {
    SelectedFile& file = selected.files[i];
    try {
      file.row_groups.resize(selected.footer(io, file)->row_groups.size());
      std::iota(file.row_groups.begin(), file.row_groups.end(), 0);
    } catch (const Error& error) {
      if (!error.is_lasting()) throw;
      file.failure = error;
    }
  });
  return selected;
}

SelectedGroups left_by_skipping(const IoContext& io, const Selection& selection) {
  TableQuery bound = selection.bind(io);
  SelectedGroups selected{bound.snapshot};
  const scan::Scan scan(io, std::move(bound.snapshot), std::move(bound.query));
  for (const auto& [file, row_group] : scan.row_groups_left(io)) {
    if (selected.files.empty() || selected.files.back().file != file) selected.files.push_back({file});
    selected.files.back().row_groups.push_back(row_group);
  }
  return selected;
}

}  // namespace

std::shared_ptr<const parquet::Footer> SelectedGroups::footer(const IoContext& io, const SelectedFile& file) const {
  return parquet::load_footer(io, *snapshot->store, file.file->info());
}

bool SelectedGroups::has_deletes() const {
  return std::ranges::any_of(files, [](const SelectedFile& file) { return file.file->deletes() != nullptr; });
}

std::shared_ptr<const SelectedGroups> select_groups(const IoContext& io, const Selection& selection) {
  const bool takes_whole_files = !selection.filters_rows() && !selection.steps.has_limit() && !selection.steps.shard;
  return std::make_shared<const SelectedGroups>(takes_whole_files ? whole_files(io, selection)
                                                                  : left_by_skipping(io, selection));
}

}  // namespace parquetfs::views
