# A program without the sanitizers can't load a library with them.
if(CORNU_FORTRAN_COMPILER AND NOT CORNU_SANITIZE)
  cornu_add_fortran_program(fortran_caller ${folder}/caller.f90)
  add_dependencies(${target} fortran_caller)
  target_compile_definitions(${target} PRIVATE CORNU_FORTRAN_CALLER="$<TARGET_FILE:fortran_caller>")
endif()
