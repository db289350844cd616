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

cornu_test_on_standin(core test_core *cuda*)
cornu_test_on_standin(primitives test_core_primitives *OnTheBackend*)
cornu_test_on_standin(ops test_core_ops *OnTheBackend*:*cuda*-*LongOps*)
# The first hundred small graphs and ten large ones.
cornu_test_on_standin(fuzz test_core_fuzz *small_?:*small_??:*large_?)
cornu_test_on_standin(trainer test_trainer *cuda*)
cornu_test_on_standin(trainer/unfused test_trainer *TrainerTest* --refuse-epilogues --without-cudnn)
cornu_test_on_standin(primitives/without-cudnn test_core_primitives *OnTheBackend/conv* --without-cudnn)
if(CORNU_NVRTC_LIBRARY)
  cornu_test_on_standin(real-nvrtc ${target} CudaKernels.*:CudaProducts.*:*BadLabel* --real-nvrtc)
endif()
