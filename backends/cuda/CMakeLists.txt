if(NOT CORNU_CUDA_FOUND)
  return()
endif()

cornu_add_module(cuda)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(cornu-cuda PRIVATE ${sources})
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP backends_cuda)
target_include_directories(cornu-cuda SYSTEM PRIVATE ${CORNU_CUDA_INCLUDE} $<$<BOOL:${CORNU_NCCL_FOUND}>:${CORNU_NCCL_INCLUDE}>)
target_compile_definitions(cornu-cuda PRIVATE
  CORNU_WITH_CUDNN=$<BOOL:${CORNU_CUDNN_FOUND}> CORNU_WITH_NCCL=$<BOOL:${CORNU_NCCL_FOUND}>)
target_link_libraries(cornu-cuda PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
