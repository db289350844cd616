#include "tests/support/support.h"

#include <cornu/core/format.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <random>

namespace cornu::testing {
namespace {

void use(const Setting& setting) {
  set_backend(setting.backend);
  set_default_mode(setting.mode);
  set_thread_count(setting.threads);
}

}  // namespace

std::string tested_backend() {
  const char* name = std::getenv("CORNU_TEST_BACKEND");
  return name == nullptr ? "cpu" : name;
}

std::vector<std::string> tested_backends() {
  if (tested_backend() == "cpu") return {"reference", "cpu"};
  return {tested_backend()};
}

std::vector<int> tested_threads(std::vector<int> counts) {
  if (tested_backend() != "cpu") counts.resize(1);
  return counts;
}

std::string to_string(const Setting& setting) { return strformat("{}_{}", setting.backend, setting.mode); }

std::ostream& operator<<(std::ostream& stream, const Setting& setting) { return stream << to_string(setting); }

std::vector<Setting> all_settings() {
  std::vector<Setting> settings;
  for (const std::string& backend : tested_backends()) {
    for (const Mode mode : {Mode::Eager, Mode::Graph, Mode::Jit}) settings.push_back({backend, mode});
  }
  return settings;
}

ScopedSetting::ScopedSetting(const Setting& setting) : before_{backend_name(), default_mode(), thread_count()} {
  use(setting);
}

ScopedSetting::~ScopedSetting() { use(before_); }

CapturedLog::CapturedLog()
    : before_(set_log_sink([this](LogLevel level, std::string_view message) {
        if (level == LogLevel::Warning) {
          warnings.emplace_back(message);
        } else {
          text += message;
        }
      })) {}

CapturedLog::~CapturedLog() { set_log_sink(before_); }

TemporaryFolder::TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "cornu-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) fail<FileError>("can't make {}", path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Tensor random_tensor(const Shape& shape, uint32_t seed, double low, double high, DType dtype) {
  const TensorSpec spec{shape, dtype};
  const Buffer buffer = Buffer::allocate(spec.bytes());
  std::mt19937 generator(seed);
  with_type(dtype, [&]<class T>(T) {
    for (T& element : std::span(buffer.as<T>(), static_cast<size_t>(shape.numel()))) {
      const double unit = static_cast<double>(generator()) / 4294967296.0;
      const double value = low + ((high - low) * unit);
      element = std::is_same_v<T, bool> ? static_cast<T>(unit < 0.5)
                                        : static_cast<T>(std::is_integral_v<T> ? std::floor(value) : value);
    }
  });
  return Tensor::adopt(buffer, spec);
}

::testing::AssertionResult has_values(const Tensor& actual, const std::vector<double>& expected, double tolerance) {
  const std::vector<double> got = actual.to_vector<double>();
  if (got.size() != expected.size()) {
    return ::testing::AssertionFailure() << "expected " << expected.size() << " values, got " << actual;
  }
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i] == expected[i] || (std::isnan(got[i]) && std::isnan(expected[i]))) continue;
    if (std::isinf(expected[i]) ||
        !(std::abs(got[i] - expected[i]) <= tolerance * std::max(1.0, std::abs(expected[i])))) {
      return ::testing::AssertionFailure()
             << strformat("element {} of {}: expected {}, got {}", i, actual.spec(), expected[i], got[i]);
    }
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult all_close(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.shape() != expected.shape()) {
    return ::testing::AssertionFailure() << "expected shape " << expected.shape() << ", got " << actual.shape();
  }
  return has_values(actual, expected.to_vector<double>(), tolerance);
}

::testing::AssertionResult same_bits(const Tensor& actual, const Tensor& expected) {
  if (actual.spec() == expected.spec() &&
      (actual.numel() == 0 ||
       std::memcmp(actual.buffer().data(), expected.buffer().data(), actual.spec().bytes()) == 0)) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "expected the bits of " << expected << ", got " << actual;
}

::testing::AssertionResult throws_with(FunctionRef<void()> action, const std::vector<std::string>& parts) {
  try {
    action();
  } catch (const Error& error) {
    for (const std::string& part : parts) {
      if (std::string_view(error.what()).find(part) == std::string_view::npos) {
        return ::testing::AssertionFailure() << "\"" << part << "\" is not in the message: " << error.what();
      }
    }
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace cornu::testing
