#pragma once
// Tables of numbers and labels, as spreadsheets and people save them. What is missing or ambiguous is a FileError with
// the line and the column; nothing is guessed. The process's locale has no effect.

#include <cornu/core/config.h>
#include <cornu/core/tensor.h>

#include <optional>
#include <string>
#include <vector>

namespace cornu::data {

/// How a table is written. What is left unset is worked out from the file.
struct CsvFormat {
  std::optional<char> delimiter = {};
  std::optional<char> decimal = {};  ///< '.' or ','. The other one may then group thousands.
  std::optional<bool> header = {};   ///< Whether a row names the columns.
  int64_t skip_lines = 0;            ///< Lines to pass over at the top.
};

/// What a model learned from: keep it with the model, and later tables are read the same way.
struct CsvSchema {
  /// A column to predict.
  struct Target {
    std::string name;
    std::vector<std::string> labels = {};  ///< The text of class 0, 1 and so on. Empty if the column holds numbers.
    bool operator==(const Target&) const = default;
  };

  /// What was learned of a feature.
  struct Encoding {
    /// The commonest first. The feature becomes a one-hot row: a place for all unknown ones, and then one for each.
    std::vector<std::string> categories = {};
    bool integers = false;  ///< Whether the categories are, so that "7.0" is "7".
    double mean = 0;        ///< Of a column of numbers.
    double deviation = 1;   ///< The standard deviation, or 1 if the column is constant.

    bool is_category() const { return !categories.empty(); }
    bool operator==(const Encoding&) const = default;
  };

  bool has_header = true;                  ///< If not, the columns are named "1", "2" and so on.
  std::vector<std::string> columns = {};   ///< All of them: the order that a later table without a header must have.
  std::vector<std::string> features = {};  ///< In the order of the model's input.
  std::vector<Target> targets = {};
  bool fill_missing = false;  ///< This and the next are as in CsvOptions.
  bool standardize = false;
  std::vector<Encoding> encodings = {};  ///< One for each feature, or none if all are numbers that stay as they are.

  /// The number of values that a row becomes.
  int64_t width() const;
  /// Throws if its parts don't fit together.
  void check() const;
  Config get_config() const;
  static CsvSchema from_config(const Config& config);
  bool operator==(const CsvSchema&) const = default;
};

/// Options of `load_csv`. A column is given by its name, in any letter case, or by its position, counted from 1.
struct CsvOptions {
  std::vector<std::string> target = {};    ///< With a schema, needed only if this table names its targets otherwise.
  std::vector<std::string> features = {};  ///< By default all other columns. Not together with a schema.
  /// The features that hold text or integer categories. This and the next two are also left to a schema, if there is
  /// one.
  std::vector<std::string> categories = {};
  /// A feature's cell that is empty, or says "NA" or the like, becomes the column's mean, or the unknown category.
  /// Without this it is an error, as it always is for a target.
  bool fill_missing = false;
  /// Gives each column of numbers among the features a mean of 0 and a deviation of 1, in double, before the cast.
  bool standardize = false;
  std::optional<CsvSchema> schema =
      {};  ///< That of an earlier table, whose column order, encodings and classes then hold.
  /// Takes every target cell as a label, just as written: also numbers, "NA", and "a" beside "A".
  bool text_labels = false;
  DType dtype = DType::Float32;  ///< float32 or float64.
  CsvFormat format = {};
};

/// A table as tensors.
struct Table {
  Tensor x;  ///< (rows, schema.width()).
  /// (rows,) for one target and (rows, targets) for several; undefined for none. Labels are numbered in sorted order,
  /// and `y` is int32 if it holds nothing else.
  Tensor y;
  CsvSchema schema;
};

/// Reads a table.
Table load_csv(const std::string& path, const CsvOptions& options = {});
/// Reads the schema's features alone, for `predict`. The targets may be blank or absent.
Tensor load_csv_features(const std::string& path, const CsvSchema& schema, const CsvFormat& format = {},
                         DType dtype = DType::Float32);

/// One sample as a model's input, of shape (1, width), from the text of each feature by its name. Numbers have decimal
/// points. Other entries are passed over, as other columns of a table are. A fault is an ArgumentError.
Tensor encode_row(const CsvSchema& schema, const std::vector<std::pair<std::string, std::string>>& cells,
                  DType dtype = DType::Float32);

/// Whether two names are the same but for letter case, spacing and the form of their accents.
bool same_column_name(std::string_view a, std::string_view b);

/// Options of `save_csv`. Each may be left empty.
struct SaveCsvOptions {
  std::vector<std::string> header = {};     ///< A name for each column, those of the next two included.
  std::vector<std::string> row_names = {};  ///< A text for each row, which goes first.
  std::vector<std::string> labels = {};     ///< A text for each row, which goes last.
};

/// Writes a row for each sample, atomically, with the fewest digits that read back as the same values. Further axes are
/// flattened. A name or a label that a spreadsheet would take for a formula gets an apostrophe in front.
void save_csv(const std::string& path, const Tensor& values, const SaveCsvOptions& options = {});

}  // namespace cornu::data
