#pragma once
// The inside of a Dataset.

#include <cornu/core/data_source.h>
#include <cornu/trainer/data/array.h>

#include <functional>

namespace cornu::data {

using Iterator = std::unique_ptr<BatchIterator>;

/// Rows that can be read in any order, and the order in which a pass takes them.
struct RowView {
  /// From a position in the pass to a row of the data.
  using Order = std::function<int64_t(int64_t)>;

  /// The batch of these rows. Copies of it share the data.
  std::function<Batch(std::span<const int64_t> rows)> gather;
  int64_t count = 0;
  std::function<Order(int64_t pass)> order = [](int64_t) -> Order { return [](int64_t position) { return position; }; };

  /// A pass in batches of `size` rows. Of each that has a row for every rank, it reads only the share.
  Iterator iterate(int64_t pass, int64_t size, const Share& share = {}) const;
  /// `new_count` of these rows. `pick` gives for each pass the positions in this view.
  RowView select(int64_t new_count, std::function<Order(int64_t pass)> pick) const;
};

/// One step of a pipeline, with all before it. An iterator owns what it needs, so it may outlive its stage.
struct Stage {
  /// A stage that does not treat each sample on its own asks its input for whole batches.
  using Start = std::function<Iterator(int64_t pass, const Share& share)>;

  Start start;
  std::optional<int64_t> size = {};
  bool infinite = false;
  bool single_rows = false;          ///< Whether each element is one sample.
  std::optional<RowView> rows = {};  ///< Set while the elements can be read in any order.

  /// The rows one by one.
  static Stage of(const RowView& rows);
  /// The same number and kind of elements, made by `new_start`.
  Stage with_start(Start new_start) const { return {std::move(new_start), size, infinite, single_rows}; }
};

/// An iterator that calls `step` until it first gives nothing.
template <class F>
Iterator make_iterator(F step) {
  class Steps final : public BatchIterator {
   public:
    explicit Steps(F&& step) : step_(std::move(step)) {}
    std::optional<Batch> next() override {
      if (ended_) return std::nullopt;
      std::optional<Batch> batch = step_();
      ended_ = !batch;
      return batch;
    }

   private:
    F step_;
    bool ended_ = false;
  };
  return std::make_unique<Steps>(std::move(step));
}

/// A random order of [0, count) that takes no memory.
RowView::Order random_order(int64_t count, int64_t seed);

/// The number of samples in a batch. Tensors that disagree are an error.
int64_t count_samples(const Batch& batch);
/// The samples of all these as one batch. This and `regroup` keep the masks of `x`.
Batch join_batches(std::span<const Batch> batches);
/// The samples of `input` in batches of `size`.
Iterator regroup(Iterator input, int64_t size, bool drop_remainder);

/// `function`, if there is one, of each element of `input`, in order. `threads` threads work up to `ahead` elements
/// ahead of the consumer. Only one of them is inside `input` at a time.
Iterator run_in_background(Iterator input, std::function<Batch(Batch)> function, int threads, int64_t ahead);

}  // namespace cornu::data
