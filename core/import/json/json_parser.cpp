#include <algorithm>
#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "core/base/error.h"
#include "core/import/json/one_pass.h"
#include "core/import/json/row_splitter.h"
#include "core/import/json/shape.h"
#include "core/json/json.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::import {
namespace {

[[noreturn]] void refuse_row(const JsonRow& row, const json::JsonFlaw& flaw) {
  const std::string_view before = row.text.substr(0, flaw.offset);
  const auto later_lines = static_cast<uint64_t>(std::ranges::count(before, '\n'));
  const std::string place = later_lines > 0 ? fmt::format("on line {}", row.line + later_lines)
                                            : fmt::format("at its byte {}", before.size() + 1);
  const bool is_encoding = flaw.cause.find("UTF-8") != std::string::npos;
  corrupt("the row is not valid JSON {}: {}{}", place, flaw.cause,
          is_encoding ? "; --encoding names another encoding" : "");
}

[[noreturn]] void refuse_deep_row() { past_limit("the row is nested past the limit of {} levels", kMaxRowDepth); }

void parse_row(const JsonRow& row, const json::Dialect& dialect, json::Json& out) {
  std::optional<json::JsonFlaw> flaw;
  try {
    flaw = json::try_parse_json(row.text, out, dialect);
  } catch (const Error&) {
    refuse_deep_row();  // No row is too long for the parser, and its limit of depth is not the one to tell of.
  }
  if (flaw) refuse_row(row, *flaw);
}

class RowChecker {
 public:
  void check(const json::Json& row) {
    constexpr size_t kMostKeysKept = size_t{1} << 14;
    most_keys_ = 0;
    check(row, 1);
    if (most_keys_ > kMostKeysKept) keys_ = {};
  }

 private:
  void check(const json::Json& nested, size_t depth) {
    if (depth > kMaxRowDepth) refuse_deep_row();
    const size_t first = keys_.size();
    for (const json::Json& item : nested.items) {
      if (nested.is_object()) keys_.push_back(item.key);
      if (item.is_nested()) check(item, depth + 1);
    }
    if (const auto key = repeated_key({keys_.data() + first, keys_.size() - first})) {
      corrupt("an object has the key '{}' twice", *key);
    }
    most_keys_ = std::max(most_keys_, keys_.size());
    keys_.resize(first);
  }

  Array<std::string_view> keys_;  ///< Of the objects that are open, the outermost first.
  size_t most_keys_ = 0;
};

/// Parses each row and hands it on, with the strings among `nulls` as nulls. Throws at a row that is not valid JSON, is
/// too deep or repeats a key. Any Error, of `use` too, gets the file and the line. It stops once `use` returns false.
void parse_rows(const JsonBlock& block, std::span<const std::string> nulls,
                const std::function<bool(const json::Json&, const JsonRow&)>& use) {
  const json::Dialect dialect{.has_bare_floats = true, .nulls = nulls};
  RowChecker checker;
  json::Json parsed;
  for (const JsonRow& row : block.rows) {
    try {
      parse_row(row, dialect, parsed);
      const json::Json json = parsed.borrowed();
      checker.check(json);
      if (!use(json, row)) return;
    } catch (Error& error) {
      error.at(fmt::format("line {}", row.line)).in_file(block.file);
      throw;
    }
  }
}

/// The text that the first types come from. A pipe gets no second try, so more of it is looked at.
constexpr size_t kJsonFileSample = size_t{4} << 20;
constexpr size_t kJsonPipeSample = size_t{32} << 20;
/// A row of few bytes still takes a slot in every column.
constexpr size_t kSlotsInJsonBatch = size_t{1} << 18;

Type row_type(std::vector<Field> fields) { return {.kind = Kind::kStruct, .children = std::move(fields)}; }

class JsonParser final : public TextParser {
 public:
  JsonParser(const IoContext& io, TextFiles& files)
      : pool_(io.pool()),
        budget_(io.budget()),
        options_(files.options),
        note_(files.note),
        name_(files.input().name()),
        can_start_again_(files.can_be_read_again()),
        spelling_{.date_format = options_.date_format},
        declared_(row_type(io.options().schema.empty() ? std::vector<Field>() : parse_ddl(io.options().schema))),
        expected_(row_type(options_.expected)),
        feed_(files),
        shape_(blank_shape()) {
    check_date_format(options_.date_format);
    infer();
  }

  std::span<const Field> fields() const override { return conversion_.type().children; }
  bool has_column(std::string_view name) const override { return shape_.has_had_key(name); }

  std::unique_ptr<BlockPipeline> start(Batch& batch, size_t& file) override {
    if (std::exchange(was_read_, true)) {
      if (!can_start_again_) unsupported("{}: a pipe cannot be read twice", name_);
      feed_.rewind();
    }
    fits_ = true;
    left_over_ = {};
    folder_keys_at_start_ = folder_keys_in_text();
    const size_t most_rows = std::max<size_t>(kSlotsInJsonBatch / conversion_.count_columns(), 1);
    return feed_.start(pool_, most_rows, most_text_ahead(budget_),
                       [this, &batch, &file](const JsonBlock& block) -> Delivery {
                         return [&, part = parse(block, fits_)] {
                           std::optional<JsonShape> before;
                           if (fits_ && !can_start_again_) before = shape_;
                           merge(*part);
                           if (fits_ && !shape_.agrees_with(conversion_)) {
                             fits_ = false;
                             if (before) misfit_ = first_misfit(*std::move(before), part->block);
                           }
                           if (fits_ && part->failure) throw Error(*part->failure);
                           if (fits_) batch = std::move(part->batch);
                           if (fits_ && batch.rows < part->block.rows.size()) {
                             left_over_ = part->block;
                             left_over_.rows.erase(left_over_.rows.begin(),
                                                   left_over_.rows.begin() + static_cast<ptrdiff_t>(batch.rows));
                           }
                           file = part->block.file_number;
                           return true;
                         };
                       });
  }

  /// The rows that were too wide for their block's batch are converted here, a few at a time.
  bool continue_block(Batch& batch) override {
    if (left_over_.rows.empty()) return false;
    Column rows;
    rows.reset(conversion_.type());
    size_t held = 0;
    parse_rows(left_over_, options_.nulls, [&](const json::Json& json, const JsonRow& row) {
      const size_t bytes = conversion_.wide_bytes(json);
      if (bytes > std::max({budget_.limit(), kLeastWideBytes, kDenseFactor * row.text.size()})) {
        past_limit(
            "the objects in the row's arrays take a place in every column, whatever keys they have: {} MiB in all, "
            "which is past the limit of --memory; --schema can name them as maps or strings",
            bytes >> 20);
      }
      conversion_.append(json, rows);
      return (held += bytes) < kLeastWideBytes;
    });
    left_over_.rows.erase(left_over_.rows.begin(), left_over_.rows.begin() + static_cast<ptrdiff_t>(rows.size));
    if (left_over_.rows.empty()) left_over_ = {};
    batch = {rows.size, std::move(rows.children)};
    return true;
  }

  bool finish() override {
    if (misfit_) refuse_misfit(*misfit_);
    fits_ ? shape_.explain(options_, note_) : choose_types();
    return fits_ && folder_keys_in_text() == folder_keys_at_start_;
  }

 private:
  /// What one block gave.
  struct Part {
    JsonBlock block;
    JsonShape shape;
    Batch batch;
    std::optional<Error> failure;  ///< Of a conversion. It counts only if the shape calls for no other.
  };

  /// Chooses the first types from the start of the text.
  void infer() {
    feed_.preview(pool_, can_start_again_ ? kJsonFileSample : kJsonPipeSample, [&](const JsonBlock& block) -> Delivery {
      return [this, part = parse(block, false)] {
        merge(*part);
        return true;
      };
    });
    choose_types();
    if (fields().empty()) corrupt("{}: no row has a key, so there are no columns; --schema can name some", name_);
  }

  /// A key of the text takes the place of a folder's, and may first appear in the last row.
  ptrdiff_t folder_keys_in_text() const {
    return std::ranges::count_if(options_.folder_keys, [&](const std::string& key) { return has_column(key); });
  }

  JsonShape blank_shape() const { return JsonShape::of_rows(spelling_, {&declared_, &expected_}, budget_.limit()); }

  std::shared_ptr<Part> parse(const JsonBlock& block, bool convert) const {
    auto part = std::make_shared<Part>(Part{block, blank_shape()});
    Column rows;
    if (convert) {
      rows.reset(conversion_.type());
      if (convert_in_one_pass(block.rows, options_.nulls, conversion_, part->shape, rows)) {
        part->batch = {rows.size, std::move(rows.children)};
        return part;
      }
      part->shape = blank_shape();
      rows.reset(conversion_.type());
    }
    size_t held = 0, allowed = kLeastWideBytes;
    parse_rows(block, options_.nulls, [&](const json::Json& json, const JsonRow& row) {
      part->shape.observe(json);
      if (!convert) return true;
      held += conversion_.wide_bytes(json);
      allowed += kDenseFactor * row.text.size();
      convert = held <= allowed;
      try {
        if (convert) conversion_.append(json, rows);
      } catch (Error& error) {
        part->failure = error.at(fmt::format("line {}", row.line)).in_file(block.file);
        convert = false;
      }
      return true;
    });
    part->batch = {rows.size, std::move(rows.children)};
    return part;
  }

  void merge(const Part& part) {
    try {
      shape_.merge(part.shape);
    } catch (Error& error) {
      throw error.in_file(part.block.file);
    }
  }

  void choose_types() {
    try {
      conversion_ = shape_.conversion();
    } catch (Error& error) {
      throw error.in_file(name_);
    }
  }

  /// "file: line N" of the row that made the shape outgrow the types.
  std::string first_misfit(JsonShape shape, const JsonBlock& block) const {
    std::optional<uint64_t> line;
    parse_rows(block, options_.nulls, [&](const json::Json& json, const JsonRow& row) {
      shape.observe(json);
      if (!shape.agrees_with(conversion_)) line = row.line;
      return !line;
    });
    return fmt::format("{}: line {}", block.file, line.value_or(block.rows.front().line));
  }

  [[noreturn]] void refuse_misfit(const std::string& place) const {
    std::vector<Field> to_name = shape_.conversion().type().children;
    const bool has_new_types = !std::ranges::is_permutation(to_name, fields());
    std::erase_if(to_name, [&](const Field& field) {
      return std::ranges::count(fields(), field) > 0 &&
             std::ranges::count(declared_.children, field.name, &Field::name) == 0;
    });
    corrupt(
        "{}: the row does not fit the types of the rows before it, and a pipe cannot be read again; use a file, "
        "or {}",
        place, has_new_types ? "--schema " + schema_argument(to_name) : "--date-format");
  }

  ThreadPool& pool_;
  const MemoryBudget& budget_;
  const TextOptions& options_;
  const TakeNote& note_;
  const std::string name_;
  const bool can_start_again_;
  const Spelling spelling_;
  const Type declared_, expected_;
  BlockFeed feed_;
  JsonShape shape_;  ///< Of every row that has been seen, in any pass.
  Conversion conversion_;
  JsonBlock left_over_;
  bool was_read_ = false;
  /// After a misfit the rest is only looked at, so that one more pass, or one --schema, is enough.
  std::atomic<bool> fits_ = true;
  std::optional<std::string> misfit_;  ///< Its place, in a pipe.
  ptrdiff_t folder_keys_at_start_ = 0;
};

}  // namespace

std::unique_ptr<TextParser> open_json(const IoContext& io, TextFiles& files) {
  return std::make_unique<JsonParser>(io, files);
}

}  // namespace parquetfs::import
