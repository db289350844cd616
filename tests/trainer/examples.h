#pragma once
// Small models, sources and callbacks for the trainer's tests.

#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/trainer/trainer.h>

#include "tests/support/support.h"

#include <gmock/gmock.h>

namespace cornu::testing {

inline const layers::DenseOptions& all_ones() {
  static const layers::DenseOptions kOptions{.use_bias = false, .kernel_initializer = "ones"};
  return kOptions;
}

/// A model is just a layer with Trainer mixed in. Its weights start at 1.
class ExampleModel : public layers::Dense, public Trainer {
 public:
  explicit ExampleModel(int64_t units) : Dense(units, all_ones()) {}
};

/// A model whose call is a function.
class FunctionModel : public Layer, public Trainer {
 public:
  using Function = std::function<TensorTree(const TensorTree&)>;

  explicit FunctionModel(Function function = std::identity(), std::vector<std::string> names = {})
      : function_(std::move(function)), names_(std::move(names)) {}

  std::vector<std::string> output_names() const override { return names_; }

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& /*options*/) override { return function_(inputs); }

 private:
  Function function_;
  std::vector<std::string> names_;
};

/// Values as a tensor of shape (N, 1).
inline Tensor column(const std::vector<float>& values) { return {values, {std::ssize(values), 1}}; }

/// 0, 1, 2... as a tensor of shape (N, 1).
inline Tensor row_numbers(int64_t rows) { return ops::reshape(ops::arange(rows, {}, {}, DType::Float32), {rows, 1}); }

inline ::testing::AssertionResult same_weights(const Layer& actual, const Tensors& expected) {
  const Tensors weights = actual.get_weights();
  if (weights.size() != expected.size()) return ::testing::AssertionFailure() << "the numbers of weights differ";
  for (size_t i = 0; i < weights.size(); ++i) {
    if (auto result = same_bits(weights[i], expected[i]); !result) return result << " in weight " << i;
  }
  return ::testing::AssertionSuccess();
}

inline auto near(const std::vector<double>& expected, double tolerance = 1e-4) {
  return ::testing::Pointwise(::testing::DoubleNear(tolerance), expected);
}

/// Tensors as a source that does not tell its length.
class RowSource : public DataSource {
 public:
  RowSource(Tensor x, Tensor y, int64_t batch_size) : x_(std::move(x)), y_(std::move(y)), batch_size_(batch_size) {}

  std::unique_ptr<BatchIterator> iterate(int64_t pass) const override {
    passes.push_back(pass);
    return std::make_unique<Iterator>(*this);
  }
  bool is_infinite() const override { return repeats; }

  bool repeats = false;
  /// The batch of each pass that throws instead.
  int64_t fails_at = -1;
  mutable Ints passes;

 private:
  class Iterator : public BatchIterator {
   public:
    explicit Iterator(const RowSource& source) : source_(&source) {}

    std::optional<Batch> next() override {
      if (count_ == source_->fails_at) throw std::runtime_error("the disk is on fire");
      int64_t first = count_++ * source_->batch_size_;
      if (source_->repeats) first %= source_->x_.dim(0);
      if (first >= source_->x_.dim(0)) return std::nullopt;
      const Slice rows{first, first + source_->batch_size_};
      return Batch{source_->x_[rows], source_->y_[rows]};
    }

   private:
    const RowSource* source_;
    int64_t count_ = 0;
  };

  Tensor x_;
  Tensor y_;
  int64_t batch_size_;
};

/// Notes the train batch hooks, and runs a function after each execution.
class BatchSpy : public Callback {
 public:
  void on_train_batch_begin(int64_t batch) override { begins.push_back(batch); }
  void on_train_batch_end(int64_t batch, const Logs& logs) override {
    ends.push_back(batch);
    if (after) after(model(), batch, logs);
  }

  Ints begins;
  Ints ends;
  std::function<void(Trainer&, int64_t, const Logs&)> after;
};

}  // namespace cornu::testing
