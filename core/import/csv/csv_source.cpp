#include "core/import/csv/csv_source.h"

#include <atomic>
#include <deque>
#include <filesystem>
#include <map>

#include "core/base/parallel.h"
#include "core/import/csv/cells.h"
#include "core/import/csv/column_plan.h"
#include "core/import/input/ordered_blocks.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::import {
namespace {

/// The blocks of several files with the same columns, one file after another.
class CsvFiles {
 public:
  /// `options` and `note` outlive the series.
  CsvFiles(std::unique_ptr<TextInput> first, std::vector<std::string> sources, const TextOptions& options,
           const TakeNote& note);

  const CsvFile& first_file() const { return *first_file_; }
  bool can_be_read_again() const { return can_be_read_again_; }
  /// The first blocks, until for_each() takes them.
  const std::deque<FileBlock>& sample() const { return sample_; }
  bool sample_is_all() const { return sample_is_all_; }

  /// Goes through all the blocks from the first, as run_ordered() does.
  void for_each(ThreadPool& pool, const std::function<Delivery(const FileBlock&)>& produce);
  std::optional<double> progress() const;

 private:
  void start_file(std::unique_ptr<TextInput> input);
  std::optional<FileBlock> read_block();

  std::vector<std::string> sources_;
  const TextOptions& options_;
  const TakeNote& note_;
  bool can_be_read_again_;
  std::shared_ptr<const CsvFile> first_file_;
  std::deque<FileBlock> sample_;
  bool sample_is_all_ = false;
  bool was_read_ = false;

  size_t files_started_ = 0;
  std::unique_ptr<TextInput> input_;
  std::shared_ptr<const CsvFile> file_;
  std::optional<BlockCutter> cutter_;
  std::atomic<double> progress_ = -1;  ///< Negative when unknown.
};

/// A pipe gets no second chance, so more of it is looked at.
constexpr size_t kSampleBlocks = 1, kSampleBlocksOfPipe = 16;

void place_columns(CsvFile& file, const CsvFile& first) {
  std::map<std::string_view, size_t> unclaimed;
  for (size_t place = 0; const Heading& heading : file.layout.headings) unclaimed[heading.name] = place++;
  for (const Heading& heading : first.layout.headings) {
    const auto found = unclaimed.extract(heading.name);
    if (!found && !heading.is_blank) corrupt("it has no column '{}', which {} has", heading.name, first.name);
    file.places.push_back(found ? found.mapped() : CsvFile::kAbsent);
  }
  for (const auto& [name, place] : unclaimed) {
    if (!file.layout.headings[place].is_blank) corrupt("it has a column '{}', which {} has not", name, first.name);
    file.spare.push_back(place);
  }
}

bool is_stored_file(const std::string& source) {
  std::error_code unknown;
  return source != "-" && std::filesystem::is_regular_file(source, unknown);
}

CsvFiles::CsvFiles(std::unique_ptr<TextInput> first, std::vector<std::string> sources, const TextOptions& options,
                   const TakeNote& note)
    : sources_(std::move(sources)),
      options_(options),
      note_(note),
      can_be_read_again_(first->can_be_read_again() &&
                         std::all_of(sources_.begin() + 1, sources_.end(), is_stored_file)) {
  start_file(std::move(first));
  while (!sample_is_all_ && sample_.size() <= (can_be_read_again_ ? kSampleBlocks : kSampleBlocksOfPipe)) {
    std::optional<FileBlock> block = read_block();
    sample_is_all_ = !block;
    if (block) sample_.push_back(std::move(*block));
  }
}

void CsvFiles::start_file(std::unique_ptr<TextInput> input) {
  input_ = std::move(input);
  const size_t number = files_started_++;
  try {
    auto file = std::make_shared<CsvFile>(CsvFile{number, input_->name(), read_layout(*input_, options_, note_)});
    if (!first_file_) first_file_ = file;
    place_columns(*file, *first_file_);
    cutter_.emplace(*input_, file->layout, options_.quoting, note_);
    file_ = std::move(file);
  } catch (Error& error) {
    error.in_file(input_->name());
    throw;
  }
}

std::optional<FileBlock> CsvFiles::read_block() {
  while (cutter_ || files_started_ < sources_.size()) {
    if (!cutter_) start_file(std::make_unique<TextInput>(sources_[files_started_], options_.encoding));
    try {
      std::optional<TextBlock> block = cutter_->next();
      const std::optional<double> share = input_->progress();
      progress_ =
          share ? (static_cast<double>(files_started_ - 1) + *share) / static_cast<double>(sources_.size()) : -1;
      if (block) return FileBlock{file_, std::move(*block)};
    } catch (Error& error) {
      error.in_file(file_->name);
      throw;
    }
    cutter_.reset();
  }
  return std::nullopt;
}

void CsvFiles::for_each(ThreadPool& pool, const std::function<Delivery(const FileBlock&)>& produce) {
  if (std::exchange(was_read_, true)) {
    if (!can_be_read_again_) unsupported("{} cannot be read a second time", first_file_->name);
    sample_.clear();
    cutter_.reset();
    files_started_ = 0;
  }
  const auto next = [&]() -> std::optional<FileBlock> {
    if (sample_.empty()) return read_block();
    FileBlock block = std::move(sample_.front());
    sample_.pop_front();
    return block;
  };
  constexpr size_t kWidestWindow = 16;
  run_on_blocks(pool, std::min(2 * pool.width(), kWidestWindow), next, produce);
}

std::optional<double> CsvFiles::progress() const {
  const double share = progress_;
  return share < 0 ? std::nullopt : std::optional(share);
}

/// A cell that the plan of its column cannot take.
struct Misfit {
  size_t column;
  std::string place;
  Error error;
};

/// Plans the columns from a sample. If that proves too little, it surveys all the text, which settles every column.
class CsvSource final : public TextSource {
 public:
  CsvSource(const IoContext& io, std::unique_ptr<TextInput> first, std::vector<std::string> sources,
            TextOptions options, TakeNote note)
      : pool_(io.pool()),
        options_(std::move(options)),
        note_(each_once(std::move(note))),
        files_(std::move(first), std::move(sources), options_, note_),
        spelling_{.date_format = options_.date_format,
                  .decimal_comma = options_.decimal_comma,
                  .comma_may_be_point = files_.first_file().layout.dialect.delimiter == ';',
                  .has_codes = true},
        has_seen_all_(files_.sample_is_all()) {
    for (const Heading& heading : files_.first_file().layout.headings) {
      plans_.push_back({heading, plans_.size(), no_evidence()});
    }
    declare_types(plans_, io.options().schema, options_);
    expect_types(plans_, options_.expected);
    plan_from_sample();
    if (can_survey() && std::ranges::any_of(plans_, &ColumnPlan::is_undecided)) survey(/*all_columns=*/false);
    give_notes();
  }

  std::span<const Field> fields() const override { return fields_; }
  std::optional<double> progress() const override { return files_.progress(); }
  bool has_column(std::string_view name) const override {
    return std::ranges::any_of(fields_, [&](const Field& field) { return same_letters(field.name, name); });
  }

  bool read_files(const TakeFileBatch& take) override {
    std::optional<Misfit> misfit;
    size_t dropped_rows = 0;
    files_.for_each(pool_, [&](const FileBlock& block) -> Delivery {
      const Cells cells(block, options_);
      auto batch = std::make_shared<Batch>();
      return [&, batch, file = block.file->number, found = convert(cells, *batch), dropped = cells.dropped_rows()] {
        misfit = found;
        dropped_rows += dropped;
        if (!misfit && batch->rows > 0) take(file, *batch);
        return !misfit;
      };
    });
    if (misfit) {
      make_room_for(*misfit);
    } else if (dropped_rows > 0) {
      note_(fmt::format("left out {} row{} of nothing but delimiters; --keep-empty-rows writes such rows as nulls",
                        dropped_rows, dropped_rows == 1 ? "" : "s"));
    }
    return !misfit;
  }

 private:
  Evidence no_evidence() const { return {spelling_, options_.format}; }
  bool can_survey() const { return files_.can_be_read_again() && !has_seen_all_; }

  void plan_from_sample() {
    const std::deque<FileBlock>& sample = files_.sample();
    std::vector<std::vector<Evidence>> found(sample.size());
    parallel_for(pool_, sample.size(), [&](size_t i) { found[i] = gather(sample[i], /*all_columns=*/true); });
    for (const std::vector<Evidence>& evidence : found) {
      for (ColumnPlan& plan : plans_) plan.evidence.merge(evidence[plan.column]);
    }
    settle();
    if (options_.expected.empty()) return;
    for (const FileBlock& block : sample) {
      const Cells cells(block, options_);
      Column unused;
      for (ColumnPlan& plan : plans_) {
        if (plan.origin == ColumnPlan::Origin::kExpected && plan.convert(cells, false, unused))
          plan.origin = ColumnPlan::Origin::kInferred;
      }
    }
    settle();
  }

  void survey(bool all_columns) {
    // The plans are read while the blocks are, so what is found joins them only afterwards.
    std::vector<Evidence> total(plans_.size(), no_evidence());
    files_.for_each(pool_, [&](const FileBlock& block) -> Delivery {
      return [&, found = gather(block, all_columns)] {
        for (size_t i = 0; i < total.size(); ++i) total[i].merge(found[i]);
        return true;
      };
    });
    for (ColumnPlan& plan : plans_) {
      if (all_columns || plan.is_undecided()) plan.evidence = std::move(total[plan.column]);
    }
    has_seen_all_ = all_columns;
    settle();
  }

  std::vector<Evidence> gather(const FileBlock& block, bool all_columns) const {
    const Cells cells(block, options_);
    std::vector<Evidence> found;
    for (const ColumnPlan& plan : plans_) {
      found.push_back(no_evidence());
      found.back().guess = plan.evidence.guess;  // What is ruled out need not be tried again.
      if (all_columns || plan.is_undecided()) found.back().observe(cells, plan.column);
    }
    return found;
  }

  void settle() {
    for (ColumnPlan& plan : plans_) plan.settle();
    spelling_.point_may_group |=
        std::ranges::any_of(plans_, [](const auto& plan) { return plan.reading.point == ','; });
    fields_.clear();
    for (ColumnPlan& plan : plans_) {
      plan.settle();
      if (plan.reading.type.kind != Kind::kNull) fields_.push_back({plan.heading.name, plan.reading.type});
    }
  }

  void give_notes() const {
    for (const ColumnPlan& plan : plans_) {
      if (plan.origin == ColumnPlan::Origin::kInferred) plan.evidence.guess.check_zones(plan.heading.name);
      note_(plan.note());
    }
  }

  std::optional<Misfit> convert(const Cells& cells, Batch& batch) const {
    batch.rows = cells.rows();
    for (const ColumnPlan& plan : plans_) {
      Column column;
      if (const std::optional<size_t> row = plan.convert(cells, can_survey(), column))
        return Misfit{plan.column, fmt::format("{}: line {}", cells.file().name, cells.line_of(*row)),
                      plan.misfit(cells, *row)};
      if (plan.reading.type.kind != Kind::kNull) batch.columns.push_back(std::move(column));
    }
    return std::nullopt;
  }

  /// Changes the plans so that another pass gets past the misfit, or throws its error.
  void make_room_for(const Misfit& misfit) {
    ColumnPlan& plan = plans_[misfit.column];
    const auto state = [&] { return std::pair(plan.reading, plan.evidence.backslashes.use()); };
    const auto before = state();
    const bool surveys = can_survey();
    if (surveys) survey(/*all_columns=*/true);
    if (state() == before && plan.origin == ColumnPlan::Origin::kExpected && files_.can_be_read_again()) {
      plan.origin = ColumnPlan::Origin::kInferred;
      settle();
    } else if (state() == before && (!surveys || plan.origin == ColumnPlan::Origin::kDeclared)) {
      throw misfit.error;
    }
    if (plan.reading.type != before.first.type) {
      note_(fmt::format("{}: a value makes column '{}' {}, so the write starts again", misfit.place, plan.heading.name,
                        type_name(plan.reading.type)));
    }
    give_notes();
  }

  ThreadPool& pool_;
  const TextOptions options_;
  const TakeNote note_;
  CsvFiles files_;
  Spelling spelling_;
  bool has_seen_all_;
  std::vector<ColumnPlan> plans_;
  std::vector<Field> fields_;
};

}  // namespace

std::unique_ptr<TextSource> open_csv(const IoContext& io, std::unique_ptr<TextInput> first,
                                     std::vector<std::string> sources, TextOptions options, TakeNote note) {
  check_date_format(options.date_format);
  return std::make_unique<CsvSource>(io, std::move(first), std::move(sources), std::move(options), std::move(note));
}

}  // namespace parquetfs::import
