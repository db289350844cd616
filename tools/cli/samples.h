#pragma once
// The data of a request, arranged as its model takes it.

#include <cornu/tools/cli/model.h>
#include <cornu/trainer/data/dataset.h>
#include <cornu/trainer/data/images/files.h>

namespace cornu::cli {

struct Samples {
  data::ArrayTree x;
  data::ArrayTree y;
  data::ArrayTree sample_weight;
  /// That of the table, or else the one that the model came with.
  std::optional<data::CsvSchema> schema;
  /// Whether to read a batch at a time from disk.
  bool streamed = false;
  /// Set for a folder of pictures. `x` then holds the numbers of these files, and `y` those of their classes.
  std::shared_ptr<const data::ImageFiles> pictures;
  /// Turns batches of `x` and `y` into what the model takes. Empty if they are that already.
  std::function<Dataset(const Dataset&)> decode;

  /// The samples one by one.
  Dataset rows() const { return Dataset::from_arrays(x, y, sample_weight); }
  /// Batches of some of `rows()`, which are read while the step before them runs.
  Dataset in_batches(const Dataset& some, std::optional<int64_t> batch_size) const;
  /// All of them as tensors, mapped where that can be done.
  Batch load() const;
};

/// Whether the targets of a table are read.
enum class Targets : uint8_t { Needed, Unused };

/// Opens the files. A table is read by `schema` if there is one.
Samples open_samples(const SampleFiles& files, const Request& request, const Model& model,
                     const std::optional<data::CsvSchema>& schema, Targets targets);

}  // namespace cornu::cli
