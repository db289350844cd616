// The locale and the floating-point modes are the host program's.

#include <cornu/callbacks/csv_logger.h>
#include <cornu/trainer/data/csv.h>

#include "tests/support/classifier.h"
#include "tests/support/files.h"
#include "tests/support/support.h"

#include <gmock/gmock.h>

#include <cfenv>
#include <locale>

namespace cornu::testing {
namespace {

/// Turkish has a decimal comma, dots between thousands, and an I that is not the capital of i.
class TurkishLocale : public ::testing::Test {
 protected:
  ~TurkishLocale() override { std::locale::global(before); }

  std::locale before = std::locale::global(std::locale("tr_TR"));
  TemporaryFolder folder;
};

TEST_F(TurkishLocale, ModelsAreSavedAndLoaded) {
  ASSERT_STREQ(std::localeconv()->decimal_point, ",");
  Sequential model = classifier();
  EXPECT_TRUE(trains_and_reloads(model, folder.file("model.keras")));
  EXPECT_STREQ(std::localeconv()->decimal_point, ",");
}

TEST_F(TurkishLocale, TablesAndLogsHaveDecimalPoints) {
  const std::string table = put_file(folder.file("table.csv"), "a,b\n1.5,1234.25\n");
  EXPECT_TRUE(has_values(data::load_csv(table).x, {1.5, 1234.25}));

  const Batch data = classifier_data();
  const CapturedLog log;
  classifier().fit(data.x, data.y, {.verbose = 2, .callbacks = {callbacks::CSVLogger(folder.file("log.csv"))}});
  EXPECT_THAT(file_content(folder.file("log.csv")), ::testing::ContainsRegex("\n0,[01]\\.[0-9]+,[0-9]\\.[0-9]+,"));
  EXPECT_THAT(log.text, ::testing::ContainsRegex("loss: [0-9]\\.[0-9]"));
}

class FloatingPoint : public SettingTest {
 protected:
  FloatingPoint() { std::fegetenv(&before); }
  ~FloatingPoint() override { std::fesetenv(&before); }

  std::fenv_t before{};
  TemporaryFolder folder;
};
CORNU_IN_EVERY_SETTING(FloatingPoint);

TEST_P(FloatingPoint, RoundingAndSubnormalsStayAsTheyWere) {
  std::fesetround(FE_UPWARD);
  Sequential model = classifier();
  EXPECT_TRUE(trains_and_reloads(model, folder.file("model.keras")));
  const volatile float one = 1;
  const volatile float smallest = std::numeric_limits<float>::denorm_min();
  EXPECT_GT(one + smallest, 1);
}

TEST_P(FloatingPoint, TrapsStayOnAndHealthyTrainingSetsNoneOff) {
  constexpr int kTraps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(kTraps);
  Sequential model = classifier();
  EXPECT_TRUE(trains_and_reloads(model, folder.file("model.keras")));
  EXPECT_EQ(fegetexcept(), kTraps);
}

}  // namespace
}  // namespace cornu::testing
