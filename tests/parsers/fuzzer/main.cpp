// libFuzzer's entry points. tools/fuzz says which parser, and where its corpus is.

#include <cornu/core/error.h>
#include <cornu/core/log.h>

#include "tests/parsers/parsers.h"
#include "tests/support/files.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace {

const cornu::testing::Parser* chosen = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("CORNU_FUZZ_PARSER");
  const char* corpus = std::getenv("CORNU_FUZZ_CORPUS");
  const auto parsers = cornu::testing::parsers();
  const auto found = std::ranges::find(parsers, name == nullptr ? "" : name, &cornu::testing::Parser::name);
  if (found == parsers.end() || corpus == nullptr) throw cornu::ArgumentError("no such parser; see tools/fuzz --help");
  chosen = &*found;
  cornu::set_log_sink([](cornu::LogLevel, std::string_view) {});
  for (int number = 0; const std::string& sample : chosen->samples()) {
    cornu::testing::put_file(corpus + ("/sample-" + std::to_string(number++)), sample);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  chosen->read({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const cornu::Error&) {
  return 0;
}
// NOLINTEND(readability-identifier-naming)
