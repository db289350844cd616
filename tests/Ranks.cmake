# Tests that run under mpirun.

if(TARGET cornu-mpi)
  find_package(MPI REQUIRED COMPONENTS C)
  # There may be fewer cores than ranks, and in a container the user is root.
  set(CORNU_MPI_ENVIRONMENT OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_btl_vader_single_copy_mechanism=none
    CORNU_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/code-cache)
endif()

# Further arguments are variables of the environment.
function(cornu_test_on_ranks name ranks program filter)
  if(TARGET cornu-mpi)
    add_test(NAME ranks/${name}/${ranks} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
      $<TARGET_FILE:${program}> --gtest_brief=1 --gtest_also_run_disabled_tests --gtest_filter=${filter})
    set_tests_properties(ranks/${name}/${ranks} PROPERTIES PROCESSORS 2 TIMEOUT 900 ENVIRONMENT "${CORNU_MPI_ENVIRONMENT};${ARGN}")
  endif()
endfunction()
