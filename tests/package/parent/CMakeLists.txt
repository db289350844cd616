cmake_minimum_required(VERSION 3.25)
project(parent LANGUAGES CXX)

set(watched CMAKE_BUILD_TYPE CMAKE_CXX_FLAGS CMAKE_CXX_FLAGS_RELEASE CMAKE_CXX_STANDARD CMAKE_CXX_COMPILER_LAUNCHER
  CMAKE_UNITY_BUILD CMAKE_EXPORT_COMPILE_COMMANDS CMAKE_INSTALL_PREFIX CMAKE_INSTALL_DEFAULT_COMPONENT_NAME)
foreach(name IN LISTS watched)
  set(before_${name} "${${name}}")
endforeach()

add_subdirectory(../../.. cornu)

foreach(name IN LISTS watched)
  if(NOT "${${name}}" STREQUAL "${before_${name}}")
    message(FATAL_ERROR "Cornu changed ${name}")
  endif()
endforeach()
foreach(target test_support cornu_command fashion_mnist)
  if(TARGET ${target})
    message(FATAL_ERROR "Cornu added the target ${target}")
  endif()
endforeach()

add_executable(consumer ../consumer/main.cpp)
target_link_libraries(consumer PRIVATE cornu::cornu)
