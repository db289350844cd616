#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/rnn/lstm.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/plots/plots.h>

#include <gmock/gmock.h>

#include <sstream>
#include <unordered_map>

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

std::string between(const std::string& line, const std::string& open, const std::string& close) {
  const size_t start = line.find(open) + open.size();
  return line.substr(start, line.find(close, start) - start);
}

/// Each as "from > to shape". A node is named by its clusters and its label, with its call if its layer is shared.
std::vector<std::string> edges_of(const Model& model) {
  std::unordered_map<std::string, std::string> names;
  std::vector<std::string> clusters{""};
  std::vector<std::string> edges;
  std::istringstream lines(model_to_dot(model));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("  subgraph")) {
      std::getline(lines, line);
      clusters.push_back(clusters.back() + between(line, "<b>", "</b>") + "/");
    } else if (line == "  }") {
      clusters.pop_back();
    } else if (line.find(" -> ") != std::string::npos) {
      edges.push_back(names.at(between(line, "  ", " ")) + " > " + names.at(between(line, "-> ", " ")) +
                      between(line, "\"", "\""));
    } else if (line.find("<b>") != std::string::npos) {
      const bool shared = line.find("shared: call ") != std::string::npos;
      names[between(line, "  ", " ")] =
          clusters.back() + between(line, "<b>", "</b>") + (shared ? "#" + between(line, "shared: call ", " ") : "");
    }
  }
  return edges;
}

Ref<Layer> dense(int64_t units, const std::string& name) { return layers::Dense(units, {.name = name}); }

TEST(Dot, ASequentialIsAChain) {
  const Sequential model({Input({4}, {.name = "x"}), dense(3, "hidden"), dense(2, "head")}, {.name = "net"});
  model.get_layer("head")->set_trainable(false);
  EXPECT_THAT(edges_of(model),
              ElementsAre("x > hidden (None, 4)", "hidden > head (None, 3)", "head > output (None, 2)"));
  for (const char* part : {"<b>net</b>", ">Sequential<", ">Dense, 15 params<", ">Dense, 8 params, frozen<"}) {
    EXPECT_THAT(model_to_dot(model), HasSubstr(part));
  }
  EXPECT_THAT(edges_of(Sequential{dense(3, "a"), dense(2, "b")}), ElementsAre("a > b "));
  EXPECT_THAT(edges_of(Sequential{Input({4}, {.name = "x"})}), ElementsAre("x > output (None, 4)"));
  EXPECT_THAT(edges_of(Sequential()), ElementsAre());
}

TEST(Dot, OpsHaveTheirOwnNamesAndEachCallOfASharedLayerItsOwnBox) {
  const Tensor x = Input({2}, {.name = "x"});
  const Ref<Layer> twice = dense(2, "add");
  const Tensor once = twice(x);
  const Tensor sum = twice(once).leaf() + once;
  const Functional model(x, TensorTree{{"big", ops::exp(sum + 1)}, {"small", once}});
  EXPECT_THAT(edges_of(model),
              UnorderedElementsAre("x > add#1 (None, 2)", "add#1 > add#2 (None, 2)", "add#2 > add_1 (None, 2)",
                                   "add#1 > add_1 (None, 2)", "add_1 > add_2 (None, 2)", "add_2 > exp (None, 2)",
                                   "exp > big (None, 2)", "add#1 > small (None, 2)"));
  EXPECT_THAT(model.summary_text(), ::testing::ContainsRegex("\nexp +.None, 2. +0 +add_2\n"));
}

TEST(Dot, ANestedModelIsOpenedAtItsFirstCall) {
  const Tensor z = Input({1}, {.name = "z"});
  const Tensor a = Input({2}, {.name = "a"});
  const Ref<Layer> deep =
      make<Sequential>(std::initializer_list<Sequential::Item>{Input({2}, {.name = "in"}), dense(3, "unit")},
                       LayerOptions{.name = "deep"});
  const Ref<Layer> inner = make<Functional>(Tensors{z, a}, Tensors{deep(a), -z}, LayerOptions{.name = "inner"});
  const Tensor one = Input({1}, {.name = "one"});
  const Tensor two = Input({2}, {.name = "two"});
  const TensorTree both = inner(TensorTree{{"a", two}, {"z", one}});
  const Functional model(Tensors{one, two}, inner(Tensors{both[1], two})[0]);
  EXPECT_THAT(edges_of(model),
              UnorderedElementsAre("one > inner/z (None, 1)", "two > inner/a (None, 2)",
                                   "inner/a > inner/deep/in (None, 2)", "inner/deep/in > inner/deep/unit (None, 2)",
                                   "inner/z > inner/negative (None, 1)", "inner/negative > inner#2 (None, 1)",
                                   "two > inner#2 (None, 2)", "inner#2 > output (None, 3)"));
}

TEST(Dot, AMaskThatComesAlongIsNoSecondEdge) {
  const Tensor ids = Input({5}, {.dtype = DType::Int32, .name = "ids"});
  const Tensor words = layers::Embedding(9, 4, {.mask_zero = true, .name = "words"})(ids);
  const Functional model(ids, layers::LSTM(3, {.name = "reader"})(words));
  EXPECT_THAT(edges_of(model),
              ElementsAre("ids > words (None, 5)", "words > reader (None, 5, 4)", "reader > output (None, 3)"));
  EXPECT_THAT(model.summary_text(), HasSubstr("96   words\n"));
}

TEST(Dot, ASubclassShowsItsLayers) {
  struct Own : Model {
    Ref<Layer> part = add_layer("part", dense(2, "part"));
    TensorTree call(const TensorTree& inputs, const CallOptions& /*options*/) override { return part(inputs); }
  };
  const Own model;
  EXPECT_THAT(model_to_dot(model), HasSubstr("<b>part</b>"));
  EXPECT_THAT(edges_of(model), ElementsAre());
}

TEST(Dot, NamesAreEscaped) {
  const std::string name = "\"<a>&\\N\n\xFF";
  const Sequential model({Input({1}, {.name = "x"}), dense(1, name)}, {.name = name});
  EXPECT_EQ(edges_of(model)[0], "x > &#34;&#60;a&#62;&#38;\\\\N\uFFFD\uFFFD (None, 1)");
  EXPECT_THAT(model_to_dot(model), ::testing::Not(HasSubstr("<a>")));
}

}  // namespace
}  // namespace cornu::testing
