find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(ZLIB REQUIRED)
target_link_libraries(${target} PRIVATE Eigen3::Eigen ZLIB::ZLIB)
