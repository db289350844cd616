// A panel's frame runs from x = 76 to 440, and from y = 270 up to 64.

#include <cornu/trainer/history.h>
#include <cornu/trainer/plots/axis.h>
#include <cornu/trainer/plots/plots.h>

#include "tests/support/files.h"
#include "tests/support/support.h"

#include <gmock/gmock.h>

#include <limits>
#include <locale>

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Texts = std::vector<std::string>;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

History history_of(const std::vector<std::vector<std::pair<std::string, double>>>& epochs, int64_t first = 0) {
  History history;
  for (const auto& entries : epochs) {
    history.epoch.push_back(first++);
    Logs& logs = history.logs.emplace_back();
    for (const auto& [name, value] : entries) logs.set(name, value);
  }
  return history;
}

/// After each element of that class, the text between the next `open` and `close`.
Texts of_class(const std::string& svg, const std::string& name, const std::string& open = ">", char close = '<') {
  Texts found;
  const std::string mark = "class=\"" + name + "\"";
  for (size_t at = svg.find(mark); at != std::string::npos; at = svg.find(mark, at + 1)) {
    const size_t start = svg.find(open, at) + open.size();
    found.push_back(svg.substr(start, svg.find(close, start) - start));
  }
  return found;
}

Texts paths_of(const std::string& svg, const std::string& name) { return of_class(svg, name, " d=\"", '"'); }

Texts labels_of(const plots::Axis& axis) {
  Texts labels;
  for (const plots::Axis::Tick& tick : axis.ticks()) labels.push_back(tick.label);
  return labels;
}

TEST(Curves, EachMetricHasAPanelWithTheLossFirst) {
  History history =
      history_of({{{"mae", 1}, {"loss", 1}, {"val_ue", 1}, {"val_loss", 1}, {"val_val_ue", 1}, {"val_own", 1}}});
  history.logs[0].set("f1", std::vector{0.25, 0.75});
  const std::string svg = history_to_svg(history);
  EXPECT_THAT(of_class(svg, "title"), ElementsAre("loss", "mae", "val_ue", "own", "f1 (mean)"));
  EXPECT_EQ(paths_of(svg, "training").size(), 4);
  EXPECT_EQ(paths_of(svg, "validation").size(), 3);
  EXPECT_THAT(svg, HasSubstr(">training 0.5<"));
  EXPECT_THAT(svg, HasSubstr(R"(width="1380" height="640")"));
}

// The epochs 11 to 15 have a margin of 4 / 25 on each side, so epoch e is at x = 76 + 364 (e - 10.84) / 4.32.
TEST(Curves, PointsLieAtTheirOwnEpochs) {
  const std::string svg = history_to_svg(history_of(
      {{{"loss", 4}}, {{"loss", 3}, {"val_loss", 4}}, {{"loss", 2}}, {{"loss", 1}, {"val_loss", 2}}, {{"loss", 0}}},
      10));
  EXPECT_THAT(of_class(svg, "epoch"), ElementsAre("11", "12", "13", "14", "15"));
  EXPECT_THAT(of_class(svg, "value"), ElementsAre("0", "1", "2", "3", "4"));
  EXPECT_THAT(paths_of(svg, "training"), ElementsAre("M89.5 64.0L173.7 115.5L258.0 167.0L342.3 218.5L426.5 270.0"));
  EXPECT_THAT(paths_of(svg, "validation"), ElementsAre("M173.7 64.0L342.3 167.0"));
}

TEST(Curves, OneEpochIsADotInTheMiddle) {
  const std::string svg = history_to_svg(history_of({{{"loss", 0}}}));
  EXPECT_THAT(of_class(svg, "epoch"), ElementsAre("1"));
  EXPECT_THAT(svg, HasSubstr(R"(<circle cx="258.0" cy="167.0")"));
  EXPECT_THAT(history_to_svg({}), HasSubstr("No epoch has results"));
  EXPECT_TRUE(throws_with([] { history_to_svg({.epoch = {0}}); }, {"1 epochs and 0 logs"}));
}

TEST(Curves, WhatIsNotFiniteBreaksTheCurveAndIsMarked) {
  const std::string svg = history_to_svg(
      history_of({{{"loss", 4}}, {{"loss", kNaN}}, {{"loss", 0}}, {{"loss", kInfinity}}, {{"loss", -kInfinity}}}));
  EXPECT_THAT(paths_of(svg, "training"), ElementsAre("M89.5 64.0M258.0 270.0"));
  EXPECT_THAT(of_class(svg, "cross", " d=\"M", 'm'), ElementsAre("173.7 64", "342.3 64", "426.5 270"));
  EXPECT_THAT(svg, HasSubstr("not finite"));
  const std::string lost = history_to_svg(history_of({{{"loss", -kNaN}}}));
  EXPECT_THAT(paths_of(lost, "training"), ElementsAre(""));
  EXPECT_THAT(lost, HasSubstr(">training nan<"));
}

TEST(Curves, TicksAreRoundAndDiffer) {
  const std::vector<std::pair<std::vector<double>, Texts>> cases{
      {{0.13, 0.92}, {"0", "0.2", "0.4", "0.6", "0.8", "1.0"}},
      {{0.1F, 0.3F}, {"0.10", "0.15", "0.20", "0.25", "0.30"}},
      {{0.9991, 0.9994}, {"0.99910", "0.99915", "0.99920", "0.99925", "0.99930", "0.99935", "0.99940"}},
      {{-70, 120}, {"-100", "-50", "0", "50", "100", "150"}},
      {{2, 2}, {"1.8", "1.9", "2.0", "2.1", "2.2"}},
      {{1e-6, 5e-6}, {"1e-06", "2e-06", "3e-06", "4e-06", "5e-06"}},
      {{0.002, 30}, {"0.001", "0.01", "0.1", "1", "10", "100"}},
      {{-1.7e308, 1.7e308}, {"-2e+308", "-1e+308", "0", "1e+308", "2e+308"}},
      {{5e-324, 1e308}, {"1e-400", "1e-200", "1", "1e+200", "1e+400"}},
      {{}, {}},
  };
  for (const auto& [values, labels] : cases) {
    const plots::Axis axis = plots::Axis::for_values(values);
    EXPECT_EQ(labels_of(axis), labels);
    for (const double value : values) EXPECT_NEAR(axis.place(value), 0.5, 0.5001);
  }
  EXPECT_THAT(labels_of(plots::Axis::for_counts(1, 2)), ElementsAre("1", "2"));
  EXPECT_THAT(labels_of(plots::Axis::for_counts(1, 1000)), ElementsAre("200", "400", "600", "800", "1000"));
}

TEST(Curves, NamesAreEscaped) {
  const std::string svg = history_to_svg(history_of({{{"<a b=\"&'>\u00E9\x01\xFF", 1}}}));
  EXPECT_THAT(of_class(svg, "title"), ElementsAre("&#60;a b=&#34;&#38;&#39;&#62;\u00E9\uFFFD\uFFFD"));
  EXPECT_THAT(svg, Not(HasSubstr("href")));
}

TEST(Curves, TheLocaleChangesNothing) {
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  const History history = history_of({{{"loss", 1234.5}}, {{"loss", 0.25}}});
  const std::string plain = history_to_svg(history);
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Commas));
  const std::string foreign = history_to_svg(history);
  std::locale::global(before);
  EXPECT_EQ(foreign, plain);
}

TEST(Curves, AFileIsReplacedWholeOrNotAtAll) {
  const TemporaryFolder folder;
  const std::string path = put_file(folder.file("curves.svg"), "old");
  EXPECT_THROW(plot_history({.epoch = {0}}, path), ArgumentError);
  EXPECT_EQ(file_content(path), "old");
  plot_history(history_of({{{"loss", 1}}}), path);
  EXPECT_THAT(file_content(path), ::testing::AllOf(::testing::StartsWith("<svg "), ::testing::EndsWith("</svg>\n")));
  EXPECT_THAT(folder_names(folder.path()), ElementsAre("curves.svg"));
  EXPECT_THROW(plot_history({}, folder.file("no/curves.svg")), FileError);
}

}  // namespace
}  // namespace cornu::testing
