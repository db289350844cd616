#include <cornu/trainer/data/csv.h>

#include "tests/support/files.h"
#include "tests/support/support.h"

#include <gmock/gmock.h>

#include <cmath>

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;

class Encodings : public ::testing::Test {
 protected:
  std::string table(std::string_view content) const { return put_file(folder_.file("t.csv"), content); }

  /// The sizes have a mean of 3 and a deviation of 2.
  data::Table shops() const {
    return data::load_csv(
        table("town,size,floor,price\nOslo,1,-1,10\nRome,5,2.0,20\nOslo,NA,,30\n,,-1,40\n"),
        {.target = {"price"}, .categories = {"TOWN", "3"}, .fill_missing = true, .standardize = true});
  }

  CapturedLog log;

 private:
  TemporaryFolder folder_;
};

TEST_F(Encodings, AreLearnedFromTheFirstTable) {
  const data::Table first = shops();
  EXPECT_EQ(first.schema.width(), 7);
  EXPECT_TRUE(same_bits(first.x, Tensor(std::vector<float>{0, 1, 0, -1, 0, 1, 0,  //
                                                           0, 0, 1, 1,  0, 0, 1,  //
                                                           0, 1, 0, 0,  1, 0, 0,  //
                                                           1, 0, 0, 0,  0, 1, 0},
                                        {4, 7})));
  EXPECT_TRUE(has_values(first.y, {10, 20, 30, 40}));
  EXPECT_THAT(first.schema.encodings[2].categories, ElementsAre("-1", "2"));
  EXPECT_EQ(data::CsvSchema::from_config(first.schema.get_config()), first.schema);
  EXPECT_TRUE(log.warnings.empty());

  EXPECT_TRUE(has_values(data::load_csv(table("a,b\n1,7\n?,7\n2,\n"), {.fill_missing = true}).x, {1, 7, 1.5, 7, 2, 7}));
  const data::Table words =
      data::load_csv(table("colour,kind\nred,x\nRed,y\nred,y\n"), {.target = {"kind"}, .categories = {"colour"}});
  EXPECT_TRUE(has_values(words.x, {0, 1, 0, 0, 0, 1, 0, 1, 0}));
  EXPECT_THAT(log.warnings, ElementsAre(::testing::HasSubstr("\"red\" and \"Red\"")));
}

TEST_F(Encodings, HoldForLaterTablesAndSingleRows) {
  const data::CsvSchema schema = shops().schema;
  const Tensor x = data::load_csv_features(table("floor;size;town\n02;4,0;ROME.\n9;;Paris\n"), schema);
  EXPECT_TRUE(has_values(x, {0, 0, 1, 0.5, 0, 0, 1, 1, 0, 0, 0, 1, 0, 0}));
  EXPECT_THAT(log.warnings,
              ElementsAre(::testing::EndsWith("unknown: \"Paris\""), ::testing::EndsWith("unknown: \"9\"")));

  const Tensor row = data::encode_row(schema, {{"note", "new"}, {"Size", " 4"}, {"floor", "2"}, {"town", "Rome"}});
  EXPECT_TRUE(same_bits(row, x[Slice{0, 1}]));
  EXPECT_TRUE(has_values(data::encode_row(schema, {{"town", ""}, {"size", ""}, {"floor", ""}}), {1, 0, 0, 0, 1, 0, 0}));
  EXPECT_TRUE(throws_with([&] { data::encode_row(schema, {{"town", "Oslo"}, {"size", "big"}, {"floor", "2"}}); },
                          {"encode_row: \"size\": \"big\" is not a number"}));
  EXPECT_THROW(data::encode_row(schema, {}), ArgumentError);
  EXPECT_TRUE(throws_with([&] { data::encode_row(schema, {{"town", "Oslo"}}); }, {"no column \"size\""}));
  EXPECT_TRUE(throws_with([&] { data::encode_row({}, {}); }, {"no features"}));
}

// Float32 can't tell these times apart, and three tenths don't add up to 0.3.
TEST_F(Encodings, StandardiseInDouble) {
  const data::Table times =
      data::load_csv(table("time,rate\n1700000001,0.1\n1700000002,0.1\n1700000003,0.1\n"), {.standardize = true});
  EXPECT_EQ(times.x.dtype(), DType::Float32);
  EXPECT_TRUE(has_values(times.x, {-std::sqrt(1.5), 0, 0, 0, std::sqrt(1.5), 0}, 1e-7));
}

TEST(SavedTables, StartEachRowWithItsName) {
  const TemporaryFolder folder;
  const std::string path = folder.file("t.csv");
  const Tensor scores({1, 2}, {2, 1});
  data::save_csv(path, scores,
                 {.header = {"file", "score", "class"}, .row_names = {"a,b.png", "c.png"}, .labels = {"x", "y"}});
  EXPECT_TRUE(throws_with([&] { data::save_csv(path, scores, {.row_names = {"a"}}); }, {"1 names for 2 rows"}));
  EXPECT_EQ(file_content(path), "file,score,class\n\"a,b.png\",1,x\nc.png,2,y\n");
}

TEST_F(Encodings, RefuseWhatIsUnclear) {
  const data::CsvSchema filling = shops().schema;
  const data::CsvSchema strict = data::load_csv(table("a\n1e-30\n2e-30\n"), {.standardize = true}).schema;
  data::CsvSchema damaged = filling;
  damaged.encodings.pop_back();
  std::string serials = "a,b\n";
  for (int i = 0; i < 4097; ++i) serials += std::to_string(i) + ",1\n";
  const std::vector<std::tuple<std::string, data::CsvOptions, std::string>> cases{
      {"a,b\nx,1\ny,2\n", {}, "option \"categories\""},
      {"a,b\nx,1\nNA,2\n", {.categories = {"a"}}, R"(line 3, column 1 ("a"): "NA" marks a missing value)"},
      {"a,b\n1,1\n,2\n", {.standardize = true}, "\"fill_missing\""},
      {"a,b\n1,1\n2,\n", {.target = {"b"}, .fill_missing = true}, R"(column 2 ("b"): the cell is empty)"},
      {"a,b,c\n1,2,NA\n2,3,\n", {.fill_missing = true}, R"(("c"): the column has no value)"},
      {"a,b,c\n1,2,NA\n2,3,\n", {.categories = {"c"}, .fill_missing = true}, "no value"},
      {"a,b\n1,1\n2,2 kg\n3,3\n", {.fill_missing = true}, "\"2 kg\" is not a number"},
      {"a,b\n1,1\n", {.target = {"b"}, .categories = {"b"}}, "is no feature"},
      {"a,b\n1,1\n", {.categories = {"c"}}, "no column \"c\""},
      {"a\n1e200\n-1e200\n", {.standardize = true, .dtype = DType::Float64}, "too large"},
      {serials, {.categories = {"a"}}, "4097 categories"},
      {"a\n1\n", {.standardize = true, .schema = strict}, "can't be given"},
      {"a\n1e20\n", {.schema = strict}, "once standardised"},
      {"a\n1\nNA\n", {.schema = strict}, "marks a missing value"},
      {"town,size,floor,price\nOslo,1,2.5,1\n", {.schema = filling}, "\"2.5\" is not a whole number"},
      {"town,size,floor,price\nOslo,1,2,1\n", {.schema = damaged}, "2 encodings for 3 features"},
  };
  for (const auto& bad : cases) {
    EXPECT_TRUE(throws_with([&] { data::load_csv(table(std::get<0>(bad)), std::get<1>(bad)); }, {std::get<2>(bad)}));
  }

  damaged = filling;
  damaged.encodings[1].deviation = 0;
  EXPECT_TRUE(throws_with([&] { data::CsvSchema::from_config(damaged.get_config()); }, {"\"size\"", "deviation of 0"}));
  Config later = filling.get_config();
  later.set("version", 3);
  EXPECT_TRUE(throws_with([&] { data::CsvSchema::from_config(later); }, {"format version 3"}));
}

}  // namespace
}  // namespace cornu::testing
