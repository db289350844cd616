#include "tests/parsers/parsers.h"

#include "tests/support/files.h"
#include "tests/support/support.h"

namespace cornu::testing {
namespace {

TEST(Parsers, AcceptTheSamplesThatFuzzingStartsFrom) {
  for (const Parser& parser : parsers()) {
    for (const std::string& sample : parser.samples()) EXPECT_NO_THROW(parser.read(sample)) << parser.name;
  }
}

TEST(Parsers, RefuseBadInputs) {
  const CapturedLog log;
  for (const std::string& name : folder_names("parsers/bad_inputs")) {
    const auto parser = std::ranges::find(parsers(), name.substr(0, name.find('-')), &Parser::name);
    ASSERT_NE(parser, parsers().end()) << name;
    EXPECT_THROW(parser->read(file_content("parsers/bad_inputs/" + name)), Error) << name;
  }
}

}  // namespace
}  // namespace cornu::testing
