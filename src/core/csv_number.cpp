// Numbers as spreadsheets write them in any country.

#include <fmt/format.h>

#include <algorithm>

#include "core/csv.hpp"
#include "core/text.hpp"

namespace assay {
namespace {

bool is_grouped_in_threes(std::string_view digits, char mark) {
  if (digits.starts_with('-') || digits.starts_with('+')) digits.remove_prefix(1);
  const auto groups = split(digits, mark);
  return !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(), [](std::string_view group) { return group.size() == 3; });
}

// Thousands may be grouped by whichever of the point and the comma is not the decimal mark, by spaces or by
// apostrophes.
std::optional<double> read_with_decimal_mark(std::string text, char decimal_mark) {
  const char other_mark = decimal_mark == '.' ? ',' : '.';
  const std::size_t whole_length = std::min(text.find(decimal_mark), text.size());
  std::string whole = text.substr(0, whole_length);
  for (const std::string_view mark : {"\u202F", "\u2019", " ", "'"})
    whole = replace_all(std::move(whole), mark, {&other_mark, 1});
  const bool is_grouped = whole.find(other_mark) != std::string::npos;
  if (is_grouped && (!is_grouped_in_threes(whole, other_mark) || whole.find_first_of("eE") != std::string::npos))
    return std::nullopt;
  std::erase(whole, other_mark);
  if (whole_length < text.size()) text[whole_length] = '.';
  return parse_number(whole + text.substr(whole_length));
}

// For a cell such as 1,234 or 1.234. Other columns may hold text, so they can raise a doubt but never settle one.
std::optional<char> settled_decimal_mark(const CsvTable& table, std::size_t column, std::string_view cell) {
  const CsvNotation own = column < table.notations.size() ? table.notations[column] : CsvNotation{};
  if (own.has_decimal_commas && own.has_decimal_points) return std::nullopt;
  if (own.has_decimal_commas) return ',';
  // Where decimals take a comma, spreadsheets separate cells with something else.
  if (own.has_decimal_points || table.separator == ',') return '.';
  if (contains(cell, ",") || std::ranges::any_of(table.notations, &CsvNotation::has_decimal_commas))
    return std::nullopt;
  return '.';
}

}  // namespace

void CsvNotation::learn_from(const std::string& cell) {
  const bool may_teach = (!has_decimal_commas && contains(cell, ",")) || (!has_decimal_points && contains(cell, "."));
  if (!may_teach || cell.find_first_of("+-0123456789") != 0) return;
  const bool suits_point = read_with_decimal_mark(cell, '.').has_value();
  const bool suits_comma = read_with_decimal_mark(cell, ',').has_value();
  has_decimal_points = has_decimal_points || (suits_point && !suits_comma);
  has_decimal_commas = has_decimal_commas || (suits_comma && !suits_point);
}

std::optional<double> CsvTable::number(const CsvRow& row, std::size_t column_index) const {
  const std::string& cell = row.cells.at(column_index);
  if (cell.empty()) return std::nullopt;
  if (const auto whole = parse_integer(cell)) return static_cast<double>(*whole);
  const auto by_point = read_with_decimal_mark(cell, '.');
  const auto by_comma = read_with_decimal_mark(cell, ',');
  if (by_point.has_value() != by_comma.has_value()) return by_point ? by_point : by_comma;
  if (by_point && by_point == by_comma) return by_point;
  if (const auto mark = by_point ? settled_decimal_mark(*this, column_index, cell) : std::nullopt)
    return mark == '.' ? by_point : by_comma;
  const std::string what = fmt::format("{} in column {}", in_quotes(cell), in_quotes(header.cells[column_index]));
  const Place place{file, row.line};
  if (!by_point) throw InputError(place, what + " is not a number", "Write digits only");
  throw InputError(place, what + " is ambiguous: the mark may be for decimals or for thousands",
                   "Write every number with a decimal point and no grouping");
}

}  // namespace assay
