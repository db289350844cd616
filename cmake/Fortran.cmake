# Fortran, for an example and a test. Both are left out where there is no compiler; the library needs none.

find_program(CORNU_FORTRAN_COMPILER NAMES ${CMAKE_Fortran_COMPILER} gfortran)
if(CORNU_FORTRAN_COMPILER)
  set(CMAKE_Fortran_COMPILER ${CORNU_FORTRAN_COMPILER})
  enable_language(Fortran)
endif()

# A program made of these sources and the module `cornu`.
function(cornu_add_fortran_program target)
  add_executable(${target} ${PROJECT_SOURCE_DIR}/bindings/cornu.f90 ${ARGN})
  target_link_libraries(${target} PRIVATE cornu::cornu)
  # clang-tidy reads the exported commands.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
    target_compile_options(${target} PRIVATE -std=f2018 -Wall -Wextra $<$<BOOL:${CORNU_WERROR}>:-Werror>)
  endif()
endfunction()
