#pragma once
// Columns whose cells name one of a few things. A cell that marks a missing value names none.

#include <cornu/trainer/data/csv/cells.h>

namespace cornu::data::csv {

/// The categories that these cells have.
CsvSchema::Encoding learn_categories(const std::vector<Cell>& cells, size_t column, const Locator& locator);

/// For each cell, its category's place counted from 1. It is 0 for a missing one, and with a warning for an unknown
/// one.
std::vector<int32_t> index_categories(const std::vector<Cell>& cells, size_t column,
                                      const CsvSchema::Encoding& encoding, const Locator& locator);

}  // namespace cornu::data::csv
