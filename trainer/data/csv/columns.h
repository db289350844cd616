#pragma once
// Decides which columns of a table are features and which are targets.

#include <cornu/trainer/data/csv/layout.h>

namespace cornu::data::csv {

/// Places in a row, counted from 0, and the schema that they amount to. Labels and encodings that are new are still to
/// be learned.
struct Selection {
  std::vector<size_t> features;
  std::vector<size_t> targets;
  CsvSchema schema;
  std::vector<bool> is_category = {};  ///< For each feature.
};

/// The names by which the header can be recognised.
std::vector<std::string> expected_names(const CsvOptions& options);

/// With `read_targets` false, those of the schema are not looked for.
Selection select_columns(const Layout& layout, const CsvOptions& options, bool read_targets, std::string_view file);

}  // namespace cornu::data::csv
