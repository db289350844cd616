#include <cornu/trainer/losses/crossentropy.h>

#include "tests/tools/cli/command.h"

#include <filesystem>

namespace cornu::testing {
namespace {

using ::testing::MatchesRegex;

/// Debian's copy of the Palmer penguins (Horst, Hill and Gorman, 2020), and a model that fits their encoding.
class TableCommand : public Command {
 protected:
  TableCommand() {
    std::filesystem::copy_file("/usr/lib/R/site-library/palmerpenguins/extdata/penguins.csv", file("penguins.csv"));
    put_file(
        file("new.csv"),
        "year;sex;body_mass_g;flipper_length_mm;bill_depth_mm;bill_length_mm;island\n"
        "2010;female;;216;14,6;48,2;Biscoe\n2008;NA;3700;188;18,5;37,5;Anvers\n2009;MALE;3900;199;19,2;51,0;Dream\n");
    Sequential model{Input({15}), layers::Dense(3, {.activation = "softmax", .kernel_initializer = "zeros"})};
    model.compile(
        {.optimizer = optimizers::SGD(0.5), .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
    save_model(model, file("birds.keras"));
  }

  void expect_the_three_species(const std::string& model) const {
    const Outcome outcome = run("predict " + model + " --csv new.csv --output p.csv --verbose 0");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, MatchesRegex(".*\"Anvers\".*\"2010\".*"));
    EXPECT_THAT(file_content(file("p.csv")),
                MatchesRegex("Adelie,Chinstrap,Gentoo,species\n.*,Gentoo\n.*,Adelie\n.*,Chinstrap\n"));
  }
};

TEST_F(TableCommand, LearnsARawTableAndNamesTheClassesOfAnother) {
  const std::string flags =
      " --csv penguins.csv --target species --categories island,sex,8 --fill-missing --standardize --seed 1";
  report("fit birds.keras --epochs 10 --output t.keras" + flags);
  report("fit t.keras --val-csv penguins.csv --output t.keras" + flags);
  EXPECT_GT(report("evaluate t.keras --csv penguins.csv")["results"]["accuracy"], 0.98);
  expect_the_three_species("t.keras");
  EXPECT_THAT(run("summary t.keras").out,
              HasSubstr("  island: unknown, Biscoe, Dream, Torgersen\n  bill_length_mm: mean 43.9219,"));
}

TEST_F(TableCommand, ReadsSavedColumnsOfEachVersion) {
  std::filesystem::copy("tools/cli/stored", file("stored"));
  expect_the_three_species("stored/csv_schema_2.keras");
  put_file(file("plain.csv"), "b,a\n0,1\n-1,-1\n");
  report("predict stored/csv_schema_1.keras --csv plain.csv --output p.csv");
  EXPECT_THAT(file_content(file("p.csv")), MatchesRegex("ant,bee,cow,kind\n.*,ant\n.*,cow\n"));
}

TEST_F(TableCommand, ANewHeadKeepsTheEncodingsAndLearnsOtherLabels) {
  std::filesystem::copy("tools/cli/stored", file("stored"));
  put_file(file("own.csv"),
           "year,sex,body_mass_g,flipper_length_mm,bill_depth_mm,bill_length_mm,island,size\n"
           "2007,male,5500,220,15,49,Biscoe,large\n2007,male,3200,180,18,37,Biscoe,small\n");
  report("fit stored/csv_schema_2.keras --csv own.csv --target size --new-head 2 --output t.keras");
  const std::string summary = run("summary t.keras").out;
  EXPECT_THAT(summary, HasSubstr("bill_length_mm: mean 43.9219,"));
  EXPECT_THAT(summary, HasSubstr("Target: size, with the labels large, small\n"));
}

TEST_F(TableCommand, NamesTheLikelierOfTwoLabels) {
  put_file(file("two.csv"), "a,answer\n-1,no\n0.1,yes\n");
  for (const bool logits : {false, true}) {
    Sequential model{Input({1}),
                     layers::Dense(1, {.activation = logits ? "linear" : "sigmoid", .kernel_initializer = "ones"})};
    model.compile({.optimizer = optimizers::SGD(0.0), .loss = losses::BinaryCrossentropy({.from_logits = logits})});
    save_model(model, file("two.keras"));
    report("fit two.keras --csv two.csv --target answer --output two.keras");
    report("predict two.keras --csv two.csv --output p.csv");
    EXPECT_THAT(file_content(file("p.csv")), MatchesRegex("yes,answer\n.*,no\n.*,yes\n"));
  }
}

TEST_F(TableCommand, RefusesFlagsThatDifferFromWhatWasLearned) {
  report(
      "fit birds.keras --csv penguins.csv --target species --categories island,sex,year --fill-missing --output "
      "t.keras");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"fit birds.keras --target species --categories island,sex,year", "line 5, column 3"},
      {"fit birds.keras --target species --categories island,sex --fill-missing", "categories make 12 values"},
      {"fit t.keras --categories island,sex", "remembers the categories island, sex, year"},
      {"fit t.keras --standardize", "without --standardize"},
      {"evaluate birds.keras --target species --standardize", "only fit learns"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = run(arguments + " --csv penguins.csv");
    EXPECT_EQ(outcome.status, 1) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(cause)) << arguments;
  }
}

}  // namespace
}  // namespace cornu::testing
