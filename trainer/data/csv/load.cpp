#include <cornu/core/format.h>
#include <cornu/trainer/data/csv/features.h>
#include <cornu/trainer/data/csv/text.h>

#include <algorithm>

namespace cornu::data {
namespace csv {
namespace {

/// `value_at` is given row-major positions.
Tensor make_tensor(const TensorSpec& spec, FunctionRef<double(size_t)> value_at) {
  Buffer values = Buffer::allocate(spec.bytes());
  const auto count = static_cast<size_t>(spec.shape.numel());
  with_type(spec.dtype, [&]<class T>(T) {
    for (size_t i = 0; i < count; ++i) values.as<T>()[i] = static_cast<T>(value_at(i));
  });
  return Tensor::adopt(std::move(values), spec);
}

void require_float(std::string_view subject, DType dtype) {
  if (dtype != DType::Float32 && dtype != DType::Float64)
    fail("{}: dtype must be float32 or float64, got {}", subject, dtype);
}

class TableReader {
 public:
  TableReader(const std::string& path, const CsvOptions& options, bool read_targets)
      : options_(options),
        text_(decode_text(io::InputFile(path))),
        layout_(find_layout(text_, path, options.format, expected_names(options))),
        locator_{path, &layout_},
        selection_(select_columns(layout_, options, read_targets, path)),
        numbers_(locator_, options.format.decimal, options.dtype),
        features_(selection_, locator_),
        target_cells_(selection_.targets.size()) {
    require_float(path, options.dtype);
  }

  Table read() {
    read_rows();
    // The targets that are numbers follow the features, since they have a say in the decimal mark.
    std::vector<std::vector<double>> classes(target_cells_.size());
    for (size_t i = 0; i < classes.size(); ++i) classes[i] = read_target(i);
    const std::vector<double> values = numbers_.finish();

    const auto rows = static_cast<int64_t>(rows_);
    if (!options_.schema) selection_.schema.encodings = features_.learn(values);
    Table table{.x = features_.encode(values, options_.dtype), .schema = selection_.schema};
    if (classes.empty()) return table;

    std::vector<const double*> targets;
    const double* next = values.data() + features_.numbers_added();
    for (const std::vector<double>& indices : classes) {
      targets.push_back(indices.empty() ? std::exchange(next, next + rows) : indices.data());
    }
    const bool only_labels = next == values.data() + features_.numbers_added();
    const Shape shape = targets.size() == 1 ? Shape{rows} : Shape{rows, std::ssize(targets)};
    table.y = make_tensor({shape, only_labels ? DType::Int32 : options_.dtype},
                          [&](size_t i) { return targets[i % targets.size()][i / targets.size()]; });
    return table;
  }

 private:
  void read_rows() {
    const bool takes_all = !options_.schema && options_.features.empty();
    std::vector<std::string_view> first_cells;
    Cell last_first_cell;
    for (Record record; layout_.data.next(record); ++rows_) {
      check_width(record, takes_all);
      if (takes_all && record.line() == layout_.first_plain_line) refuse_text_columns(record);
      features_.add(record, numbers_);
      for (size_t i = 0; i < target_cells_.size(); ++i) target_cells_[i].push_back(record.cells[selection_.targets[i]]);
      last_first_cell = record.cells[0];
      first_cells.push_back(last_first_cell.text);
    }
    if (rows_ == 0) fail<FileError>("{}: the table has no rows of data", locator_.file);

    const std::string key = fold(last_first_cell.text);
    const bool says_total = key == "total" || key == "totals" || key == "grand total" || key == "sum";
    if (says_total && std::ranges::count(first_cells, last_first_cell.text) == 1) {
      locator_.refuse(last_first_cell.line, 0, "the last row looks like a row of totals, not a sample; remove it");
    }
  }

  void check_width(const Record& record, bool takes_all) const {
    const std::vector<std::string>& names = layout_.names;
    if (record.cells.size() < names.size() || record.width() > names.size()) {
      const size_t cells = record.width() > names.size() ? record.width() : record.cells.size();
      locator_.refuse(record.line(), std::min(cells, names.size()),
                      strformat("the row has {} cell{}, but the table has {} column{}", cells, cells == 1 ? "" : "s",
                                names.size(), names.size() == 1 ? "" : "s"));
    }
    for (size_t column = 1; takes_all && column < names.size(); ++column) {
      if (names[column].empty() && !record.cells[column].text.empty()) {
        locator_.refuse(record.line(), column, "the cell has a value, but its column has no name");
      }
    }
  }

  /// In a row that looks like data, a word belongs to a whole column of them.
  void refuse_text_columns(const Record& record) const {
    for (size_t i = 0; i < selection_.features.size(); ++i) {
      const size_t column = selection_.features[i];
      const std::string_view text = record.cells[column].text;
      if (selection_.is_category[i] || marks_missing(text) || parse_number(text)) continue;
      locator_.refuse(record.line(), column,
                      strformat("{} is not a number; a column of text must be the target, be named in the option "
                                "\"categories\", or be left out with the option \"features\" (the command's "
                                "--categories and --features)",
                                excerpt(text)));
    }
  }

  /// The class of each row, or nothing if the column holds numbers, which then go to `numbers_`.
  std::vector<double> read_target(size_t i) {
    const size_t column = selection_.targets[i];
    std::vector<std::string>& labels = selection_.schema.targets[i].labels;
    if (!options_.schema || options_.schema->targets.empty()) {
      labels = find_labels(target_cells_[i], column, options_.text_labels, locator_);
    }
    if (!labels.empty()) return index_labels(target_cells_[i], column, labels, locator_);
    if (options_.text_labels) fail("{}: text_labels is set, but the schema has numbers as targets", locator_.file);
    for (const Cell& cell : target_cells_[i]) numbers_.add(cell, column);
    return {};
  }

  CsvOptions options_;
  std::string text_;
  Layout layout_;
  Locator locator_;
  Selection selection_;
  NumberReader numbers_;
  FeatureReader features_;
  std::vector<std::vector<Cell>> target_cells_;
  size_t rows_ = 0;
};

}  // namespace
}  // namespace csv

Table load_csv(const std::string& path, const CsvOptions& options) {
  return csv::TableReader(path, options, true).read();
}

Tensor load_csv_features(const std::string& path, const CsvSchema& schema, const CsvFormat& format, DType dtype) {
  return csv::TableReader(path, {.schema = schema, .dtype = dtype, .format = format}, false).read().x;
}

Tensor encode_row(const CsvSchema& schema, const std::vector<std::pair<std::string, std::string>>& cells, DType dtype) {
  constexpr std::string_view kSubject = "encode_row";
  csv::require_float(kSubject, dtype);
  if (schema.features.empty()) fail("{}: the schema has no features", kSubject);
  csv::Layout layout{.data = csv::RecordReader("", kSubject), .has_header = true};
  csv::Record record;
  for (const auto& [name, text] : cells) {
    layout.names.push_back(csv::tidy(name));
    record.cells.push_back({.text = csv::trim(text)});
  }
  CsvOptions options{.schema = schema};
  options.schema->has_header = true;  // The names of a table without one are "1", "2" and so on.
  try {
    const csv::Selection selection = csv::select_columns(layout, options, false, kSubject);
    const csv::Locator locator{kSubject, &layout};
    csv::NumberReader numbers(locator, '.', dtype);
    csv::FeatureReader features(selection, locator);
    features.add(record, numbers);
    return features.encode(numbers.finish(), dtype);
  } catch (const FileError& error) {
    throw ArgumentError(error.what());
  }
}

bool same_column_name(std::string_view a, std::string_view b) { return csv::fold(a) == csv::fold(b); }

}  // namespace cornu::data
