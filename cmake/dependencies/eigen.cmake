# The QR factorization of the Orthogonal initializer.
find_package(Eigen3 REQUIRED NO_MODULE)
target_link_libraries(cornu PRIVATE Eigen3::Eigen)
