# The caller is compiled as C, without the warnings that only C++ has.
add_library(released_c_caller OBJECT ${folder}/caller_0_1.c)
set_target_properties(released_c_caller PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF UNITY_BUILD OFF)
target_compile_options(released_c_caller PRIVATE -Wall -Wextra -Wpedantic $<$<BOOL:${CORNU_WERROR}>:-Werror>)
target_link_libraries(released_c_caller PRIVATE cornu)
target_link_libraries(${target} PRIVATE released_c_caller)
