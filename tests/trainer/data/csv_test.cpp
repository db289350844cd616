#include <cornu/trainer/data/arrays.h>
#include <cornu/trainer/data/csv.h>

#include "tests/support/files.h"
#include "tests/support/support.h"

namespace cornu::testing {
namespace {

using namespace std::string_literals;
using Texts = std::vector<std::string>;

const std::string kRows = "1.5,1200,café\n-2.25,7,tea\n0.125,3400.5,café\n";
const std::string kClean = "Größe,cost,kind\n" + kRows;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string windows_1252(const std::string& text) {
  return replaced(replaced(replaced(text, "ö", "\xf6"), "ß", "\xdf"), "é", "\xe9");
}

/// UTF-16 or UTF-32, in which these characters have the codes that they have in Windows-1252.
std::string widened(const std::string& text, size_t zeros_before, size_t zeros_after) {
  std::string wide;
  for (const char c : windows_1252(text)) wide.append(zeros_before, '\0').append(1, c).append(zeros_after, '\0');
  return wide;
}

class Csv : public ::testing::Test {
 protected:
  std::string put(const std::string& content) const { return put_file(folder.file("t.csv"), content); }

  static void expect_clean(const data::Table& table) {
    EXPECT_TRUE(same_bits(table.x, Tensor({1.5F, 1200.0F, -2.25F, 7.0F, 0.125F, 3400.5F}, {3, 2})));
    EXPECT_TRUE(same_bits(table.y, Tensor({0, 1, 0}, {3})));
    EXPECT_EQ(table.schema.targets.at(0).labels, (Texts{"café", "tea"}));
  }

  TemporaryFolder folder;
  CapturedLog log;
};

TEST_F(Csv, EachFormGivesTheCleanResult) {
  const std::string semicolons = replaced(kClean, ",", ";");
  const std::string german = replaced(semicolons, ".", ",");
  const std::vector<std::pair<std::string, std::string>> forms{
      {"clean", kClean},
      {"semicolons", semicolons},
      {"decimal commas", german},
      {"tabs", replaced(kClean, ",", "\t")},
      {"tabs and decimal commas", replaced(german, ";", "\t")},
      {"bars", replaced(kClean, ",", "|")},
      {"separator line", "sep=;\n" + german},
      {"quotes", '"' + replaced(replaced(kClean, ",", "\",\""), "\n", "\"\n\"") + '"' + R"(,"","")"},
      {"quoted decimal commas", "Größe,cost,kind\n\"1,5\",1200,café\n\"-2,25\",7,tea\n\"0,125\",\"3400,5\",café"},
      {"spaces", replaced(kClean, ",", " , ")},
      {"no-break spaces", replaced(kClean, ",", ",\u00a0")},
      {"byte-order mark", "\xef\xbb\xbf" + kClean},
      {"UTF-16LE", "\xff\xfe" + widened(kClean, 0, 1)},
      {"UTF-16BE", "\xfe\xff" + widened(kClean, 1, 0)},
      {"UTF-16LE without a mark", widened(kClean, 0, 1)},
      {"UTF-16BE without a mark", widened(kClean, 1, 0)},
      {"UTF-32", "\xff\xfe\0\0"s + widened(kClean, 0, 3)},
      {"Windows-1252", windows_1252(kClean)},
      {"accents apart", replaced(replaced(kClean, "1200,café", "1200,cafe\u0301"), "ö", "o\u0308")},
      {"CR LF", replaced(kClean, "\n", "\r\n")},
      {"CR", replaced(kClean, "\n", "\r")},
      {"no last line end", kClean.substr(0, kClean.size() - 1)},
      {"DOS end mark", kClean + "\x1a"},
      {"blank rows", "\n" + replaced(kClean, "\n", "\n\n  \n,,\n")},
      {"a separator after each row", replaced(kClean, "\n", ",\n")},
      {"an empty column", replaced(kClean, ",", ",,")},
      {"title", "Sales, 2024\n\n" + kClean},
      {"padded title", "\"Sales\" report;;\n;;\n" + german},
      {"export details", "Exported,2024-01-31\nRows,3\n" + kClean},
      {"group names", "Inputs,Inputs,Output\n" + kClean},
      {"header as a comment", "# " + kClean},
      {"letter case", "GRÖSSE,Cost,KIND\n" + kRows},
      {"row names", ",Größe,cost,kind\n0,1.5,1200,café\n1,-2.25,7,tea\n2,0.125,3400.5,café\n"},
      {"exponents and signs", "Größe,cost,kind\n+15E-1,1.200e3,café\n\u22122.25,7.,tea\n.125,34005e-1,café\n"},
      {"thousands commas", replaced(replaced(kClean, "1200", "\"1,200\""), "3400.5", "\"3,400.5\"")},
      {"thousands points", replaced(replaced(german, "1200", "1.200"), "3400", "3.400")},
      {"thousands spaces", replaced(replaced(german, "1200", "1\u202f200"), "3400", "3 400")},
  };
  const data::CsvSchema schema = data::load_csv(put(kClean), {.target = {"kind"}}).schema;
  EXPECT_EQ(schema.features, (Texts{"Größe", "cost"}));
  for (const auto& [name, content] : forms) {
    SCOPED_TRACE(name);
    EXPECT_NO_THROW(expect_clean(data::load_csv(put(content), {.target = {"Kind"}})));
    EXPECT_NO_THROW(expect_clean(data::load_csv(put(content), {.schema = schema})));
  }
  expect_clean(data::load_csv(put(kRows), {.target = {"3"}}));
  expect_clean(data::load_csv(put("# made by hand\n" + kRows), {.target = {"3"}}));
  expect_clean(data::load_csv(put("Sales\n" + kRows), {.target = {"3"}, .format = {.skip_lines = 1}}));
}

TEST_F(Csv, ReadsTablesOfNumbersWithoutBeingToldTheColumns) {
  struct Case {
    std::string content;
    Shape shape;
    std::vector<double> values;
    data::CsvFormat format = {};
  };
  const std::vector<Case> cases{
      {"1,2\n3,4\n", {2, 2}, {1, 2, 3, 4}},
      {"0,1,2\n", {1, 3}, {0, 1, 2}},
      {"Report,Q1\n\na,b\n1,2\n", {1, 2}, {1, 2}},
      {"RI,Na\n1,TRUE\n2,false\n", {2, 2}, {1, 1, 2, 0}},
      {"Prices, in euros\n\nprice\n1.5\n2\n3\n", {3, 1}, {1.5, 2, 3}},
      {"Prices\n\"\"\nprice\n1.5\n2\n", {2, 1}, {1.5, 2}},
      {"1,5;2,5\n3,5;4\n", {2, 2}, {1.5, 2.5, 3.5, 4}},
      {"1,234;2\n", {1, 2}, {1.234, 2}},
      {"1.234,2\n", {1, 2}, {1.234, 2}},
      {"1.234\t0.5\n", {1, 2}, {1.234, 0.5}},
      {"1e-999,9007199254740991\n", {1, 2}, {0, 9007199254740991}},
      {"1.234;2\n", {1, 2}, {1234, 2}, {.decimal = ','}},
      {"1.234;2\n", {1, 2}, {1.234, 2}, {.decimal = '.'}},
      {"price\n1,5\n2,25\n", {2, 1}, {1.5, 2.25}, {.decimal = ','}},
      {"1 2\n3 4\n", {2, 2}, {1, 2, 3, 4}, {.delimiter = ' '}},
      {"2023,2024\n3,4\n", {1, 2}, {3, 4}, {.header = true}},
      {"0\n.5\n.5\n.5\n", {4, 1}, {0, 0.5, 0.5, 0.5}, {.header = false}},
  };
  for (const Case& item : cases) {
    SCOPED_TRACE(item.content);
    const Tensor x = data::load_csv(put(item.content), {.dtype = DType::Float64, .format = item.format}).x;
    EXPECT_TRUE(same_bits(x, Tensor(item.values, item.shape)));
  }
  EXPECT_TRUE(same_bits(data::load_array(put("a;b\n0,1;2\n")), Tensor({0.1, 2.0}, {1, 2})));
}

TEST_F(Csv, WhatIsMissingOrAmbiguousGetsALineAndAColumn) {
  const std::vector<std::pair<std::string, Texts>> cases{
      {"", {"empty"}},
      {"a,y\n", {"no rows"}},
      {"a,b\n1,2\n", {"no column \"y\"", R"("a", "b")"}},
      {"y\n1\n", {"no column is left"}},
      {"a,a,y\n1,2,3\n", {"columns 1 and 2"}},
      {"a,b,y\n1,2,3\n4,,6\n", {"line 3, column 2 (\"b\")", "empty"}},
      {"a,y\r\n1,2\r\n\r\n3,\r\n", {"line 4, column 2", "empty"}},
      {"a,y\n1,\"two\nlines\"\n2,\n", {"line 4, column 2", "empty"}},
      {"a,b,y\n1,2,3\n4,5\n", {"line 3, column 3", "2 cells", "3 columns"}},
      {"a,y\n1,2\n3,4,5\n", {"line 3, column 3", "3 cells"}},
      {"a,,y\n1,2,3\n", {"line 2, column 2", "no name"}},
      {"a,y\n1,2\nNaN,3\n", {"line 3, column 1", "missing"}},
      {"a,y\n1,2\n3,#DIV/0!\n", {"line 3, column 2", "missing"}},
      {"a,y\n1,2\ninf,3\n", {"line 3, column 1", "not a number"}},
      {"a,y\n1,2\n12 kg,3\n", {"line 3, column 1", "not a number"}},
      {"a,y\n1,2\n1.2.3,3\n", {"line 3, column 1", "not a number"}},
      {"a,y\n1,2\n1e,3\n", {"line 3, column 1", "not a number"}},
      {"a,y\n1,2\n1e39,3\n", {"line 3, column 1", "too large for float32"}},
      {"a,y\ncm,kg\n1,2\n3,4\n", {"line 2, column 1", "\"cm\""}},
      {"a;y\n1,5;2\n2.5;3\n", {"line 3, column 1", "line 2", "decimal"}},
      {"a;y\n1.234;2\n", {"line 2, column 1", "thousands"}},
      {"a;y\n0,5;2\n1;1.234\n", {"line 3, column 2", "thousands"}},
      {"a\ty\n1,234\t2\n", {"line 2, column 1", "thousands"}},
      {"a,y\n\"1,234\",2\n", {"line 2, column 1", "thousands"}},
      {"a,y\n1,2\n2,2.x\n3,4\n", {"line 3, column 2", "is a number"}},
      {"a,y\n1,$5\n2,$6\n", {"line 2, column 2", "not a plain number"}},
      {"a,y\n1,cat\n2,NA\n", {"line 3, column 2", "missing"}},
      {"a,y\n1,cat\n2,Cat\n", {"line 3, column 2", "line 2", "text_labels"}},
      {"a,y\n1,cat\n2,cat.\n", {"line 3, column 2", "almost the same"}},
      {"y,a\ncat,1\ndog,2\nTotal,3\n", {"line 4, column 1", "totals"}},
      {"a,y\n1,cat\n2,\"dog\n", {"line 3", "never closed"}},
      {"a,y\n1,cat\n2,dog\0\n"s, {"line 3", "zero byte"}},
      {"a,y\n1,café\n2,caf\xe9\n", {"line 3", "UTF-8"}},
      {"\xff\xfe" + widened("a,y\n1,2", 0, 1) + "3", {"line 2", "UTF-16"}},
  };
  for (auto [content, parts] : cases) {
    const std::string path = put(content);
    parts.push_back(path);
    EXPECT_TRUE(throws_with([&] { data::load_csv(path, {.target = {"y"}}); }, parts)) << content;
  }
}

TEST_F(Csv, NoRowOfDataIsDroppedAsATitleOrTakenAsAHeader) {
  const std::vector<std::pair<std::string, Texts>> cases{
      {"1.5,2.x,3\n4,5,6\n7,8,9\n", {"line 1, column 2", "\"header\""}},
      {"1,,\n4,5,6\n7,8,9\n", {"line 1, column 2", "empty"}},
      {"$5\n6\n7\n", {"line 1, column 1", "not a number"}},
      {"a,note\n1,fine\n", {"line 2, column 2", "\"features\""}},
      {"NA,NA\n4,5\n7,8\n", {"line 1, column 1", "missing"}},
      {"1,2\na,b\n4,5\n7,8\n", {"line 2, column 1"}},
      {"price\n1,5\n2,25\n", {"line 1, column 2", "\"decimal\""}},
      {"0,1\n.1,.2\n.3,.4\n.5,.6\n", {"line 1, column 1", "header or data"}},
      {"a\n1\n\"\"\n2\n", {"line 3, column 1", "empty"}},
  };
  for (const auto& item : cases) {
    EXPECT_TRUE(throws_with([&] { data::load_array(put(item.first)); }, item.second)) << item.first;
  }
}

TEST_F(Csv, SelectsColumnsAndMixesTargets) {
  const std::string path = put("id,a,b,kind,cost\nr1,1,2,\"say \"\"x\"\"\",0.5\nr2,3,4,\"a, b\",1.5\n");
  const data::Table table = data::load_csv(path, {.target = {"cost", "KIND"}, .features = {"b", "2"}});
  EXPECT_TRUE(same_bits(table.x, Tensor({2.0F, 1.0F, 4.0F, 3.0F}, {2, 2})));
  EXPECT_TRUE(same_bits(table.y, Tensor({0.5F, 1.0F, 1.5F, 0.0F}, {2, 2})));
  EXPECT_EQ(table.schema.targets[1].labels, (Texts{"a, b", "say \"x\""}));
  EXPECT_EQ(data::CsvSchema::from_config(table.schema.get_config()), table.schema);
  EXPECT_TRUE(throws_with([&] { data::load_csv(path, {.target = {"a"}, .features = {"A"}}); }, {"twice"}));

  const data::Table letters = data::load_csv(put("x,y\n1,a\n2,A\n3,7\n4,NA\n"), {.target = {"y"}, .text_labels = true});
  EXPECT_EQ(letters.schema.targets[0].labels, (Texts{"7", "A", "NA", "a"}));
  EXPECT_TRUE(has_values(letters.y, {3, 1, 0, 2}, 0));
}

TEST_F(Csv, ASchemaFixesTheOrderOfColumnsAndClasses) {
  const data::CsvSchema schema = data::load_csv(put(kClean), {.target = {"kind"}}).schema;
  for (const char* content : {"KIND;note;cost;größe\nTea;any;2;1\n", "1,2,tea\n"}) {
    const data::Table table = data::load_csv(put(content), {.schema = schema});
    EXPECT_TRUE(has_values(table.x, {1, 2}, 0));
    EXPECT_TRUE(has_values(table.y, {1}, 0));
  }
  EXPECT_TRUE(
      has_values(data::load_csv(put("cost,Größe,sort\n2,1,tea"), {.target = {"sort"}, .schema = schema}).y, {1}));
  for (const char* content : {"cost,Größe\n2,1\n", "cost,kind,Größe\n2,,1\n", "1,2\n"}) {
    EXPECT_TRUE(has_values(data::load_csv_features(put(content), schema), {1, 2}, 0)) << content;
  }
  const data::CsvSchema inputs_only = data::load_csv(put("Größe,cost\n1,2\n")).schema;
  expect_clean(data::load_csv(put(kClean), {.target = {"kind"}, .schema = inputs_only}));
  const auto load = [&](const std::string& content) { data::load_csv(put(content), {.schema = schema}); };
  EXPECT_TRUE(throws_with([&] { load("Größe,cost,kind\n1,2,milk\n"); }, {"line 2, column 3", "\"milk\"", "\"tea\""}));
  EXPECT_TRUE(throws_with([&] { load("Größe,kind\n1,tea\n"); }, {"no column \"cost\""}));
  EXPECT_TRUE(throws_with([&] { load("1,2,3,tea\n"); }, {"4 columns", "no header"}));
}

TEST_F(Csv, WhatIsSavedReadsBackExactly) {
  const std::string path = folder.file("t.csv");
  data::save_csv(path, Tensor({0.1F, -2.0F}, {1, 1, 2}), {.header = {"a", "b,c", "d"}, .labels = {"say \"x\""}});
  EXPECT_EQ(file_content(path), "a,\"b,c\",d\n0.1,-2,\"say \"\"x\"\"\"\n");
  data::save_csv(path, Tensor({1, 2, 3, 4}, {1, 4}),
                 {.header = {"=A1", " @x,y", "-1", "+", "-1+A1"}, .labels = {"+b"}});
  EXPECT_EQ(file_content(path), "'=A1,\"' @x,y\",-1,+,'-1+A1\n1,2,3,4,'+b\n");
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    const Tensor values = random_tensor({5000, 3}, 1, -1e4, 1e4, dtype);
    data::save_csv(path, values);
    EXPECT_TRUE(same_bits(data::load_csv(path, {.dtype = dtype}).x, values));
  }
  EXPECT_TRUE(
      throws_with([&] { data::save_csv(path, Tensor({1, 2}, {1, 2}), {.header = {"a"}}); }, {"1 names for 2 columns"}));
}

}  // namespace
}  // namespace cornu::testing
