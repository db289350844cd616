# This folder also builds on its own, against an installed Cornu.
if(COMMAND cornu_add_program)
  cornu_add_program(fashion_mnist examples/fashion_mnist)
  return()
endif()

cmake_minimum_required(VERSION 3.25)
project(fashion_mnist LANGUAGES CXX)
find_package(cornu REQUIRED)
add_executable(fashion_mnist main.cpp)
target_link_libraries(fashion_mnist PRIVATE cornu::cornu)
