#pragma once

#include <cornu/layers/layer.h>

#include <functional>

namespace cornu::layers {

/// One step of a recurrent layer. Called on its own, with the tensors `{{"states", {h, c}}}` or else from its initial
/// state, it returns `{output, {new states...}}`.
class RNNCell : public Layer {
 public:
  /// What a step gives.
  struct Stepped {
    Tensors states;
    /// Only from a cell that has an `output_shape`.
    Tensor output = {};
  };
  using Step = std::function<Stepped(const Tensor& x, const Tensors& states)>;

  explicit RNNCell(const LayerOptions& options = {}) : Layer(options) {}
  std::vector<std::string_view> call_parameters() const override;

  /// The shape of each state, without the batch axis. Asked for after the build.
  virtual std::vector<Shape> state_shapes() const = 0;
  /// The same for the output. By default there is none, and the first state is the output.
  virtual std::optional<Shape> output_shape() const { return std::nullopt; }
  /// By default zeros.
  virtual Tensors get_initial_state(int64_t batch_size) const;
  /// Does what is needed once for a sequence, such as reading weights and drawing dropout masks, and returns the
  /// function for each of its steps. `input` is the shape of one step's input.
  virtual Step begin_sequence(const Shape& input, bool training) const = 0;
  /// Whether a step runs none of the user's code. Eager mode then takes the whole sequence as one op.
  virtual bool has_builtin_step() const { return false; }

  /// `states` in the cell's type, once their number and shapes are found right; if none, the initial state.
  Tensors checked_states(const TensorTree& states, int64_t batch_size) const;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
};

/// The fields that every recurrent layer has, for CORNU_LAYER_OPTIONS.
#define CORNU_RNN_FIELDS_                                                                                             \
  (bool, return_sequences, false), (bool, return_state, false), (bool, go_backwards, false), (bool, stateful, false), \
      (bool, unroll, false), (bool, zero_output_for_mask, false)

struct RNNOptions {
  CORNU_LAYER_OPTIONS(CORNU_RNN_FIELDS_)
};

/// Runs a cell over (batch, steps, ...) as one loop, whatever the length. It returns the last output, or with
/// `return_sequences` all of them in the order computed; with `return_state`, a list of that and the last states.
/// A masked step keeps the states and repeats the output before it. To start from given states, call it with
/// `{.tensors = {{"initial_state", {h, c}}}}`. A `stateful` one starts each batch where the last one ended.
class RNN : public Layer {
 public:
  using Options = RNNOptions;
  explicit RNN(const Ref<RNNCell>& cell, const Options& options = {});
  /// The same with a StackedRNNCells of these.
  explicit RNN(std::initializer_list<Ref<RNNCell>> cells, const Options& options = {});
  static RNN from_config(const Config& config);
  Config get_config() const override;
  std::vector<std::string_view> call_parameters() const override;

  const Ref<RNNCell>& cell() const { return cell_; }
  const RNNOptions& loop_options() const { return options_; }
  /// What a built, stateful layer carries from batch to batch. These are not weights, and are not saved.
  const Variables& states() const { return states_; }
  /// Sets those to zero.
  void reset_state();

 protected:
  /// The config of a layer that makes its own cell: the cell's arguments stand among the layer's.
  Config config_with_own_cell() const;

  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  TensorTree compute_mask(const TensorTree& inputs, const TensorTree& mask) override;

 private:
  friend class Bidirectional;

  Tensors first_states(const TensorTree& given, int64_t batch_size) const;

  Ref<RNNCell> cell_;
  RNNOptions options_;
  Variables states_;
};

}  // namespace cornu::layers
