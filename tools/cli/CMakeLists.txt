find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

cornu_add_program(cornu_command cornu)
target_link_libraries(cornu_command PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# The work is done in the library, and CLI11 takes several times as long to compile when optimised.
target_compile_options(cornu_command PRIVATE -O0)

file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(cornu_command PROPERTIES INSTALL_RPATH $ORIGIN/${to_libraries})
if(CORNU_INSTALL)
  install(TARGETS cornu_command)
endif()
