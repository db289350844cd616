# An RPATH, unlike a RUNPATH, comes before a LD_LIBRARY_PATH that names the real libraries.
target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
target_link_libraries(${target} PRIVATE cuda_standin_driver cuda_standin_nvrtc cuda_standin_cublas ${CMAKE_DL_LIBS})
target_compile_definitions(${target} PRIVATE CORNU_WITH_CUDNN=$<BOOL:${CORNU_CUDNN_FOUND}>
  CORNU_HAS_REAL_NVRTC=$<BOOL:${CORNU_NVRTC_LIBRARY}>)
if(CORNU_CUDNN_FOUND)
  target_link_libraries(${target} PRIVATE cuda_standin_cudnn)
endif()
add_dependencies(${target} cuda_standin)
