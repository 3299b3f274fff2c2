#include "tests/property/model.h"

#include <algorithm>
#include <cctype>
#include <compare>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace parquetfs::model {
namespace {

Row split_at_tabs(const std::string& line) {
  Row cells;
  std::istringstream stream(line + '\t');
  for (std::string cell; std::getline(stream, cell, '\t');) cells.push_back(cell);
  return cells;
}

std::string escaped(const std::string& operand) {
  std::string text;
  for (const char c : operand) {
    text += c == '%' ? "%25" : c == '/' ? "%2F" : c == '~' ? "%7E" : c == ',' ? "%2C" : std::string(1, c);
  }
  return text;
}

std::string spelled(const Table& table, const Condition& condition) {
  std::string text = table.columns[condition.column].name;
  if (condition.op == "=") return text + '=' + escaped(condition.operands[0]);
  text += '~' + condition.op;
  for (size_t i = 0; i < condition.operands.size(); ++i) text += (i == 0 ? '~' : ',') + escaped(condition.operands[i]);
  return text;
}

std::partial_ordering order(const std::string& kind, const std::string& cell, const std::string& operand) {
  if (kind == "number") return std::stold(cell) <=> std::stold(operand);
  // Against a date alone, only a timestamp's date counts.
  return (kind == "timestamp" ? cell.substr(0, operand.size()) : cell) <=> operand;
}

std::string in_lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

bool meets(const std::string& kind, const std::string& cell, const Condition& condition) {
  const auto& [column, op, operands] = condition;
  if (op == "null" || cell == kNull) return op == "null" && cell == kNull;
  if (op == "notnull") return true;
  if (op.starts_with("not")) return !meets(kind, cell, {column, op.substr(3), operands});
  const std::string& operand = operands[0];
  if (op == "prefix") return cell.starts_with(operand);
  if (op == "suffix") return cell.ends_with(operand);
  if (op == "contains") return cell.find(operand) != std::string::npos;
  if (op == "ieq") return in_lower_case(cell) == in_lower_case(operand);
  if (op == "lt") return std::is_lt(order(kind, cell, operand));
  if (op == "le") return std::is_lteq(order(kind, cell, operand));
  if (op == "gt") return std::is_gt(order(kind, cell, operand));
  if (op == "ge") return std::is_gteq(order(kind, cell, operand));
  if (op == "between") return std::is_gteq(order(kind, cell, operand)) && std::is_lteq(order(kind, cell, operands[1]));
  const bool listed = std::ranges::any_of(
      operands, [&](const auto& each) { return cell == each || std::is_eq(order(kind, cell, each)); });
  return listed == (op == "=" || op == "in");
}

bool passes(const Table& table, const Row& row, const Query& query) {
  return std::ranges::all_of(query.filters, [&](const std::vector<Condition>& filter) {
    return std::ranges::any_of(filter, [&](const Condition& condition) {
      return meets(table.columns[condition.column].kind, row[condition.column], condition);
    });
  });
}

}  // namespace

Table load_table(const std::string& path) {
  std::ifstream file(path);
  Table table;
  for (std::string line; std::getline(file, line);) table.rows.push_back(split_at_tabs(line));
  if (table.rows.size() < 3) throw std::runtime_error(path + " has no rows");
  for (size_t i = 0; i < table.rows[0].size(); ++i) table.columns.push_back({table.rows[0][i], table.rows[1][i]});
  table.rows.erase(table.rows.begin(), table.rows.begin() + 2);
  return table;
}

std::string folder_of(const Table& table, const Query& query) {
  std::string path;
  for (const std::vector<Condition>& filter : query.filters) {
    for (size_t i = 0; i < filter.size(); ++i) path += (i == 0 ? "" : "~or~") + spelled(table, filter[i]);
    path += '/';
  }
  return query.limit.empty() ? path : path + '@' + query.limit + '~' + std::to_string(query.limit_rows) + '/';
}

std::string view_of(const Table& table, const Query& query) {
  std::string path = folder_of(table, query);
  for (const size_t column : query.columns) path += table.columns[column].name + ',';
  path.pop_back();
  return path;
}

std::string answer(const Table& table, const Query& query) {
  std::vector<const Row*> kept;
  for (const Row& row : table.rows) {
    if (passes(table, row, query)) kept.push_back(&row);
  }
  const auto count = static_cast<ptrdiff_t>(std::min(kept.size(), query.limit_rows));
  if (query.limit == "head") kept.erase(kept.begin() + count, kept.end());
  if (query.limit == "tail") kept.erase(kept.begin(), kept.end() - count);
  std::string text;
  for (const Row* row : kept) {
    for (const size_t column : query.columns) text += ((*row)[column] == kNull ? "" : (*row)[column]) + '\t';
    text.back() = '\n';
  }
  return text;
}

}  // namespace parquetfs::model
