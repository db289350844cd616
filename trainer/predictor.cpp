#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/storage.h>
#include <cornu/core/thread_state.h>
#include <cornu/trainer/predictor.h>
#include <cornu/trainer/weight_exchange.h>

#include <atomic>
#include <cstring>
#include <mutex>

namespace cornu {
namespace {

/// Holds a flag for one call, and refuses a second caller in place of waiting.
class OnlyCaller {
 public:
  explicit OnlyCaller(std::atomic<bool>& busy) : busy_(busy) {
    if (busy.exchange(true, std::memory_order_acquire)) {
      fail<StateError>("Predictor: two threads called predict at once; give each a Predictor of its own");
    }
  }
  ~OnlyCaller() { busy_.store(false, std::memory_order_release); }
  OnlyCaller(const OnlyCaller&) = delete;
  OnlyCaller& operator=(const OnlyCaller&) = delete;

 private:
  std::atomic<bool>& busy_;
};

template <class Values>
void check_values(std::string_view role, std::initializer_list<Values> given, const std::vector<TensorSpec>& specs) {
  if (given.size() != specs.size()) fail("Predictor: expected {} {}s, got {}", specs.size(), role, given.size());
  for (size_t i = 0; const Values& values : given) {
    const TensorSpec& spec = specs[i];
    if (values.dtype != spec.dtype || values.count != spec.shape.numel()) {
      fail("Predictor: {} {} is {}, so expected {} values of {}, got {} of {}", role, i, spec, spec.shape.numel(),
           spec.dtype, values.count, values.dtype);
    }
    ++i;
  }
}

Program predicting_program(Trainer& model, const SpecTree& inputs, const PredictorOptions& options) {
  const Mode mode = options.mode.value_or(model.mode());
  if (mode == Mode::Eager) fail("Predictor: eager mode compiles nothing; set the option `mode` to graph or jit");
  if (inputs.flatten().empty()) fail("Predictor: expected the shape of at least one input");
  inputs.for_each([](const TensorSpec& spec) {
    if (!spec.shape.is_known()) fail("Predictor: expected every size, the batch's too, got shape {}", spec.shape);
    if (is_half(spec.dtype)) fail("Predictor: {} has no C++ type; give the input as float32", spec.dtype);
  });
  const auto step = [&](const TensorTree& x) {
    return model.predict_step({x}).map([](const Tensor& y) { return ops::cast(y, arithmetic_type(y.dtype())); });
  };
  return {mode, inputs, step, {.threads = options.threads, .on_host = true}};
}

Buffer zeros_for(const TensorSpec& spec) {
  Buffer memory = Buffer::allocate(spec.bytes());
  std::memset(memory.data(), 0, memory.size());
  return memory;
}

}  // namespace

struct Predictor::State {
  State(Trainer& model, const SpecTree& given, const PredictorOptions& options)
      : program(predicting_program(model, given, options)) {}

  /// Copies the variables that the program writes, or those that it only reads.
  void copy_variables(const WeightSet& set, bool those_written) const {
    for (size_t i = 0; const auto& [variable, written] : program.variables()) {
      if (written == those_written) copy_at(nullptr, variable.buffer(), set.memory[i]);
      ++i;
    }
  }

  Program program;
  std::vector<TensorSpec> input_leaves = program.inputs().flatten();
  std::vector<TensorSpec> output_leaves = program.outputs().flatten();
  /// Each call copies its input into these, since making a tensor would allocate.
  Tensors inputs;
  std::vector<Buffer> outputs;
  WeightExchange weights;
  std::atomic<bool> predicting = false;
  /// Among the callers of `update` alone.
  std::mutex updating;
  int64_t version = 0;
};

Predictor::Predictor(Trainer& model, const SpecTree& inputs, const PredictorOptions& options)
    : state_(std::make_unique<State>(model, inputs, options)) {
  State& state = *state_;
  for (const TensorSpec& spec : state.input_leaves) state.inputs.push_back(Tensor::adopt(zeros_for(spec), spec));
  for (const TensorSpec& spec : state.output_leaves) state.outputs.push_back(zeros_for(spec));
  for (const auto& [variable, written] : state.program.variables()) {
    // What the step writes, such as the state of a recurrent layer, goes on from one set to the next.
    const Buffer shared = written ? zeros_for(variable.spec()) : Buffer();
    for (WeightSet& set : state.weights.sets) set.memory.push_back(written ? shared : zeros_for(variable.spec()));
  }

  const WeightSet& first = state.weights.newest();
  state.copy_variables(first, false);
  state.copy_variables(first, true);
  try {
    state.program.run_with(state.inputs, first.memory, state.outputs);
  } catch (const ArgumentError&) {  // NOLINT(bugprone-empty-catch)
    // The model checks its input and refuses zeros. The run has got its working memory all the same.
  }
  state.copy_variables(first, true);
  for (Buffer& output : state.outputs) output = {};
}

Predictor::Predictor(Trainer& model, const Shape& input_shape, const PredictorOptions& options)
    : Predictor(model, SpecTree(TensorSpec{input_shape, arithmetic_type(model.as_layer().compute_dtype())}), options) {}

Predictor::Predictor(Predictor&&) noexcept = default;
Predictor& Predictor::operator=(Predictor&&) noexcept = default;
Predictor::~Predictor() = default;

Predictor::State& Predictor::state() const {
  if (!state_) fail<StateError>("this Predictor was moved from");
  return *state_;
}

const SpecTree& Predictor::inputs() const { return state().program.inputs(); }
const SpecTree& Predictor::outputs() const { return state().program.outputs(); }

int64_t Predictor::predict(Input x, Output y) {
  return predict(std::initializer_list<Input>{x}, std::initializer_list<Output>{y});
}

int64_t Predictor::predict(std::initializer_list<Input> x, std::initializer_list<Output> y) {
  State& state = this->state();
  check_values("input", x, state.input_leaves);
  check_values("output", y, state.output_leaves);
  const OnlyCaller only(state.predicting);
  for (size_t i = 0; const Input& values : x) {
    const Buffer& own = state.inputs[i++].buffer();
    if (own.size() != 0) std::memcpy(own.data(), values.data, own.size());
  }
  for (size_t i = 0; const Output& values : y) state.outputs[i++] = {values.data, values.count * size_of(values.dtype)};
  const WeightSet& weights = state.weights.newest();
  state.program.run_with(state.inputs, weights.memory, state.outputs);
  return weights.version;
}

int64_t Predictor::update() {
  State& state = this->state();
  if (thread_state().trace != nullptr || thread_state().writes != nullptr) {
    fail<StateError>("Predictor: update() can't be part of a step or a Transaction; call it between steps");
  }
  const Lock lock(state.updating);
  WeightSet& set = state.weights.to_fill();
  state.copy_variables(set, false);
  set.version = ++state.version;
  state.weights.offer();
  return state.version;
}

}  // namespace cornu
