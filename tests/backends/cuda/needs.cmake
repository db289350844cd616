add_dependencies(${target} cuda_standin)
set(cache CORNU_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/code-cache)
set_tests_properties(${folder} PROPERTIES ENVIRONMENT "${cache};LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/cuda-standin")

# Runs another folder's tests once more, on the stand-in. Further arguments go to tools/with-cuda-standin.
function(cornu_test_on_standin name program filter)
  add_test(NAME cuda/${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND
    ${PROJECT_SOURCE_DIR}/tools/with-cuda-standin ${ARGN} $<TARGET_FILE:${program}> --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(cuda/${name} PROPERTIES
    ENVIRONMENT "${cache};CORNU_TEST_BACKEND=cuda;CORNU_BUILD_DIR=${PROJECT_BINARY_DIR}")
endfunction()

cornu_test_on_standin(trainer test_trainer *)
