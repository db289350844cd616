#pragma once
// The data of a request, arranged as its model takes it.

#include <cornu/tools/cli/model.h>
#include <cornu/trainer/data/dataset.h>

namespace cornu::cli {

struct Samples {
  data::ArrayTree x;
  data::ArrayTree y;
  data::ArrayTree sample_weight;
  /// That of the table, or else the one that the model came with.
  std::optional<data::CsvSchema> schema;
  /// Whether to read a batch at a time from disk.
  bool streamed = false;

  /// The samples one by one.
  Dataset rows() const { return Dataset::from_arrays(x, y, sample_weight); }
  /// All of them as tensors, mapped where that can be done.
  Batch load() const;
};

/// Whether the targets of a table are read.
enum class Targets : uint8_t { Needed, Unused };

/// Opens the files. A table is read by `schema` if there is one.
Samples open_samples(const SampleFiles& files, const Request& request, const Model& model,
                     const std::optional<data::CsvSchema>& schema, Targets targets);

/// Batches that are read while the step before them runs.
Dataset in_batches(const Dataset& rows, std::optional<int64_t> batch_size);

}  // namespace cornu::cli
