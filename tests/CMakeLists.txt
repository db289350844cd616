find_package(GTest REQUIRED)
if(NOT CORNU_WITH_LLVM AND NOT CORNU_SANITIZE MATCHES fuzzer)
  message(WARNING "Most tests also run in jit mode, and will fail without CORNU_WITH_LLVM. Set CORNU_BUILD_TESTS=OFF.")
endif()
get_property(modules GLOBAL PROPERTY CORNU_MODULES)

# Tests are not optimised: they build in half the time, and the work is done in the library.
add_library(test_support STATIC)
cornu_configure(test_support)
cornu_add_sources(test_support support)
target_compile_options(test_support PUBLIC -O0)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC cornu GTest::gtest GTest::gmock)

# Each folder of tests is a program: tests/core/ops is test_core_ops.
file(GLOB_RECURSE all_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
if(CORNU_CUDA_FOUND)
  add_subdirectory(cuda_standin)
endif()
if(NOT TARGET cuda_standin)
  list(FILTER all_tests EXCLUDE REGEX "^(backends/cuda|cuda_standin)/")
endif()
include(Ranks.cmake)
if(NOT TARGET cornu-mpi)
  list(FILTER all_tests EXCLUDE REGEX "^distribution/")
endif()
foreach(source IN LISTS all_tests)
  cmake_path(GET source PARENT_PATH folder)
  string(MAKE_C_IDENTIFIER test_${folder} target)
  if(NOT TARGET ${target})
    add_executable(${target})
    cornu_configure(${target})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${target})
    target_link_libraries(${target} PRIVATE test_support GTest::gtest_main)
    if(modules)
      add_dependencies(${target} ${modules})
    endif()
    add_test(NAME ${folder} COMMAND ${target} --gtest_brief=1 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${folder} PROPERTIES ENVIRONMENT CORNU_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/code-cache)
    # What this folder's program needs beyond that.
    include(${folder}/needs.cmake OPTIONAL)
  endif()
endforeach()

# A program without the sanitizers can't load a library with them.
if(CORNU_INSTALL AND NOT CORNU_SANITIZE)
  add_test(NAME package COMMAND ${CMAKE_COMMAND}
    -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/package -DGENERATOR=${CMAKE_GENERATOR}
    -DCOMPILER=${CMAKE_CXX_COMPILER} -DMODE=$<IF:$<BOOL:${CORNU_WITH_LLVM}>,jit,graph>
    -DWITH_COMMAND=$<TARGET_EXISTS:cornu_command> -P ${CMAKE_CURRENT_SOURCE_DIR}/package/check.cmake)
endif()

add_subdirectory(manual)

# The README's program, as it stands there.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md)
file(READ ${PROJECT_SOURCE_DIR}/README.md readme)
string(REGEX MATCH "```cpp\n([^`]*)```" block "${readme}")
file(CONFIGURE OUTPUT readme.cpp CONTENT "${CMAKE_MATCH_1}" @ONLY)
add_executable(readme_program ${CMAKE_CURRENT_BINARY_DIR}/readme.cpp)
cornu_configure(readme_program)
target_compile_options(readme_program PRIVATE -O0)
target_link_libraries(readme_program PRIVATE cornu::cornu)
add_test(NAME readme COMMAND readme_program)
set_tests_properties(readme PROPERTIES PASS_REGULAR_EXPRESSION "validation accuracy: (0\\.9|1)"
  FAIL_REGULAR_EXPRESSION "terminate called" ENVIRONMENT CORNU_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/code-cache)

# An example at a small size, and what it must print.
function(cornu_test_example name expected)
  if(TARGET ${name})
    add_test(NAME examples/${name} COMMAND ${name} ${ARGN})
    set_tests_properties(examples/${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}"
      ENVIRONMENT CORNU_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/code-cache)
  endif()
endfunction()
cornu_test_example(char_transformer "it writes: a river begins as rain on a hill" 15)
cornu_test_example(fine_tuning "0\\.9[0-9]* after fine-tuning" ${CMAKE_CURRENT_BINARY_DIR}/fine_tuning 1000)
cornu_test_example(penguins "validation accuracy: (0\\.9[5-9]|1)[.0-9]*\nthe new bird: Gentoo" ${CMAKE_CURRENT_BINARY_DIR}/penguins.keras)
cornu_test_example(sequences "test accuracy: (0\\.9[5-9]|1)")
cornu_test_example(vae "pixels restored: 0\\.9[3-9]" 15)
cornu_test_example(custom_layer "loss after loading: 0\\.00[0-9]*, largest change of a prediction: 0\n")
cornu_test_example(cart_pole "balanced with 3 of 3 seeds")
cornu_test_example(burgers "relative L2 error: 0\\.00" ${CMAKE_CURRENT_BINARY_DIR}/burgers.keras 2000 6000)
cornu_test_example(fortran "same fluid: [a-z ]*0\\.0[01].*thicker fluid: [a-z ]*0\\.1.*tuning: [a-z ]*0\\.00"
  ${CMAKE_CURRENT_BINARY_DIR}/burgers.keras ${CMAKE_CURRENT_BINARY_DIR}/burgers-tuned.keras)
if(TARGET fortran)
  set_tests_properties(examples/burgers PROPERTIES FIXTURES_SETUP burgers_model)
  set_tests_properties(examples/fortran PROPERTIES FIXTURES_REQUIRED burgers_model FAIL_REGULAR_EXPRESSION "fortran: ")
endif()
