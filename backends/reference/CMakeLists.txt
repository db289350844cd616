find_package(Eigen3 REQUIRED NO_MODULE)

cornu_add_module(reference)
cornu_add_sources(cornu-reference ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cornu-reference PRIVATE Eigen3::Eigen)
# Most tests wait on this code, so it is optimised in a debug build too.
if(NOT CORNU_SANITIZE)
  target_compile_options(cornu-reference PRIVATE -O2)
endif()
