target_link_libraries(${target} PRIVATE MPI::MPI_C)
target_compile_definitions(${target} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
set_tests_properties(${folder} PROPERTIES DISABLED ON)  # It runs only under mpirun.
foreach(ranks 2 3 4)
  cornu_test_on_ranks(joining ${ranks} ${target} Joining.*)
  cornu_test_on_ranks(cpu ${ranks} ${target} -Joining.*)
  if(TARGET cuda_standin_nccl)
    add_dependencies(${target} cuda_standin)
    cornu_test_on_ranks(cuda ${ranks} ${target} -Joining.*
      CORNU_TEST_BACKEND=cuda CORNU_STANDIN_DEVICES=4 LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/cuda-standin)
  endif()
endforeach()
