#pragma once
// What all tests share.

#include <cornu/core/error.h>
#include <cornu/core/log.h>
#include <cornu/core/settings.h>
#include <cornu/core/tensor.h>

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace cornu::testing {

/// The backend that is held against the reference: `CORNU_TEST_BACKEND`, else "cpu".
std::string tested_backend();
/// The reference and cpu; or only the one that `CORNU_TEST_BACKEND` names.
std::vector<std::string> tested_backends();
/// Those of the thread counts that make a difference to the tested backend.
std::vector<int> tested_threads(std::vector<int> counts);

/// A backend, a mode and a thread count.
struct Setting {
  std::string backend = tested_backend();
  Mode mode = Mode::Jit;
  int threads = 2;
};

/// Such as "cpu_jit".
std::string to_string(const Setting& setting);
std::ostream& operator<<(std::ostream& stream, const Setting& setting);
/// Each tested backend in each mode.
std::vector<Setting> all_settings();

/// Makes a setting the process's default while it lives.
class ScopedSetting {
 public:
  explicit ScopedSetting(const Setting& setting);
  ~ScopedSetting();
  ScopedSetting(const ScopedSetting&) = delete;
  ScopedSetting& operator=(const ScopedSetting&) = delete;

 private:
  Setting before_;
};

/// A fixture whose tests run under each setting, once CORNU_IN_EVERY_SETTING(Suite) has named it.
class SettingTest : public ::testing::TestWithParam<Setting> {
  ScopedSetting setting_{GetParam()};
};

#define CORNU_IN_EVERY_SETTING(Suite)                                                         \
  INSTANTIATE_TEST_SUITE_P(All, Suite, ::testing::ValuesIn(::cornu::testing::all_settings()), \
                           ::testing::PrintToStringParamName())

/// Collects what the library writes while it lives.
class CapturedLog {
 public:
  CapturedLog();
  ~CapturedLog();
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;

  std::vector<std::string> warnings;
  std::string text;  ///< Progress and output.

 private:
  LogSink before_;
};

/// A new empty folder, removed with its content when this ends.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }
  std::string file(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

/// Values drawn evenly from [low, high) by the standard library, and so not by the code under test.
Tensor random_tensor(const Shape& shape, uint32_t seed, double low = -1, double high = 1, DType dtype = DType::Float32);

/// Whether shapes are equal and each value is within `tolerance * max(1, |expected|)`. NaN matches NaN.
::testing::AssertionResult all_close(const Tensor& actual, const Tensor& expected, double tolerance = 1e-5);
/// The same against values in row-major order, whatever the shape.
::testing::AssertionResult has_values(const Tensor& actual, const std::vector<double>& expected,
                                      double tolerance = 1e-5);
/// Whether specs and bytes are equal.
::testing::AssertionResult same_bits(const Tensor& actual, const Tensor& expected);
/// Whether `action` throws a cornu::Error whose message holds every one of `parts`.
::testing::AssertionResult throws_with(FunctionRef<void()> action, const std::vector<std::string>& parts);

}  // namespace cornu::testing
