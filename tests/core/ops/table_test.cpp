// What must hold for every row of the table.

#include <cornu/core/format.h>
#include <cornu/core/ops/op_call.h>
#include <cornu/core/ops/shaping.h>

#include "tests/core/ops/cases.h"
#include "tests/support/gradient_check.h"

#include <algorithm>
#include <array>
#include <map>

namespace cornu::testing {
namespace {

class EveryOp : public ::testing::TestWithParam<OpCase> {
 protected:
  static Tensors call(std::span<const Tensor> inputs) { return GetParam().function(inputs); }
  Tensors symbols() const {
    Tensors result;
    for (const Tensor& input : keras_.inputs) result.push_back(symbol(input.shape(), input.dtype()));
    return result;
  }

  ScopedSetting setting_{{"reference", Mode::Eager}};
  KerasRecord keras_ = keras_record(GetParam());
  Tensors (*function_)(std::span<const Tensor>) = call;
};

/// The rows whose call can be a node of a graph.
class EveryNode : public EveryOp {};

std::vector<OpCase> node_cases() {
  std::vector<OpCase> cases = op_cases();
  std::erase_if(cases, [](const OpCase& row) { return keras_record(row).saved.is_null(); });
  return cases;
}

std::string row_name(const ::testing::TestParamInfo<OpCase>& info) {
  const std::string_view python = info.param.python;
  return strformat("{}_{}", python.substr(0, python.find('(')), info.index);
}

TEST_P(EveryOp, GivesWhatKerasGives) {
  for (const Mode mode : {Mode::Eager, Mode::Graph}) {
    EXPECT_TRUE(results_agree(run_in({"reference", mode}, function_, keras_.inputs), keras_.outputs, 1e-5));
  }
}

TEST_P(EveryOp, AgreesOnTheBackend) { EXPECT_TRUE(agrees_with_reference(function_, keras_.inputs)); }

TEST_P(EveryOp, HasTwoDerivativesThatMatchDifferences) {
  if (GetParam().smooth) {
    EXPECT_TRUE(matches_differences(function_, keras_.inputs));
  } else {
    EXPECT_NO_THROW(weighted_gradients(function_, keras_.inputs));
  }
}

/// Whether the error is one that Cornu raises at any size where Keras on JAX does not: for an index that an axis lacks,
/// a window larger than its input, a wrong `num`, a kernel without taps or filters, or an image without pixels to
/// resize.
bool is_stricter_than_keras(std::string_view message) {
  return std::ranges::any_of(
      std::array{"is out of range", "a window that spans", "unstack: num is", "that is not empty", "have no pixels"},
      [&](const char* part) { return message.find(part) != std::string_view::npos; });
}

TEST_P(EveryOp, TakesEmptyShapesAsKerasDoesOnTheBackend) {
  for (EmptiedCall& empty : keras_.emptied) {
    SCOPED_TRACE(strformat("with the axes of size {} empty: {}", empty.size, specs_of(empty.inputs)));
    try {
      call(empty.inputs);
    } catch (const ArgumentError& error) {
      EXPECT_TRUE(!empty.outputs || is_stricter_than_keras(error.what())) << error.what();
      continue;
    }
    // From an empty flattened tensor JAX takes a vector. NumPy keeps the shape of the indices, as at any other size.
    if (empty.outputs && keras_.saved["class_name"] == "Take" && keras_.saved["config"]["axis"].is_null()) {
      empty.outputs = {ops::reshape(empty.outputs->front(), empty.inputs[1].shape())};
    }
    for (const Mode mode : {Mode::Eager, Mode::Graph}) {
      const Tensors outputs = run_in({"reference", mode}, function_, empty.inputs);
      EXPECT_TRUE(results_agree(outputs, empty.outputs.value_or(outputs), 1e-5));
    }
    EXPECT_TRUE(agrees_with_reference(function_, empty.inputs));
  }
}

TEST_P(EveryOp, DropsTheMask) {
  Tensors masked;
  for (const Tensor& input : keras_.inputs) masked.push_back(input.with_mask(true));
  for (const Tensor& output : call(masked)) EXPECT_FALSE(output.mask().defined());
}

TEST_P(EveryNode, IsSavedAsKerasSavesIt) {
  const Tensors inputs = symbols();
  const Tensors outputs = call(inputs);
  const SymbolicCall& node = *symbol_of(outputs.front()).call;
  const auto& op = dynamic_cast<const ops::OpCall&>(*node.operation);
  const auto write = [&](const Tensor& tensor) {
    const auto found = std::ranges::find(inputs, &tensor.impl(), [](const Tensor& input) { return &input.impl(); });
    return Config::dict({{"input", found - inputs.begin()}});
  };
  const Config saved = Config::dict({{"module", op.record().module()},
                                     {"class_name", op.record().class_name()},
                                     {"config", op.config()},
                                     {"node", op.node(node.inputs, write)}});
  EXPECT_TRUE(saved == keras_.saved) << to_string(saved) << "\n" << to_string(keras_.saved);
}

TEST_P(EveryNode, IsReplayedFromWhatKerasSaved) {
  const Config& saved = keras_.saved;
  const ops::OpRecord* record = ops::find_op(saved["module"].as_string(), saved["class_name"].as_string());
  ASSERT_NE(record, nullptr);
  const Tensors inputs = symbols();
  Tensors values;
  const Tensors outputs = record->replay(saved["config"], saved["node"], [&](const Config& tensor) {
    values.push_back(keras_.inputs[tensor["input"].as_int()]);
    return inputs[tensor["input"].as_int()];
  });
  ASSERT_EQ(outputs.size(), keras_.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) EXPECT_EQ(outputs[i].spec(), keras_.outputs[i].spec());

  const SymbolicCall& node = *symbol_of(outputs.front()).call;
  Tensors operands = node.inputs;
  auto next = values.begin();
  for (Tensor& operand : operands) operand = operand.is_symbolic() ? *next++ : operand;
  EXPECT_TRUE(results_agree(node.operation->run(operands), keras_.outputs, 1e-5));
}

TEST_P(EveryNode, ClaimsNoWrongSizeWhenADimensionIsUnknown) {
  // A convolution's kernels are the only operands whose shape has to be known, and `cross` needs one axis of each.
  const bool crosses = keras_.saved["class_name"].as_string() == "Cross";
  const bool convolves = keras_.saved["class_name"].as_string().find("Conv") != std::string::npos;
  const size_t count = convolves ? 1 : keras_.inputs.size();
  for (size_t which = 0; which < count; ++which) {
    const Tensor& input = keras_.inputs[which];
    for (int64_t axis = 0; axis < input.rank(); ++axis) {
      SCOPED_TRACE(strformat("axis {} of input {}", axis, which));
      Tensors inputs = symbols();
      inputs[which] = symbol(input.shape().with(axis, kUnknown), input.dtype());
      if (crosses && throws_with([&] { call(inputs); }, {"length of the vectors must be known"})) continue;
      const Tensors outputs = call(inputs);
      ASSERT_EQ(outputs.size(), keras_.outputs.size());
      for (size_t i = 0; i < outputs.size(); ++i) {
        EXPECT_TRUE(outputs[i].shape().matches(keras_.outputs[i].shape())) << outputs[i].shape();
        EXPECT_EQ(outputs[i].dtype(), keras_.outputs[i].dtype());
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Table, EveryOp, ::testing::ValuesIn(op_cases()), row_name);
INSTANTIATE_TEST_SUITE_P(Table, EveryNode, ::testing::ValuesIn(node_cases()), row_name);

TEST(OpTable, HasARowForEveryOp) {
  ASSERT_FALSE(ops::op_records().empty());
  for (const ops::OpRecord* record : ops::op_records()) {
    const std::string start = strformat("{}(", record->name());
    const auto calls_it = [&](const OpCase& row) { return std::string_view(row.python).starts_with(start); };
    EXPECT_TRUE(std::ranges::any_of(op_cases(), calls_it)) << record->name();
    EXPECT_EQ(ops::find_op(record->module(), record->class_name()), record);
  }
}

TEST(OpTable, ComparesEveryOpWithKerasOnAnEmptyShape) {
  const ScopedSetting setting({"reference", Mode::Eager});
  std::map<std::string_view, bool> compared;
  for (const OpCase& row : op_cases()) {
    const KerasRecord keras = keras_record(row);
    const std::string_view python = row.python;
    bool& found = compared[python.substr(0, python.find('('))];
    for (const Tensor& output : keras.outputs) found = found || output.numel() == 0;
    for (const EmptiedCall& empty : keras.emptied) {
      const auto refused = [&] { return throws_with([&] { row.function(empty.inputs); }, {}); };
      found = found || (empty.outputs && !refused());
    }
  }
  for (const auto& [name, found] : compared) EXPECT_TRUE(found) << name;
}

}  // namespace
}  // namespace cornu::testing
