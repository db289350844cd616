find_package(ZLIB REQUIRED)
target_link_libraries(${target} PRIVATE ZLIB::ZLIB)

# It is always compiled, but only Clang has the library that makes it a program.
add_library(fuzzer_main OBJECT ${folder}/fuzzer/main.cpp ${folder}/fuzzer/json_mutator.cpp)
cornu_configure(fuzzer_main)
target_link_libraries(fuzzer_main PRIVATE test_support)
if(CORNU_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer ${folder}/parsers.cpp)
  cornu_configure(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzzer_main test_support cornu::cornu ZLIB::ZLIB)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
