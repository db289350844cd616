if(TARGET cornu_workloads)
  target_link_libraries(${target} PRIVATE cornu_workloads)
else()
  # The workloads are built with the tools.
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  set_tests_properties(${folder} PROPERTIES DISABLED ON)
endif()
