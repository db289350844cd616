find_package(HDF5 REQUIRED COMPONENTS C)
find_package(Eigen3 REQUIRED NO_MODULE)
target_link_libraries(${target} PRIVATE HDF5::HDF5 Eigen3::Eigen)
# Clang's runtime for it is a package of its own.
find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
endif()
target_compile_definitions(${target} PRIVATE EIGEN_MAX_ALIGN_BYTES=64 EIGEN_DONT_PARALLELIZE
  CORNU_HOST_USES_LLVM=$<TARGET_EXISTS:cornu-llvm>)
if(TARGET cornu-llvm)
  target_include_directories(${target} SYSTEM PRIVATE $<TARGET_PROPERTY:cornu-llvm,INCLUDE_DIRECTORIES>)
  get_target_property(libraries cornu-llvm LINK_LIBRARIES)
  target_link_libraries(${target} PRIVATE ${libraries})
endif()

set(locales ${CMAKE_CURRENT_BINARY_DIR}/locales)
add_custom_command(TARGET ${target} POST_BUILD COMMAND ${CMAKE_COMMAND} -E make_directory ${locales}
  COMMAND localedef -i tr_TR -f ISO-8859-9 ${locales}/tr_TR)
set_property(TEST ${folder} APPEND PROPERTY ENVIRONMENT LOCPATH=${locales})
set_tests_properties(${folder} PROPERTIES LABELS unsanitized)

# With Clang's OpenMP runtime in the program, oneDNN calls that one and not its own. The fault to catch is a hang.
find_library(CORNU_LIBOMP libomp.so.5)
if(OpenMP_CXX_FOUND AND CORNU_LIBOMP)
  add_test(NAME ${folder}/libomp COMMAND ${target} --gtest_brief=1 --gtest_filter=*OpenMp*)
  set_tests_properties(${folder}/libomp PROPERTIES LABELS unsanitized TIMEOUT 300
    ENVIRONMENT "LD_PRELOAD=${CORNU_LIBOMP};CORNU_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/code-cache")
endif()

add_executable(static_model ${folder}/programs/static_model.cpp)
cornu_configure(static_model)
target_link_libraries(static_model PRIVATE test_support cornu::cornu)
# A pattern would hide the exit status, and a crash at exit is the fault to catch.
# Machine code that is freed during the exit is left to the system on purpose, since LLVM may be gone by then.
add_test(NAME ${folder}/static_model COMMAND static_model)
set_tests_properties(${folder}/static_model PROPERTIES FAIL_REGULAR_EXPRESSION changed
  ENVIRONMENT "LSAN_OPTIONS=detect_leaks=0;CORNU_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/code-cache")
