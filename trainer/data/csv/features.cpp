#include <cornu/core/format.h>
#include <cornu/trainer/data/csv/categories.h>
#include <cornu/trainer/data/csv/features.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace cornu::data::csv {

FeatureReader::FeatureReader(const Selection& selection, const Locator& locator)
    : selection_(&selection),
      locator_(locator),
      width_in_numbers_(std::ranges::count(selection.is_category, false)),
      cells_(selection.features.size()) {}

void FeatureReader::add(const Record& record, NumberReader& numbers) {
  const bool fill = selection_->schema.fill_missing;
  for (size_t i = 0; i < cells_.size(); ++i) {
    const size_t column = selection_->features[i];
    const Cell& cell = record.cells[column];
    if (selection_->is_category[i]) {
      if (!fill && marks_missing(cell.text)) locator_.refuse_missing(cell, column, true);
      cells_[i].push_back(cell);
    } else {
      numbers.add(cell, column, fill ? Missing::Fill : Missing::CouldFill);
    }
  }
  lines_.push_back(record.line());
}

CsvSchema::Encoding FeatureReader::learn_numbers(std::span<const double> numbers, size_t place, size_t column) const {
  std::vector<double> values;
  for (size_t at = place; at < numbers_added(); at += width_in_numbers_) {
    if (!std::isnan(numbers[at])) values.push_back(numbers[at]);
  }
  if (values.empty()) locator_.refuse(lines_[0], column, kEmptyColumn);
  // Sums of differences keep the digits of values such as timestamps, and give a constant column exactly 0.
  const auto count = static_cast<double>(values.size());
  double shift = 0;
  for (const double value : values) shift += value - values[0];
  const double mean = values[0] + (shift / count);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  if (!std::isfinite(squares))
    locator_.refuse(lines_[0], column, "the column's values are too large for their variance");
  const double deviation = std::sqrt(squares / count);
  return {.mean = mean, .deviation = deviation > 0 ? deviation : 1};
}

std::vector<CsvSchema::Encoding> FeatureReader::learn(std::span<const double> numbers) const {
  const CsvSchema& schema = selection_->schema;
  std::vector<CsvSchema::Encoding> encodings;
  if (!schema.fill_missing && !schema.standardize && width_in_numbers_ == cells_.size()) return encodings;
  for (size_t i = 0, place = 0; i < cells_.size(); ++i) {
    const size_t column = selection_->features[i];
    encodings.push_back(selection_->is_category[i] ? learn_categories(cells_[i], column, locator_)
                                                   : learn_numbers(numbers, place++, column));
  }
  return encodings;
}

Tensor FeatureReader::encode(std::span<const double> numbers, DType dtype) const {
  const CsvSchema& schema = selection_->schema;
  std::vector<std::vector<int32_t>> places(cells_.size());
  for (size_t i = 0; i < cells_.size(); ++i) {
    if (selection_->is_category[i])
      places[i] = index_categories(cells_[i], selection_->features[i], schema.encodings[i], locator_);
  }
  const auto encode_number = [&](double given, size_t row, size_t i) {
    const double value = std::isnan(given) ? schema.encodings[i].mean : given;
    if (!schema.standardize) return value;
    const double standard = (value - schema.encodings[i].mean) / schema.encodings[i].deviation;
    if (!fits_type(standard, dtype)) {
      locator_.refuse(lines_[row], selection_->features[i],
                      strformat("{} is too large for {} once standardised", value, dtype));
    }
    return standard;
  };

  const TensorSpec spec{{std::ssize(lines_), schema.width()}, dtype};
  const Buffer encoded = Buffer::allocate(spec.bytes());
  with_type(dtype, [&]<class T>(T) {
    const double* next = numbers.data();
    T* out = encoded.as<T>();
    for (size_t row = 0; row < lines_.size(); ++row) {
      for (size_t i = 0; i < cells_.size(); ++i) {
        if (!selection_->is_category[i]) {
          *out++ = static_cast<T>(encode_number(*next++, row, i));
          continue;
        }
        T* const first = std::exchange(out, std::fill_n(out, schema.encodings[i].categories.size() + 1, T(0)));
        first[places[i][row]] = T(1);
      }
    }
  });
  return Tensor::adopt(encoded, spec);
}

}  // namespace cornu::data::csv
