#include <cornu/trainer/logs.h>

#include "tests/support/support.h"

#include <sstream>

namespace cornu::testing {
namespace {

TEST(Logs, PrintAsTheProgressLineDoes) {
  Logs logs;
  logs.set("loss", 0.25);
  logs.set("f1", std::vector{0.5, 1.0});
  std::ostringstream stream;
  stream << logs;
  EXPECT_EQ(stream.str(), "loss: 0.2500 - f1: 0.7500");
}

}  // namespace
}  // namespace cornu::testing
