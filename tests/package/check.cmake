# Installs the build in BUILD under WORK, moves it, and builds and runs a program against it.
cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ECHO STDOUT ECHO_OUTPUT_VARIABLE COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(expect_output backend pattern)
  run(${CMAKE_COMMAND} -E env --unset=LD_LIBRARY_PATH CORNU_BACKEND=${backend} CORNU_MODE=${MODE}
    CORNU_CACHE_DIR=${WORK}/cache ${ARGN})
  if(NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "expected \"${pattern}\" in the output")
  endif()
endfunction()

set(prefix "${WORK}/moved prefix")
file(REMOVE_RECURSE ${WORK})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/prefix)
file(RENAME ${WORK}/prefix ${prefix})
if(EXISTS ${prefix}/include/cornu/core/format.h)
  message(FATAL_ERROR "a private header was installed")
endif()

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${WORK}/consumer -G ${GENERATOR}
  -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_PREFIX_PATH=${prefix})
run(${CMAKE_COMMAND} --build ${WORK}/consumer)
expect_output(reference "^reference 42\n$" ${WORK}/consumer/consumer)
expect_output(abacus "^caught: .*abacus" ${WORK}/consumer/consumer)
expect_output(cpu "^cpu 42\n$" ${WORK}/consumer/consumer)

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/c_consumer -B ${WORK}/c_consumer -G ${GENERATOR}
  -DCMAKE_PREFIX_PATH=${prefix})
run(${CMAKE_COMMAND} --build ${WORK}/c_consumer)
expect_output(cpu "^failed: cornu_load: .*absent.keras" ${WORK}/c_consumer/c_consumer)
if(NOT EXISTS ${prefix}/include/cornu/bindings/cornu.f90)
  message(FATAL_ERROR "the Fortran module was not installed")
endif()

if(WITH_COMMAND)
  expect_output(cpu "cpu" ${prefix}/bin/cornu info)
endif()
file(REMOVE_RECURSE ${WORK})
