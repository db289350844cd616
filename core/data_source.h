#pragma once

#include <cornu/core/share.h>
#include <cornu/core/tree.h>

#include <memory>
#include <optional>

namespace cornu {

/// Inputs, with targets and weights if there are any. Every tensor has the samples on its first axis.
struct Batch {
  TensorTree x = {};
  TensorTree y = {};
  TensorTree sample_weight = {};
  /// If not 0, the tensors hold only one rank's share of a batch of so many rows.
  int64_t whole_rows = 0;
};

/// One pass over a DataSource.
class BatchIterator {
 public:
  virtual ~BatchIterator() = default;
  /// The next batch, or nothing at the end. An exception reaches the caller of `fit`.
  virtual std::optional<Batch> next() = 0;
};

/// Batches for `fit`, `evaluate` and `predict`, when the data is not one set of tensors in memory.
class DataSource {
 public:
  virtual ~DataSource() = default;
  /// Starts at the first batch. `pass` counts from 0; a source that shuffles derives its order from it.
  virtual std::unique_ptr<BatchIterator> iterate(int64_t pass) const = 0;
  /// The same for one rank of a DataParallel. A source may leave the other ranks' rows out of any batch, and set its
  /// `whole_rows`.
  virtual std::unique_ptr<BatchIterator> iterate_share(int64_t pass, const Share& /*share*/) const {
    return iterate(pass);
  }
  /// The number of batches in a pass, if that is known and finite.
  virtual std::optional<int64_t> size() const { return std::nullopt; }
  /// Whether a pass never ends, so that the caller must say how many steps to take.
  virtual bool is_infinite() const { return false; }
};

}  // namespace cornu
