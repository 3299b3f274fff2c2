#include "tests/property/random_query.h"

#include <algorithm>

namespace parquetfs::model {
namespace {

using Words = std::vector<std::string>;

std::string one_of(const Words& words, const Choose& choose) { return words[choose(words.size())]; }

Words operators_for(const std::string& kind) {
  Words operators{"null", "notnull"};
  if (kind == "nested") return operators;
  operators.insert(operators.end(), {"=", "=", "in", "ne", "notin", "lt", "le", "gt", "ge", "between"});
  if (kind != "text") return operators;
  for (const std::string word : {"prefix", "suffix", "contains", "ieq"})
    operators.insert(operators.end(), {word, "not" + word});
  return operators;
}

std::string stored_value(const Table& table, size_t column, const Choose& choose) {
  size_t row = choose(table.rows.size());
  while (table.rows[row][column] == kNull) row = (row + 1) % table.rows.size();
  return table.rows[row][column];
}

std::string number_near(const std::string& number, const Choose& choose) {
  // The model's long doubles have no room for a fraction beside 19 digits.
  const bool takes_more_digits = number.size() < 15 && number.find_first_of("Ni") == std::string::npos;
  if (!takes_more_digits || choose(3) == 0) return one_of({"0", "-0.0", "-1", "1e30", "-1e30", "3000000000"}, choose);
  return number + (number.find('.') == std::string::npos ? ".5" : "001");
}

std::string random_operand(const Table& table, size_t column, const Choose& choose) {
  const std::string& kind = table.columns[column].kind;
  std::string value = stored_value(table, column, choose);
  if (choose(3) < 2) return value;
  if (kind == "number") return number_near(value, choose);
  if (kind == "timestamp") return value.substr(0, value.find('T'));
  if (kind == "text") return one_of({value.substr(0, choose(value.size() + 1)), value + "0"}, choose);
  return value;
}

Condition random_condition(const Table& table, const Choose& choose) {
  Condition condition{.column = choose(table.columns.size())};
  const std::string& op = condition.op = one_of(operators_for(table.columns[condition.column].kind), choose);
  const size_t count = op.ends_with("null") ? 0 : op == "between" ? 2 : op.ends_with("in") ? 1 + choose(3) : 1;
  while (condition.operands.size() < count) {
    condition.operands.push_back(random_operand(table, condition.column, choose));
  }
  return condition;
}

}  // namespace

Query random_query(const Table& table, const Choose& choose) {
  Query query;
  query.filters.resize(1 + choose(5) / 2);
  for (std::vector<Condition>& filter : query.filters) {
    filter.resize(1 + choose(4) / 3);
    for (Condition& condition : filter) condition = random_condition(table, choose);
  }
  query.limit = one_of({"", "", "", "", "head", "tail"}, choose);
  query.limit_rows = 1 + choose(300);
  for (size_t left = 1 + choose(4); left > 0; --left) {
    const size_t column = choose(table.columns.size());
    if (std::ranges::count(query.columns, column) == 0) query.columns.push_back(column);
  }
  return query;
}

}  // namespace parquetfs::model
