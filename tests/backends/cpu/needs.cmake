# The width of the vectors decides which routine a product or a convolution takes, so the narrower ones run too.
foreach(set avx2 baseline)
  add_test(NAME ${folder}/${set} COMMAND ${target} --gtest_brief=1 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${folder}/${set} PROPERTIES
    ENVIRONMENT "CORNU_MAX_ISA=${set};CORNU_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/code-cache")
endforeach()
