#include <cornu/core/format.h>
#include <cornu/core/ops/fused_scan.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/rnn/rnn.h>
#include <cornu/layers/rnn/stacked_rnn_cells.h>
#include <cornu/layers/rnn/steps.h>
#include <cornu/layers/sublayer_config.h>

#include <algorithm>

namespace cornu::layers {
namespace {

const Registration kRNN([] { register_builtin<RNN>("keras.layers", "RNN"); });

Shape with_batch(int64_t batch_size, const Shape& sample) {
  Ints dims = sample.dims();
  dims.insert(dims.begin(), batch_size);
  return dims;
}

/// `fresh` in the rows where `kept`, of shape (batch), is true, and `old` in the others.
Tensor where_kept(const Tensor& kept, const Tensor& fresh, const Tensor& old) {
  const Shape column = with_batch(kept.dim(0), Ints(static_cast<size_t>(fresh.rank() - 1), 1));
  return ops::where(ops::reshape(kept, column), fresh, old);
}

using LoopBody = FunctionRef<ops::ScanResult(const TensorTree& carry, const TensorTree& x)>;

/// What `ops::scan` gives, with the body traced for each step. There must be a step, and `ys` is one tensor or none.
ops::ScanResult unrolled_scan(LoopBody body, TensorTree carry, const TensorTree& xs, bool reverse) {
  const Tree<Tensors> rows = xs.map([](const Tensor& x) { return ops::unstack(x); });
  const size_t length = rows[0].leaf().size();
  Tensors ys(length);
  for (size_t i = 0; i < length; ++i) {
    const size_t step = reverse ? length - 1 - i : i;
    ops::ScanResult result = body(carry, rows.map([&](const Tensors& row) { return row[step]; }));
    carry = std::move(result.carry);
    if (!result.ys.is_none()) ys[step] = result.ys;
  }
  return {std::move(carry), ys.front().defined() ? TensorTree(ops::stack(ys)) : TensorTree()};
}

struct Recurrence {
  Tensor output;
  Tensors states;
};

/// Runs the steps. `xs` holds the inputs and perhaps their mask, with time first.
Recurrence recur(const RNNCell& cell, const RNNCell::Step& step, Tensors carry, const Tensors& xs,
                 const RNNOptions& options) {
  const size_t state_count = carry.size();
  const bool masked = xs.size() > 1;
  // The output follows the states in the carry if it is needed after its step, and the first state can't stand for it.
  const bool repeats_output = masked && !options.zero_output_for_mask;
  const bool carries_output = repeats_output || (!options.return_sequences && (masked || cell.output_shape()));
  if (carries_output) {
    const Shape shape = cell.output_shape().value_or(cell.state_shapes().front());
    carry.push_back(ops::zeros(with_batch(xs[0].dim(1), shape), cell.compute_dtype()));
  }

  const auto body = [&](const TensorTree& carried, const TensorTree& x) -> ops::ScanResult {
    Tensors old = carried.flatten();
    const Tensor old_output = old.back();
    old.resize(state_count);
    auto [fresh, output] = step(x[0], old);
    if (fresh.size() != state_count) fail("its cell has {} states, but its step gave {}", state_count, fresh.size());
    if (!output.defined()) output = fresh.front();
    if (masked) {
      for (size_t i = 0; i < state_count; ++i) fresh[i] = where_kept(x[1], fresh[i], old[i]);
      output = where_kept(x[1], output, repeats_output ? old_output : Tensor(0));
    }
    if (carries_output) fresh.push_back(output);
    return {fresh, options.return_sequences ? TensorTree(output) : TensorTree()};
  };
  const auto scan = cell.has_builtin_step() ? ops::fused_scan : ops::scan;
  const ops::ScanResult result = options.unroll ? unrolled_scan(body, carry, xs, options.go_backwards)
                                                : scan(body, carry, xs, {.reverse = options.go_backwards});

  Tensors states = result.carry.flatten();
  Tensor output = carries_output ? states.back() : states.front();
  states.resize(state_count);
  if (options.return_sequences) {
    output = ops::swapaxes(options.go_backwards ? ops::flip(result.ys, 0) : result.ys.leaf(), 0, 1);
  }
  return {output, states};
}

/// No stored weight vouches for these sizes, so a file could ask for any amount of memory through them.
void require_modest(const RNNOptions& options, const Shape& input, const std::vector<Shape>& states) {
  constexpr int64_t kMostSteps = 100'000;
  constexpr int64_t kMostValues = int64_t{1} << 26;
  if (options.unroll && input[1] > kMostSteps) fail("a file may unroll at most {} steps, got {}", kMostSteps, input[1]);
  if (!options.stateful) return;
  int64_t room = kMostValues;
  for (const Shape& state : states) {
    room -= with_batch(input[0], state).numel();
    if (room < 0) fail("a file may ask for states of at most {} values, got shape {}", kMostValues, input);
  }
}

}  // namespace

std::vector<std::string_view> RNNCell::call_parameters() const { return {"inputs", "states"}; }

Tensors RNNCell::get_initial_state(int64_t batch_size) const {
  Tensors states;
  for (const Shape& shape : state_shapes())
    states.push_back(ops::zeros(with_batch(batch_size, shape), compute_dtype()));
  return states;
}

Tensors RNNCell::checked_states(const TensorTree& states, int64_t batch_size) const {
  Tensors given = states.is_none() ? get_initial_state(batch_size) : states.flatten();
  std::vector<Shape> expected = state_shapes();
  if (expected.empty()) fail("a cell must have a state");
  for (Shape& shape : expected) shape = with_batch(batch_size, shape);
  if (!std::ranges::equal(given, expected, {}, &Tensor::shape)) {
    fail("expected {} states of shapes [{}], got {}", expected.size(), join(expected), specs_of(given));
  }
  for (Tensor& state : given) state = ops::cast(state, compute_dtype()).with_mask({});
  return given;
}

TensorTree RNNCell::call(const TensorTree& inputs, const CallOptions& options) {
  const Tensor x = ops::cast(inputs, compute_dtype());
  const Step step = begin_sequence(x.shape(), options.training);
  const auto [states, output] = step(x, checked_states(options.tensor("states"), x.dim(0)));
  return TensorTree::list({output.defined() ? output : states.front(), states});
}

RNN::RNN(const Ref<RNNCell>& cell, const RNNOptions& options) : Layer(options), options_(options) {
  if (!cell) fail("RNN: cell must be a recurrent cell, such as an LSTMCell");
  if (cell->activity_regularizer()) fail("RNN: give the activity_regularizer to the layer, and not to its cell");
  cell_ = add_layer("cell", cell);
  set_supports_masking(true);
  set_input_spec({.min_rank = 3});
}

RNN::RNN(std::initializer_list<Ref<RNNCell>> cells, const RNNOptions& options)
    : RNN(StackedRNNCells(cells, {.dtype = options.dtype}), options) {}

RNN RNN::from_config(const Config& config) {
  ConfigReader reader(config);
  const Ref<Layer> cell = detail::read_sublayer(reader.take<Config>("cell"));
  return RNN(cell.as<RNNCell>(), reader.finish<RNNOptions>());
}

Config RNN::config_with_own_cell() const {
  Config config = write_options(options_, Layer::get_config());
  const Config arguments = cell_->get_config();
  for (const std::string& key : arguments.keys()) {
    if (config.find(key) == nullptr) config.set(key, arguments[key]);
  }
  config.set("activity_regularizer", write_config(activity_regularizer()));
  return config;
}

Config RNN::get_config() const {
  Config config = write_options(options_, Layer::get_config());
  config.set("cell", detail::write_sublayer(cell_));
  return config;
}

std::vector<std::string_view> RNN::call_parameters() const { return {"sequences", "initial_state"}; }

void RNN::reset_state() {
  for (const Variable& state : states_) state.assign(ops::zeros(state.shape(), state.dtype()));
}

void RNN::build(const SpecTree& inputs) {
  const Shape& shape = inputs.leaf().shape;
  if (options_.unroll && shape[1] == kUnknown) fail("unroll needs a known number of steps, got shape {}", shape);
  if (options_.stateful && shape[0] == kUnknown) {
    fail("stateful needs a fixed batch size: give the Input a batch_size, got shape {}", shape);
  }
  cell_->build_for(detail::without_steps(shape));
  if (UninitializedWeights::active()) require_modest(options_, shape, cell_->state_shapes());
  states_.clear();
  if (options_.stateful) {
    for (const Tensor& state : cell_->checked_states({}, shape[0])) {
      states_.emplace_back(state, VariableOptions{.name = name() + "/rnn_state", .trainable = false});
    }
  }
  InputSpec spec{.rank = shape.rank()};
  for (int64_t axis = 2; axis < shape.rank(); ++axis) {
    if (shape[axis] != kUnknown) spec.axes.emplace_back(axis, shape[axis]);
  }
  set_input_spec(std::move(spec));
}

Tensors RNN::first_states(const TensorTree& given, int64_t batch_size) const {
  if (states_.empty()) return cell_->checked_states(given, batch_size);
  if (const int64_t fixed = states_.front().shape()[0]; batch_size != fixed) {
    fail("it is stateful and holds states for batches of {} rows, got {}", fixed, batch_size);
  }
  return given.is_none() ? Tensors(states_.begin(), states_.end()) : cell_->checked_states(given, batch_size);
}

TensorTree RNN::call(const TensorTree& inputs, const CallOptions& options) {
  const Tensor x = ops::cast(inputs, cell_->compute_dtype());
  if (x.dim(1) == 0) fail("expected at least one step, got shape {}", x.shape());
  Tensors xs = {ops::swapaxes(x, 0, 1)};
  if (!options.mask.is_none()) {
    // A step counts if any part of it does.
    Tensor kept = ops::cast(detail::mask_by_step(options.mask, x.shape()), DType::Bool);
    while (kept.rank() > 2) kept = ops::any(kept, -1);
    xs.push_back(kept);
  }

  const Tensors first = first_states(options.tensor("initial_state"), x.dim(0));
  const AutocastScope autocast(cell_->compute_dtype());
  const RNNCell::Step step = cell_->begin_sequence(detail::without_steps(x.shape()), options.training);
  auto [output, states] = recur(*cell_, step, first, xs, options_);
  for (size_t i = 0; i < states_.size(); ++i) states_[i].assign(states[i]);

  output = ops::cast(output, compute_dtype());
  if (!options_.return_state) return output;
  Tensors outputs = {output};
  for (const Tensor& state : states) outputs.push_back(ops::cast(state, compute_dtype()));
  return outputs;
}

TensorTree RNN::compute_mask(const TensorTree& /*inputs*/, const TensorTree& mask) {
  if (mask.is_none() || !options_.return_sequences) return {};
  if (!options_.return_state) return mask;
  Tensors masks(cell_->state_shapes().size() + 1);
  masks.front() = mask;
  return masks;
}

}  // namespace cornu::layers
