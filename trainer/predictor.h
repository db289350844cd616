#pragma once

#include <cornu/trainer/trainer.h>

#include <ranges>

namespace cornu {

/// The caller's memory for one input or output: any contiguous range of numbers, such as an array, a vector or a span.
template <class Byte>
struct ValuesAt {
  template <std::ranges::contiguous_range Range, class T = std::ranges::range_value_t<Range>>
    requires Element<T> &&
                 (std::is_const_v<Byte> || (std::ranges::output_range<Range, T> && std::ranges::borrowed_range<Range>))
  ValuesAt(Range&& values)  // NOLINT(bugprone-forwarding-reference-overload)
      : data(reinterpret_cast<Byte*>(std::ranges::data(values))),
        count(std::ranges::ssize(values)),
        dtype(dtype_of<T>) {}

  Byte* data;
  int64_t count;
  DType dtype;
};

struct PredictorOptions {
  /// With more than one, a call waits for the library's workers, or does without them while another call has them.
  int threads = 1;
  /// Graph or jit. By default the model's.
  std::optional<Mode> mode = std::nullopt;
};

/// A model's `predict_step`, compiled ahead for one set of shapes, with its own copy of the weights. One thread
/// predicts while another trains the model and calls `update`. It runs on the host whatever the backend, and may
/// outlive the model.
class Predictor {
 public:
  using Input = ValuesAt<const std::byte>;
  using Output = ValuesAt<std::byte>;

  /// Compiles, copies the weights, and runs once on zeros. The shapes include the batch axis. The model must not be
  /// training meanwhile.
  Predictor(Trainer& model, const SpecTree& inputs, const PredictorOptions& options = {});
  /// The same for one input, of float64 for a model of that type and else of float32.
  Predictor(Trainer& model, const Shape& input_shape, const PredictorOptions& options = {});
  Predictor(Predictor&&) noexcept;
  Predictor& operator=(Predictor&&) noexcept;
  ~Predictor();

  const SpecTree& inputs() const;
  /// An output of float16 or bfloat16 comes as float32.
  const SpecTree& outputs() const;

  /// Fills `y` from `x` with the newest weights, and returns their version. Types and sizes must be those of `inputs()`
  /// and `outputs()`. It waits for no lock, and Cornu's own code allocates nothing. One thread may call it at a time.
  int64_t predict(Input x, Output y);
  /// The same for several inputs or outputs, in the order of their leaves.
  int64_t predict(std::initializer_list<Input> x, std::initializer_list<Output> y);

  /// Copies the model's present weights, which `predict` takes up all at once, and returns their version. The first
  /// weights are version 0. Call it between steps, on the thread that trains.
  int64_t update();

 private:
  struct State;
  State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace cornu
