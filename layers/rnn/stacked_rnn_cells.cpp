#include <cornu/core/format.h>
#include <cornu/core/ops/creation.h>
#include <cornu/layers/rnn/stacked_rnn_cells.h>
#include <cornu/layers/sublayer_config.h>

#include <map>

namespace cornu::layers {
namespace {

const Registration kStackedRNNCells([] { register_builtin<StackedRNNCells>("keras.layers", "StackedRNNCells"); });

Shape sample_output_of(const RNNCell& cell) {
  const std::vector<Shape> states = cell.state_shapes();
  if (states.empty()) fail("a cell must have a state");
  return cell.output_shape().value_or(states.front());
}

/// The shape that a cell gives the next one.
Shape shape_after(const RNNCell& cell, const Shape& input) {
  Ints dims = sample_output_of(cell).dims();
  dims.insert(dims.begin(), input[0]);
  return dims;
}

}  // namespace

StackedRNNCells::StackedRNNCells(const std::vector<Ref<RNNCell>>& cells, const LayerOptions& options)
    : RNNCell(options), cells_(cells) {
  if (cells.empty()) fail("StackedRNNCells: cells must hold at least one cell");
  // A weights file names the items of a list by their class and a count.
  std::map<std::string, int64_t> counts;
  for (const Ref<RNNCell>& cell : cells) {
    if (!cell) fail("StackedRNNCells: cells must be recurrent cells, such as an LSTMCell");
    if (cell->activity_regularizer()) fail("StackedRNNCells: give the activity_regularizer to the RNN, not to a cell");
    const RNNCell& item = *cell;
    const std::string kind = snake_name_of(typeid(item));
    const int64_t count = counts[kind]++;
    add_layer(count == 0 ? "cells/" + kind : strformat("cells/{}_{}", kind, count), cell);
  }
  set_input_spec({.min_rank = 2});
}

StackedRNNCells StackedRNNCells::from_config(const Config& config) {
  ConfigReader reader(config);
  std::vector<Ref<RNNCell>> cells;
  for (const Config& cell : reader.take<std::vector<Config>>("cells")) {
    cells.push_back(detail::read_sublayer(cell).as<RNNCell>());
  }
  return StackedRNNCells(cells, reader.finish<LayerOptions>());
}

Config StackedRNNCells::get_config() const {
  Config config = Layer::get_config();
  Config cells = Config::list();
  for (const Ref<RNNCell>& cell : cells_) cells.push_back(detail::write_sublayer(cell));
  config.set("cells", std::move(cells));
  return config;
}

std::vector<Shape> StackedRNNCells::state_shapes() const {
  std::vector<Shape> shapes;
  for (const Ref<RNNCell>& cell : cells_) {
    for (const Shape& shape : cell->state_shapes()) shapes.push_back(shape);
  }
  return shapes;
}

std::optional<Shape> StackedRNNCells::output_shape() const { return sample_output_of(*cells_.back()); }

Tensors StackedRNNCells::get_initial_state(int64_t batch_size) const {
  Tensors states;
  for (const Ref<RNNCell>& cell : cells_) {
    for (const Tensor& state : cell->get_initial_state(batch_size)) states.push_back(state);
  }
  return states;
}

void StackedRNNCells::build(const SpecTree& inputs) {
  Shape shape = inputs.leaf().shape;
  for (const Ref<RNNCell>& cell : cells_) {
    cell->build_for(shape);
    shape = shape_after(*cell, shape);
  }
}

RNNCell::Step StackedRNNCells::begin_sequence(const Shape& input, bool training) const {
  struct Level {
    Step step;
    size_t state_count;
    DType dtype;
  };
  std::vector<Level> levels;
  Shape shape = input;
  for (const Ref<RNNCell>& cell : cells_) {
    levels.push_back({cell->begin_sequence(shape, training), cell->state_shapes().size(), cell->compute_dtype()});
    shape = shape_after(*cell, shape);
  }
  return [levels, dtype = compute_dtype()](const Tensor& x, const Tensors& states) {
    Stepped all{{}, x};
    auto next = states.begin();
    for (const Level& level : levels) {
      Tensors own(level.state_count);
      for (Tensor& state : own) state = ops::cast(*next++, level.dtype);
      const auto [fresh, output] = level.step(ops::cast(all.output, level.dtype), own);
      if (fresh.size() != own.size()) fail("a cell has {} states, but its step gave {}", own.size(), fresh.size());
      for (const Tensor& state : fresh) all.states.push_back(ops::cast(state, dtype));
      all.output = output.defined() ? output : fresh.front();
    }
    all.output = ops::cast(all.output, dtype);
    return all;
  };
}

}  // namespace cornu::layers
