#include <benchmark/benchmark.h>

#include <deque>
#include <random>

#include "views/output/text/text_format.h"

namespace parquetfs {
namespace {

constexpr size_t kBenchRows = 4096;

using Draw = std::function<Value()>;

Int128 below(uint64_t bound) {
  static std::mt19937_64 random(1);
  return random() % bound;
}

Draw integers(uint64_t bound, Int128 least = 0) {
  return [=] { return least + below(bound); };
}
Draw quotients(uint64_t bound, double divisor, bool narrow = false) {
  return [=] {
    const double value = static_cast<double>(below(bound)) / divisor;
    return narrow ? static_cast<float>(value) : value;
  };
}
Draw texts(size_t shortest, size_t spread, const std::string& letter = "x") {
  return [=] {
    std::string text;
    for (auto count = shortest + below(spread); count > 0; --count) text += letter;
    return below(9) == 0 && shortest > 10 ? text + ", \"quoted\"" : text;
  };
}
Draw sometimes_null(const Draw& draw) {
  return [=] { return below(5) == 0 ? Value() : draw(); };
}

/// Different batches, so that the processor cannot learn their branches.
class BenchTable {
 public:
  BenchTable& plain(const Type& type, const Draw& draw) {
    return add(type, [&](Column& column) { fill(column, kBenchRows, draw); });
  }

  BenchTable& indexed(const Type& type, const Draw& draw, size_t entries) {
    const auto dictionary = std::make_shared<Dictionary>();
    dictionary->uses = UINT32_MAX;
    dictionary->entries.reset(types_.emplace_back(type));
    fill(dictionary->entries, entries, draw);
    append_blank_entry(dictionary->entries);
    return add(type, [&](Column& column) {
      column.dictionary = dictionary;
      column.size = kBenchRows;
      for (size_t i = 0; i < kBenchRows; ++i) column.indices.push_back(static_cast<uint32_t>(below(entries)));
    });
  }

  BenchTable& lists(const Type& element, const Draw& draw) {
    return add({.kind = Kind::kList, .children = {{"element", element}}}, [&](Column& column) {
      column.size = kBenchRows;
      column.offsets.push_back(0);
      for (size_t i = 0; i < kBenchRows; ++i)
        column.offsets.push_back(column.offsets[i] + static_cast<uint32_t>(below(6)));
      fill(column.children[0], column.offsets[kBenchRows], draw);
    });
  }

  void run(benchmark::State& state, views::TextFormat format, bool only_measure) const {
    const std::vector<std::string> labels(batches_[0].columns.size(), "label");
    views::RowPrinter printer(format, labels);
    Buffer out;
    size_t turn = 0;
    for ([[maybe_unused]] auto iteration : state) {
      const Batch& batch = batches_[turn++ % batches_.size()];
      out.clear();
      benchmark::DoNotOptimize(only_measure ? printer.measure(batch) : printer.print(batch, 0, out, SIZE_MAX));
    }
    state.counters["row"] = {kBenchRows, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
  }

 private:
  static void fill(Column& column, size_t count, const Draw& draw) {
    for (size_t i = 0; i < count; ++i) append_value(column, draw());
  }

  BenchTable& add(const Type& type, const std::function<void(Column&)>& make) {
    const Type& kept = types_.emplace_back(type);
    for (Batch& batch : batches_) {
      batch.rows = kBenchRows;
      batch.columns.emplace_back().reset(kept);
      make(batch.columns.back());
    }
    return *this;
  }

  std::deque<Type> types_;
  std::array<Batch, 8> batches_;
};

void add_case(const std::string& name, const std::function<void(BenchTable&)>& build,
              views::TextFormat format = views::TextFormat::kCsv) {
  for (const bool only_measure : {false, true}) {
    benchmark::RegisterBenchmark(((only_measure ? "measure/" : "print/") + name).c_str(), [=](benchmark::State& state) {
      BenchTable table;
      build(table);
      table.run(state, format, only_measure);
    });
  }
}

void add_column_case(const std::string& name, const Type& type, const Draw& draw,
                     views::TextFormat format = views::TextFormat::kCsv) {
  add_case(
      name, [=](BenchTable& table) { table.plain(type, draw); }, format);
}

const bool kFormatCasesAdded = [] {
  constexpr uint64_t kYearMicros = uint64_t{365} * 86'400'000'000;
  const Type bigint = Type::integer(64);
  const Type string = Type::of(Kind::kString);
  add_column_case("int", bigint, integers(2'000'000));
  add_column_case("int_long", bigint, integers(INT64_MAX));
  add_column_case("int_nulls", bigint, sometimes_null(integers(2'000'000)));
  add_column_case("double_short", Type::floating(64), quotients(100'000, 100));
  add_column_case("double_full", Type::floating(64), quotients(1'000'003, 977));
  add_column_case("float_short", Type::floating(32), quotients(100'000, 100, true));
  add_column_case("float_full", Type::floating(32), quotients(1'000'003, 977, true));
  add_column_case("decimal", Type::decimal(15, 2), integers(10'000'000));
  add_column_case("decimal_wide", Type::decimal(38, 18), [] { return below(10'000'000) * 10'000'000'000'000'000; });
  add_column_case("date", Type::of(Kind::kDate), integers(2500, 18'000));
  add_column_case("timestamp", Type::timestamp(6, true), integers(kYearMicros, Int128{56} * kYearMicros));
  add_column_case("int96", Type::int96_timestamp(), integers(1000 * kYearMicros, Int128{56'000} * kYearMicros));
  add_column_case("string_short", string, texts(4, 6));
  add_column_case("string_notes", string, texts(13, 24));
  add_column_case("string_long", string, texts(200, 400));
  add_column_case("string_long_json", string, texts(200, 400), views::TextFormat::kJsonl);
  add_column_case("string_cjk_json", string, texts(20, 40, "\u6587"), views::TextFormat::kJsonl);
  add_case("dictionary", [=](BenchTable& table) { table.indexed(string, texts(4, 6), 1000); });
  add_case("dictionary_x16", [=](BenchTable& table) {
    for (int i = 0; i < 16; ++i) table.indexed(string, texts(4, 6), 1000);
  });
  add_case("int_x200", [=](BenchTable& table) {
    for (int i = 0; i < 200; ++i) table.plain(bigint, integers(100'000));
  });
  const auto nested = [=](BenchTable& table) {
    table.plain(bigint, integers(1'000'000)).lists(bigint, integers(1000));
  };
  add_case("list_json", nested, views::TextFormat::kJsonl);
  add_case("list_csv", nested);
  return true;
}();

}  // namespace
}  // namespace parquetfs
