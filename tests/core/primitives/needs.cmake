# Once more with the narrowest vectors, which no recent processor would pick.
add_test(NAME ${folder}/baseline COMMAND ${target} --gtest_brief=1 --gtest_filter=*OnTheBackend*:*cpu*
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(${folder}/baseline PROPERTIES
  ENVIRONMENT "CORNU_MAX_ISA=baseline;CORNU_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/code-cache")
