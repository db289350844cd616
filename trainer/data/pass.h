#pragma once

#include <cornu/core/data_source.h>

#include <iterator>

namespace cornu::data {

/// One pass over a Dataset, for a `for` loop. It can be gone through once, and may outlive the Dataset.
class Pass {
 public:
  /// An input iterator.
  struct Cursor {
    using value_type = Batch;           // NOLINT(readability-identifier-naming)
    using difference_type = ptrdiff_t;  // NOLINT(readability-identifier-naming)

    Batch& operator*() const { return pass->current_.value(); }
    Cursor& operator++() {
      pass->current_ = pass->batches_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return !pass->current_; }

    Pass* pass;
  };

  explicit Pass(std::unique_ptr<BatchIterator> batches) : batches_(std::move(batches)) {}

  /// Fetches the first batch that has not been seen yet.
  Cursor begin() { return ++Cursor{this}; }
  static std::default_sentinel_t end() { return {}; }

 private:
  std::unique_ptr<BatchIterator> batches_;
  std::optional<Batch> current_;
};

}  // namespace cornu::data
