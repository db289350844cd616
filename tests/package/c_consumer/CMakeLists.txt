cmake_minimum_required(VERSION 3.25)
project(c_consumer LANGUAGES C)

find_package(cornu 0.1 REQUIRED)
add_executable(c_consumer main.c)
set_target_properties(c_consumer PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF NO_SYSTEM_FROM_IMPORTED ON)
target_compile_options(c_consumer PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(c_consumer PRIVATE cornu::cornu)
