// The start and the end of a DataParallel.

#include "tests/distribution/ranks.h"

#include <mpi.h>
#include <sched.h>

namespace cornu::testing {
namespace {

double total_of(const Tensor& x) {
  return jit([](const Tensor& all) { return ops::sum(all); })(x).item();
}

TEST(Joining, TheRanksDivideTheMachinesCoresAndShareASeed) {
  cpu_set_t cores;
  ASSERT_EQ(sched_getaffinity(0, sizeof(cores), &cores), 0);
  const DataParallel ranks;
  EXPECT_EQ(thread_count(), std::max(1, CPU_COUNT(&cores) / ranks.size()));
  const int64_t own = random::next_seed();
  int64_t first = own;
  MPI_Bcast(&first, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
  EXPECT_EQ(own, first);
  EXPECT_TRUE(throws_with([] { DataParallel(); }, {"already has a DataParallel"}));
}

TEST(Joining, TheProgramsOwnCommunicatorPicksTheRanks) {
  const int rank = DataParallel().rank();
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
  {
    const DataParallel ranks = DataParallel::on(pair);
    EXPECT_EQ(ranks.rank(), rank % 2);
    const int64_t rows = 4 + (rank / 2);
    EXPECT_EQ(total_of(ops::ones({rows})), rows);
  }
  MPI_Comm_free(&pair);
  EXPECT_TRUE(throws_with([&] { DataParallel::on(pair); }, {"MPI_COMM_NULL"}));
  EXPECT_TRUE(throws_with([] { DataParallel::on('x'); }, {"expected an MPI_Comm"}));
  EXPECT_TRUE(throws_with([] { DataParallel({.timeout_seconds = 0}); }, {"timeout_seconds must be positive"}));
}

TEST(Joining, ARankThatLeavesEarlyIsAnErrorForTheOthers) {
  const DataParallel ranks;
  if (ranks.rank() == 1) return;
  EXPECT_TRUE(throws_with([] { total_of(ops::ones({4})); }, {"rank 1 is at the end of its work"}));
}

TEST(Joining, AModelGoesOnAloneAfterwards) {
  Sequential model{Input({2}), layers::Dense(1)};
  const Tensor x = random_tensor({8, 2}, 1);
  const auto twice = jit([](const Tensor& all) { return 2 * all; });
  std::shared_ptr<const Program> shared;
  Tensor together;
  {
    const DataParallel ranks;
    together = model.predict_on_batch(x);
    shared = twice.program(x);
  }
  EXPECT_TRUE(all_close(model.predict_on_batch(x), together));
  EXPECT_TRUE(throws_with([&] { (*shared)(shared->inputs().map([&](const TensorSpec&) { return Tensor(x); })); },
                          {"compiled for the ranks of a DataParallel"}));
}

}  // namespace
}  // namespace cornu::testing
