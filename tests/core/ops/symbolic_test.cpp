// Ops in a Functional graph: unknown dimensions, and saved forms that Cornu does not write itself.

#include <cornu/core/ops/op_call.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/saving/json.h>

#include "tests/core/ops/cases.h"
#include "tests/support/support.h"

namespace cornu::testing {
namespace {

class SymbolicOps : public ::testing::Test {
 protected:
  /// Replays a saved op, in whose node every dict is the tensor [[1, 2, 3], [4, 5, 6]].
  static Tensor replay(const std::string& module, const char* name, const char* config, const char* node) {
    const ops::OpRecord* record = ops::find_op("keras.src.ops." + module, name);
    if (record == nullptr) throw ArgumentError(name);
    const auto read = [](const Config& /*tagged*/) { return Tensor({1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F}, {2, 3}); };
    return record->replay(saving::parse_json(config), saving::parse_json(node), read).front();
  }

 private:
  ScopedSetting setting_{{"reference", Mode::Eager}};
};

TEST_F(SymbolicOps, KnowWhatCanBeKnownOfAShape) {
  using namespace ops;
  constexpr int64_t kAny = kUnknown;
  const Tensor rows = symbol({kAny, 3});
  const Tensor steps = symbol({kAny, kAny, 4});
  const std::vector<std::pair<Tensor, Shape>> table{
      {rows + rows, {kAny, 3}},
      {rows + zeros({5, 3}), {5, 3}},
      {rows * symbol({1, kAny}), {kAny, 3}},
      {where(symbol({7, 1}, DType::Bool), rows, 0), {7, 3}},
      {concatenate({rows, symbol({5, 2})}, 1), {5, 5}},
      {concatenate({rows, symbol({5, kAny})}), {kAny, 3}},
      {stack({rows, symbol({1, kAny})}), {2, 1, 3}},
      {matmul(steps, zeros({4, 2})), {kAny, kAny, 2}},
      {matmul(symbol({5, 2, kAny}), symbol({kAny, 7, 3})), {5, 2, 3}},
      {einsum("bij,bjk->bki", steps, symbol({6, 4, 2})), {6, 2, kAny}},
      {reshape(steps, {-1, 7}), {kAny, 7}},
      {reshape(rows, {2, 6}), {2, 6}},
      {sum(steps, 1), {kAny, 4}},
      {squeeze(symbol({kAny, 1, 2})), {kAny, 2}},
      {split(rows, 7)[6], {kAny, 3}},
      {split(rows, 3, 1)[0], {kAny, 1}},
      {steps[{Slice{0, 5}, -1, Slice{1}}], {kAny, 3}},
      {pad(rows, {{1, 1}}), {kAny, 5}},
      {take(zeros({10, 8}), symbol({kAny, 6}, DType::Int32), 0), {kAny, 6, 8}},
      {conv(symbol({kAny, kAny, 9, 2}), zeros({3, 3, 2, 4}), 2), {kAny, kAny, 4, 4}},
  };
  for (size_t i = 0; i < table.size(); ++i) EXPECT_EQ(table[i].first.shape(), table[i].second) << "row " << i;
}

TEST_F(SymbolicOps, ReadEveryFormThatKerasWrites) {
  EXPECT_TRUE(has_values(replay("numpy", "GetItem", R"({"name": "a"})", R"({"args": [{}, 1]})"), {4, 5, 6}));
  EXPECT_TRUE(has_values(
      replay("numpy", "GetItem", "{}", R"({"args": [{}, {"class_name": "__tuple__", "config": {"value": [1, 2]}}]})"),
      {6}));
  EXPECT_TRUE(has_values(replay("numpy", "Subtract", "{}", R"({"args": [], "kwargs": {"x2": {}, "x1": true}})"),
                         {0, -1, -2, -3, -4, -5}));
  EXPECT_EQ(replay("numpy", "Reshape", R"({"newshape": -1})", R"({"args": [{}]})").shape(), Shape{6});
  EXPECT_EQ(replay("numpy", "Pad", R"({"pad_width": 1, "mode": "constant"})", R"({"args": [{}]})").shape(),
            (Shape{4, 5}));
  EXPECT_EQ(replay("numpy", "Pad", R"({"pad_width": [1, 2], "mode": "constant"})", R"({"args": [{}]})").shape(),
            (Shape{5, 6}));
  EXPECT_EQ(replay("numpy", "Pad", R"({"pad_width": [[1], [2]], "mode": "constant"})", R"({"args": [{}]})").shape(),
            (Shape{4, 7}));
  EXPECT_TRUE(has_values(
      replay("nn", "Moments", R"({"axes": [1], "keepdims": false, "synchronized": true})", R"({"args": [{}]})"),
      {2, 5}));
  EXPECT_EQ(ops::find_op("keras.layers", "Add"), nullptr);
}

TEST_F(SymbolicOps, RefuseWhatTheyCannotHonour) {
  struct Row {
    const char* module;
    const char* name;
    const char* config;
    const char* node;
    const char* message;
  };
  const char* one = R"({"args": [{}]})";
  const std::vector<Row> table{
      {"numpy", "Exp", R"({"base": 2})", one, R"(exp: unknown setting "base")"},
      {"numpy", "Exp", "{}", R"({"args": [{}], "kwargs": {"out": 1}})", R"(exp: unknown or repeated argument "out")"},
      {"numpy", "Exp", "{}", R"({"args": [{}, {}]})", "exp: takes 1 positional arguments, got 2"},
      {"numpy", "Exp", "{}", R"({"args": ["text"]})", "exp: x: "},
      {"numpy", "Add", "{}", one, "add: expected a tensor"},
      {"nn", "Softmax", "{}", one, R"(softmax: its saved config lacks "axis")"},
      {"nn", "Softmax", R"({"axis": "last"})", one, "softmax: axis: "},
      {"nn", "LayerNorm", R"({"axis": -1, "epsilon": null, "rms_scaling": true})", one,
       "rms_scaling=true is not supported"},
      {"numpy", "GetItem", "{}", R"({"args": [{}, {"class_name": "__keras_tensor__"}]})",
       "get_item: key: expected an integer"},
      {"numpy", "Split", R"({"indices_or_sections": 1000000000000, "axis": 0})", one, "split: expected 1 to "},
      {"numpy", "Pad", R"({"pad_width": 9223372036854775807, "mode": "constant"})", one, "is too large"},
  };
  for (const Row& row : table) {
    EXPECT_TRUE(throws_with([&] { replay(row.module, row.name, row.config, row.node); }, {row.message}));
  }
}

// A damaged file can leave out any operand of any op.
TEST_F(SymbolicOps, SurviveAMissingOperand) {
  for (const OpCase& row : op_cases()) {
    const KerasRecord keras = keras_record(row);
    for (int64_t missing = 0; missing < std::ssize(keras.inputs); ++missing) {
      const auto read = [&](const Config& tagged) {
        const int64_t index = tagged["input"].as_int();
        const TensorSpec& spec = keras.inputs[index].spec();
        return index == missing ? Tensor() : symbol(spec.shape.with(0, kUnknown), spec.dtype);
      };
      const ops::OpRecord& record =
          *ops::find_op(keras.saved["module"].as_string(), keras.saved["class_name"].as_string());
      try {
        EXPECT_FALSE(record.replay(keras.saved["config"], keras.saved["node"], read).empty()) << row;
      } catch (const ArgumentError& error) {
        EXPECT_TRUE(std::string_view(error.what()).starts_with(record.name())) << error.what();
      }
    }
  }
}

}  // namespace
}  // namespace cornu::testing
