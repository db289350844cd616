#include <cornu/trainer/data/eigen.h>

#include "tests/support/support.h"

namespace cornu::testing {
namespace {

TEST(EigenBridge, EitherStorageOrderGoesInAndOut) {
  const Tensor tensor({1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F}, {2, 3});
  const Eigen::MatrixXf by_columns{{1, 2, 3}, {4, 5, 6}};
  const data::RowMajorMatrix<float> by_rows = by_columns;
  EXPECT_TRUE(same_bits(data::from_eigen(by_columns), tensor));
  EXPECT_TRUE(same_bits(data::from_eigen(by_rows.array()), tensor));
  EXPECT_TRUE(same_bits(data::from_eigen(by_columns.col(1)), Tensor({2.0F, 5.0F}, {2})));
  EXPECT_EQ(data::borrow_eigen(by_rows).buffer().as<float>(), by_rows.data());

  EXPECT_TRUE(data::to_eigen(tensor) == by_columns);
  EXPECT_EQ(data::eigen_view(tensor)(1, 0), 4);
  EXPECT_EQ(data::to_eigen<Eigen::RowVectorXd>(Tensor({7, 8}, {2}))[1], 8);
  EXPECT_TRUE(throws_with([&] { data::to_eigen<Eigen::RowVectorXd>(tensor); }, {"(2, 3)", "fixed size"}));
  EXPECT_TRUE(throws_with([&] { data::to_eigen(Tensor({1}, {1, 1, 1})); }, {"rank 1 or 2"}));
}

}  // namespace
}  // namespace cornu::testing
