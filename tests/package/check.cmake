# Installs the build in BUILD under WORK, moves it, and builds and runs programs against it.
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

file(GLOB_RECURSE description ${prefix}/cornu.pc)
cmake_path(GET description PARENT_PATH folder)
run(${CMAKE_COMMAND} -E env PKG_CONFIG_PATH=${folder} pkg-config --cflags --libs cornu)
separate_arguments(flags UNIX_COMMAND "${output}")
run(${COMPILER} -std=c++20 ${CMAKE_CURRENT_LIST_DIR}/consumer/main.cpp ${flags} -Wl,-rpath,${folder}/.. -o ${WORK}/by_hand)
expect_output(cpu "^cpu 42\n$" ${WORK}/by_hand)
find_program(clang NAMES clang++-19 clang++-22)
if(clang)
  run(${clang} -std=c++20 ${CMAKE_CURRENT_LIST_DIR}/consumer/main.cpp ${flags} -Wl,-rpath,${folder}/.. -o ${WORK}/by_clang)
  expect_output(cpu "^cpu 42\n$" ${WORK}/by_clang)
endif()

file(GLOB libraries ${folder}/../libcornu*.so)
foreach(library IN LISTS libraries)
  execute_process(COMMAND nm --dynamic --defined-only --demangle --format=just-symbols ${library}
    COMMAND grep -vE "^(([A-Za-z -]+ (for|to) )?cornu(::|_)|_ZNK?5cornu)" OUTPUT_VARIABLE foreign)
  # A constrained function may stay mangled, and the name of a function template starts with its result.
  string(REGEX REPLACE "[^\n]* cornu::[A-Za-z_:]+<[^\n]*\n" "" foreign "${foreign}")
  if(foreign)
    message(FATAL_ERROR "${library} exports symbols that are not Cornu's:\n${foreign}")
  endif()
endforeach()

# Configuring is enough for this one to check what Cornu does to a project that includes it.
run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/parent -B ${WORK}/parent -G ${GENERATOR}
  -DCMAKE_CXX_COMPILER=${COMPILER} -DCORNU_WITH_LLVM=OFF)

if(WITH_COMMAND)
  expect_output(cpu "cpu" ${prefix}/bin/cornu info)
endif()
file(REMOVE_RECURSE ${WORK})
