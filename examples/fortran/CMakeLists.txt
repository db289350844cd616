if(CORNU_FORTRAN_COMPILER)
  cornu_add_fortran_program(fortran main.f90)
  set_target_properties(fortran PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endif()
