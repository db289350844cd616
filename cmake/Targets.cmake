# How Cornu's own targets are built. Nothing here reaches a project that includes Cornu.

set(CORNU_LIBRARY_DIR ${PROJECT_BINARY_DIR}/lib)

# The sources of one folder are compiled as one, which builds several times faster from nothing.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  # The time of a step is spent in the vector code, which sets its own level; -O3 elsewhere only slows the build.
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  find_program(CORNU_CCACHE ccache)
  if(CORNU_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CORNU_CCACHE})
  endif()
endif()

# The language level and warnings of every target.
function(cornu_configure target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_EXTENSIONS OFF VISIBILITY_INLINES_HIDDEN ON UNITY_BUILD_MODE GROUP)
  # Designated initializers leave fields out on purpose. GCC 12 reports overlaps inside std::string that don't exist.
  # Clang 19 reports a deprecation inside libstdc++ 12's stable_sort, and each `omp simd` loop that it leaves scalar.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wnon-virtual-dtor -Wno-missing-field-initializers -fno-semantic-interposition
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> "$<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations;-Wno-pass-failed>"
    $<$<BOOL:${CORNU_WERROR}>:-Werror>)
  # A project that includes Cornu may set no build type, or -ffast-math, which would hide NaNs from the checks.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2> -fno-fast-math)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  if(CORNU_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${CORNU_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PRIVATE -fsanitize=${CORNU_SANITIZE})
  endif()
endfunction()

# The library or one of its modules. None is ever unloaded, since threads and fork handlers run its code.
function(cornu_configure_library target)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${CORNU_LIBRARY_DIR})
  # Once installed, it must still find a oneDNN or an HDF5 that is not the system's.
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# Adds every source under the folders, in one unit of the unity build for each folder.
function(cornu_add_sources target)
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    foreach(source IN LISTS sources)
      cmake_path(GET source PARENT_PATH parent)
      file(RELATIVE_PATH group ${PROJECT_SOURCE_DIR} ${parent})
      string(MAKE_C_IDENTIFIER ${group} group)
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endforeach()
endfunction()

# Lets a header that sits beside its source be included as <cornu/folder/name.h>.
function(cornu_link_headers)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/cornu)
  foreach(entry IN LISTS ARGN)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${entry} ${PROJECT_BINARY_DIR}/include/cornu/${entry} SYMBOLIC)
  endforeach()
endfunction()

# A module that libcornu opens at run time from its own folder.
function(cornu_add_module name)
  add_library(cornu-${name} MODULE)
  cornu_configure(cornu-${name})
  target_link_libraries(cornu-${name} PRIVATE cornu)
  cornu_configure_library(cornu-${name})
  # Clang leaves a sanitizer's own functions to the program.
  if(NOT CORNU_SANITIZE)
    target_link_options(cornu-${name} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(cornu-${name} PROPERTIES CXX_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN)
  add_dependencies(cornu-runtime cornu-${name})
  set_property(GLOBAL APPEND PROPERTY CORNU_MODULES cornu-${name})
endfunction()

# Adds each folder that matches the pattern and has a CMakeLists.txt.
function(cornu_add_projects pattern)
  file(GLOB lists CONFIGURE_DEPENDS ${pattern}/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    # Not under the folder's own name, which is its program's.
    file(RELATIVE_PATH relative ${PROJECT_SOURCE_DIR} ${folder})
    add_subdirectory(${folder} ${PROJECT_BINARY_DIR}/objects/${relative})
  endforeach()
endfunction()

# A program made of the current folder's sources, at this path in the build folder, such as examples/fashion_mnist.
function(cornu_add_program target path)
  add_executable(${target})
  cornu_configure(${target})
  cornu_add_sources(${target} ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE cornu::cornu)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()
