# The CUDA stand-in: host libraries with the sonames of NVIDIA's, in cuda-standin/. See docs/gpu-testing.md.

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(CORNU_STANDIN_COMPILER ${CMAKE_CXX_COMPILER})
else()
  find_program(CORNU_STANDIN_COMPILER g++)
endif()
if(NOT CORNU_STANDIN_COMPILER OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(STATUS "The CUDA stand-in needs g++ and x86-64, so it is not built")
  return()
endif()
find_library(CORNU_NVRTC_LIBRARY NAMES nvrtc libnvrtc.so.13 HINTS ${CORNU_CUDA_INCLUDE}/.. PATH_SUFFIXES lib64 lib)

add_custom_target(cuda_standin)

function(cornu_add_standin folder soname output)
  set(target cuda_standin_${folder})
  add_library(${target} SHARED)
  cornu_configure(${target})
  cornu_add_sources(${target} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(${target} SYSTEM PUBLIC ${CORNU_CUDA_INCLUDE})
  # The sanitizers can't follow its fibers.
  target_compile_options(${target} PRIVATE -O2 -fopenmp-simd -fno-sanitize=all)
  # Queued work holds code of each library.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${soname} SUFFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${output} BUILD_RPATH_USE_ORIGIN ON)
  add_dependencies(cuda_standin ${target})
endfunction()

cornu_add_standin(driver libcuda.so.1 cuda-standin)
cornu_add_standin(nvrtc libnvrtc.so.13 cuda-standin cuda_standin_driver)
target_compile_definitions(cuda_standin_nvrtc PRIVATE
  CORNU_HOST_COMPILER="${CORNU_STANDIN_COMPILER}" CORNU_REAL_NVRTC="${CORNU_NVRTC_LIBRARY}")
cornu_add_standin(cublas libcublasLt.so.13 cuda-standin cuda_standin_driver)
if(CORNU_CUDNN_FOUND)
  cornu_add_standin(cudnn libcudnn.so.9 cuda-standin cuda_standin_driver)
endif()
if(CORNU_NCCL_FOUND)
  cornu_add_standin(nccl libnccl.so.2 cuda-standin cuda_standin_driver)
  target_include_directories(cuda_standin_nccl SYSTEM PRIVATE ${CORNU_NCCL_INCLUDE})
endif()
cornu_add_standin(no_cudnn libcudnn.so.9 cuda-standin/without-cudnn)
