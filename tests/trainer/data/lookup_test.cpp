// The vocabularies and indices are those that Keras 3.15 gives.

#include <cornu/trainer/data/lookup.h>

#include "tests/support/support.h"

namespace cornu::testing {
namespace {

using data::IntegerLookup;
using data::StringLookup;
using Tokens = std::vector<std::string>;

TEST(Lookup, NumbersTextByHowCommonItIs) {
  struct Case {
    data::LookupOptions<std::string> options;
    Tokens vocabulary;
    std::vector<double> outputs;
  };
  const std::vector<Case> cases{
      {{}, {"[UNK]", "c", "a", "d", "b", ""}, {2, 5, 0}},
      {{.max_tokens = 3}, {"[UNK]", "c", "a"}, {2, 0, 0}},
      {{.mask_token = ""}, {"", "[UNK]", "c", "a", "d", "b"}, {3, 0, 1}},
      {{.max_tokens = 4, .mask_token = ""}, {"", "[UNK]", "c", "a"}, {3, 0, 1}},
      {{.max_tokens = 4, .mask_token = "", .output_mode = "one_hot"},
       {"[UNK]", "c", "a", "d"},
       {0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0}},
  };
  for (const auto& [options, vocabulary, outputs] : cases) {
    StringLookup lookup(options);
    lookup.adapt({"old"});
    lookup.adapt({"b", "a", "c", "c", "d", "", "[UNK]", "a"});
    EXPECT_EQ(lookup.get_vocabulary(), vocabulary);
    EXPECT_EQ(lookup.vocabulary_size(), vocabulary.size());
    EXPECT_TRUE(has_values(lookup({"a", "", "zz"}), outputs));
    EXPECT_TRUE(has_values(StringLookup::from_config(lookup.get_config())({"a", "", "zz"}), outputs));
  }
  EXPECT_EQ(StringLookup({.vocabulary = {"[UNK]", "a"}}).get_vocabulary(), (Tokens{"[UNK]", "a"}));
}

TEST(Lookup, NumbersIntegers) {
  IntegerLookup lookup;
  lookup.adapt({5, 10, -1, 7, 7, -3});
  EXPECT_EQ(lookup.get_vocabulary(), (Ints{-1, 7, 10, 5, -3}));
  EXPECT_TRUE(same_bits(lookup({7, -1, 4, 10}), Tensor(Ints{1, 0, 0, 2}, {4})));
}

TEST(Lookup, ReadsAConfigOfVersion1AndNoOther) {
  Config config = Config::dict({{"version", 1},
                                {"max_tokens", {}},
                                {"num_oov_indices", 1},
                                {"mask_token", 0},
                                {"oov_token", -1},
                                {"vocabulary", Config::list({30, 20})},
                                {"output_mode", "int"}});
  EXPECT_TRUE(has_values(IntegerLookup::from_config(config)({20, 0, 5}), {3, 0, 1}));
  config.set("version", 2);
  EXPECT_TRUE(throws_with([&] { IntegerLookup::from_config(config); }, {"format version 2"}));
}

TEST(Lookup, RefusesBadInput) {
  const std::vector<std::pair<data::LookupOptions<std::string>, std::string>> cases{
      {{}, "no vocabulary"},
      {{.max_tokens = 1}, "more than 1"},
      {{.max_tokens = 2, .vocabulary = {"a", "b"}}, "makes 3 tokens"},
      {{.num_oov_indices = 2}, "0 or 1"},
      {{.num_oov_indices = 0, .vocabulary = {"a"}}, "\"new\" is not in the vocabulary"},
      {{.mask_token = "b", .vocabulary = {"a", "b"}}, "mask_token"},
      {{.vocabulary = {"a", "a"}}, "\"a\" twice"},
      {{.output_mode = "tf_idf"}, "tf_idf"},
  };
  for (const auto& bad : cases) {
    EXPECT_TRUE(throws_with([&] { StringLookup(bad.first)({"new"}); }, {"StringLookup", bad.second}));
  }
  EXPECT_TRUE(throws_with([] { IntegerLookup().adapt({}); }, {"IntegerLookup", "no token"}));
}

}  // namespace
}  // namespace cornu::testing
