// The host program uses the libraries that Cornu does.

#include "tests/support/classifier.h"
#include "tests/support/support.h"

#include <Eigen/Core>
#include <hdf5.h>

#include <array>

#if CORNU_HOST_USES_LLVM
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#endif

// The linter can't read GCC's omp.h.
extern "C" int omp_get_max_threads();
extern "C" void omp_set_num_threads(int count);

namespace cornu::testing {
namespace {

class HostLibraries : public ::testing::Test {
 protected:
  bool trains(const std::string& name = "model") const {
    Sequential model = classifier();
    return trains_and_reloads(model, folder.file(name + ".keras"));
  }

  ScopedSetting setting{{.backend = "cpu"}};
  TemporaryFolder folder;
};

#ifdef _OPENMP
TEST_F(HostLibraries, OpenMpKeepsItsThreadCountAndMayCallFromAParallelRegion) {
  omp_set_num_threads(3);
  EXPECT_TRUE(trains());
  EXPECT_EQ(omp_get_max_threads(), 3);

  std::array<bool, 3> trained{};
#pragma omp parallel for
  for (int i = 0; i < 3; ++i) trained[i] = trains(std::to_string(i));
  EXPECT_EQ(trained, (std::array{true, true, true}));
}
#endif

TEST_F(HostLibraries, AnOpenHdf5FileStaysOpen) {
  const hid_t file = H5Fcreate(folder.file("own.h5").c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
  EXPECT_TRUE(trains());
  EXPECT_EQ(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), 1);
  EXPECT_GE(H5Gclose(H5Gcreate2(file, "results", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)), 0);
  EXPECT_GE(H5Fclose(file), 0);
  H5close();
  EXPECT_TRUE(trains());
}

// needs.cmake gives Eigen another alignment than Cornu's copy has, so sharing any of its code would break one of them.
TEST_F(HostLibraries, EigenMayBeConfiguredDifferently) {
  const Eigen::MatrixXd ones = Eigen::MatrixXd::Ones(40, 40);
  const ScopedSetting reference({.backend = "reference", .mode = Mode::Graph});
  EXPECT_TRUE(trains());
  EXPECT_EQ((ones * ones).sum(), 40 * 40 * 40);
}

#if CORNU_HOST_USES_LLVM
TEST_F(HostLibraries, LlvmServesBoth) {
  LLVMInitializeNativeTarget();
  LLVMOrcLLJITRef own = nullptr;
  ASSERT_EQ(LLVMOrcCreateLLJIT(&own, nullptr), nullptr);
  EXPECT_TRUE(trains());
  EXPECT_EQ(LLVMOrcDisposeLLJIT(own), nullptr);
  EXPECT_TRUE(trains());
}
#endif

}  // namespace
}  // namespace cornu::testing
