cmake_minimum_required(VERSION 3.25)
project(cornu VERSION 0.1.0 DESCRIPTION "Neural-network training for C++ programs" LANGUAGES C CXX)

option(CORNU_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CORNU_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(CORNU_BUILD_TOOLS "Build the cornu command and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(CORNU_WITH_LLVM "Build the code generator, which jit mode needs on the CPU" ON)
option(CORNU_INSTALL "Generate the rules that install and package Cornu" ${PROJECT_IS_TOP_LEVEL})
option(CORNU_WERROR "Treat compiler warnings as errors" OFF)
set(CORNU_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cornu)
include(GNUInstallDirs)
include(cmake/Targets.cmake)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

add_library(cornu SHARED)
cornu_configure(cornu)
cornu_link_headers(cornu.h core layers trainer callbacks bindings backends tools)
target_compile_features(cornu PUBLIC cxx_std_20)
target_include_directories(cornu PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
target_link_libraries(cornu PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
cornu_configure_library(cornu)
# A minor version keeps the source interface, but may change the layout of its structs.
set_target_properties(cornu PROPERTIES CXX_VISIBILITY_PRESET default
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_source_files_properties(core/settings.cpp PROPERTIES COMPILE_DEFINITIONS CORNU_VERSION="${PROJECT_VERSION}")
cornu_add_sources(cornu core layers trainer callbacks bindings)

# What programs link. The modules link the library, so it can't depend on them itself; this target does.
add_library(cornu-runtime INTERFACE)
add_library(cornu::cornu ALIAS cornu-runtime)
target_link_libraries(cornu-runtime INTERFACE cornu)

# The libraries that the folders need, a file each.
file(GLOB dependencies CONFIGURE_DEPENDS cmake/dependencies/*.cmake)
foreach(dependency IN LISTS dependencies)
  include(${dependency})
endforeach()

if(CORNU_BUILD_EXAMPLES OR CORNU_BUILD_TESTS)
  include(cmake/Fortran.cmake)
endif()

cornu_add_projects(backends/*)
if(CORNU_BUILD_TOOLS)
  cornu_add_projects(tools/*)
endif()
if(CORNU_BUILD_EXAMPLES)
  cornu_add_projects(examples/*)
endif()
if(CORNU_INSTALL)
  include(cmake/Package.cmake)
endif()
if(CORNU_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
