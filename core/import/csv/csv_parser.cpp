#include <deque>
#include <map>

#include "core/import/csv/cells.h"
#include "core/import/csv/column_plan.h"
#include "core/import/text_source.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::import {
namespace {

/// A pipe gets no second chance, so more of it is looked at.
constexpr size_t kSampleBlocks = 1, kSampleBlocksOfPipe = 16;
/// Only long rows make those blocks so large.
constexpr size_t kMostSampleBytes = size_t{32} << 20;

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

/// The blocks of several files with the same columns, one file after another.
class CsvBlocks {
 public:
  explicit CsvBlocks(TextFiles& files) : files_(files) {
    start_file();
    const size_t blocks = files_.can_be_read_again() ? kSampleBlocks : kSampleBlocksOfPipe;
    for (size_t bytes = 0; !sample_is_all_ && sample_.size() <= blocks && bytes < kMostSampleBytes;) {
      std::optional<FileBlock> block = read_block();
      sample_is_all_ = !block;
      if (block) bytes += block->block.text.size();
      if (block) sample_.push_back(std::move(*block));
    }
  }

  const CsvFile& first_file() const { return *first_file_; }
  /// The first blocks, until a pass takes them.
  const std::deque<FileBlock>& sample() const { return sample_; }
  bool sample_is_all() const { return sample_is_all_; }

  /// A pass over all the blocks, from the first.
  std::unique_ptr<BlockPipeline> start(ThreadPool& pool, size_t most_bytes,
                                       std::function<Delivery(const FileBlock&)> work) {
    if (std::exchange(was_read_, true)) {
      if (!files_.can_be_read_again()) unsupported("{} cannot be read a second time", first_file_->name);
      sample_.clear();
      files_.open(0);
      start_file();
    }
    constexpr size_t kWidestWindow = 16;
    return std::make_unique<BlockPipeline>(
        pool, std::min(2 * pool.width(), kWidestWindow), most_bytes, [this, work = std::move(work)]() -> BlockJob {
          std::optional<FileBlock> block = sample_.empty() ? read_block() : std::move(sample_.front());
          if (!sample_.empty()) sample_.pop_front();
          if (!block) return {};
          const auto own = std::make_shared<FileBlock>(*std::move(block));
          return {[work, own] { return work(*own); }, own->block.text.size()};
        });
  }

 private:
  void start_file() {
    TextInput& input = files_.input();
    try {
      auto file = std::make_shared<CsvFile>(
          CsvFile{files_.number(), input.name(), read_layout(input, files_.options, files_.note)});
      if (!first_file_) first_file_ = file;
      place_columns(*file, *first_file_);
      cutter_.emplace(input, file->layout, files_.options.quoting, files_.note);
      file_ = std::move(file);
    } catch (Error& error) {
      throw error.in_file(input.name());
    }
  }

  std::optional<FileBlock> read_block() {
    while (cutter_ || !files_.is_last()) {
      if (!cutter_) {
        files_.open(files_.number() + 1);
        start_file();
      }
      try {
        std::optional<TextBlock> block = cutter_->next();
        files_.report_progress();
        if (block) return FileBlock{file_, std::move(*block)};
      } catch (Error& error) {
        throw error.in_file(file_->name);
      }
      cutter_.reset();
    }
    return std::nullopt;
  }

  TextFiles& files_;
  std::shared_ptr<const CsvFile> first_file_, file_;
  std::deque<FileBlock> sample_;
  bool sample_is_all_ = false;
  bool was_read_ = false;
  std::optional<BlockCutter> cutter_;
};

/// A cell that the plan of its column cannot take.
struct Misfit {
  size_t column;
  std::string place;
  Error error;
};

/// Plans the columns from a sample. If that proves too little, it surveys all the text, which settles every column.
class CsvParser final : public TextParser {
 public:
  CsvParser(const IoContext& io, TextFiles& files)
      : pool_(io.pool()),
        most_text_ahead_(most_text_ahead(io.budget())),
        options_(files.options),
        note_(files.note),
        can_be_read_again_(files.can_be_read_again()),
        blocks_(files),
        spelling_{.date_format = options_.date_format,
                  .decimal_comma = options_.decimal_comma,
                  .comma_may_be_point = blocks_.first_file().layout.dialect.delimiter == ';',
                  .has_codes = true},
        has_seen_all_(blocks_.sample_is_all()) {
    for (const Heading& heading : blocks_.first_file().layout.headings) {
      plans_.push_back({heading, plans_.size(), no_evidence()});
    }
    declare_types(plans_, io.options().schema, options_);
    expect_types(plans_, options_.expected);
    plan_from_sample();
    if (can_survey() && std::ranges::any_of(plans_, &ColumnPlan::is_undecided)) survey(/*all_columns=*/false);
    give_notes();
  }

  std::span<const Field> fields() const override { return fields_; }
  bool has_column(std::string_view name) const override {
    return std::ranges::any_of(fields_, [&](const Field& field) { return same_letters(field.name, name); });
  }

  std::unique_ptr<BlockPipeline> start(Batch& batch, size_t& file) override {
    dropped_rows_ = 0;
    return blocks_.start(pool_, most_text_ahead_, [this, &batch, &file](const FileBlock& block) -> Delivery {
      const Cells cells(block, options_);
      auto rows = std::make_shared<Batch>();
      return [&, rows, number = block.file->number, found = convert(cells, *rows), dropped = cells.dropped_rows()] {
        misfit_ = found;
        dropped_rows_ += dropped;
        if (!misfit_) batch = std::move(*rows);
        file = number;
        return !misfit_;
      };
    });
  }

  bool finish() override {
    const std::optional<Misfit> misfit = std::exchange(misfit_, std::nullopt);
    if (misfit) {
      make_room_for(*misfit);
    } else if (dropped_rows_ > 0) {
      note_(fmt::format("left out {} row{} of nothing but delimiters; --keep-empty-rows writes such rows as nulls",
                        dropped_rows_, dropped_rows_ == 1 ? "" : "s"));
    }
    return !misfit;
  }

 private:
  Evidence no_evidence() const { return {spelling_, options_.format}; }
  bool can_survey() const { return can_be_read_again_ && !has_seen_all_; }

  void plan_from_sample() {
    const std::deque<FileBlock>& sample = blocks_.sample();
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
    const auto pass = blocks_.start(pool_, most_text_ahead_, [&](const FileBlock& block) -> Delivery {
      return [&, found = gather(block, all_columns)] {
        for (size_t i = 0; i < total.size(); ++i) total[i].merge(found[i]);
        return true;
      };
    });
    while (pass->deliver()) {
    }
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
    if (state() == before && plan.origin == ColumnPlan::Origin::kExpected && can_be_read_again_) {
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
  const size_t most_text_ahead_;
  const TextOptions& options_;
  const TakeNote& note_;
  const bool can_be_read_again_;
  CsvBlocks blocks_;
  Spelling spelling_;
  bool has_seen_all_;
  std::vector<ColumnPlan> plans_;
  std::vector<Field> fields_;
  std::optional<Misfit> misfit_;  ///< That ended the current pass.
  size_t dropped_rows_ = 0;
};

}  // namespace

std::unique_ptr<TextParser> open_csv(const IoContext& io, TextFiles& files) {
  check_date_format(files.options.date_format);
  return std::make_unique<CsvParser>(io, files);
}

}  // namespace parquetfs::import
