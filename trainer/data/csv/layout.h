#pragma once
// Works out how a table is laid out: its delimiter, its header and where its data starts.

#include <cornu/trainer/data/csv.h>
#include <cornu/trainer/data/csv/records.h>

namespace cornu::data::csv {

struct Layout {
  RecordReader data;  ///< At the first row of data.
  char delimiter = kNoDelimiter;
  bool has_header = false;
  /// A name for each column, which may be empty. Without a header they are "1", "2" and so on.
  std::vector<std::string> names = {};
  /// The line of the first row that looks like data. A fault above it is likely a title or an unusual header.
  int64_t first_plain_line = 0;
};

/// `expected` are names that the header should have, if there is one. `text` and `file` must outlive the result.
Layout find_layout(std::string_view text, std::string_view file, const CsvFormat& format,
                   const std::vector<std::string>& expected);

}  // namespace cornu::data::csv
