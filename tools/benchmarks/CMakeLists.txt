add_library(cornu_workloads STATIC workloads.cpp)
cornu_configure(cornu_workloads)
target_link_libraries(cornu_workloads PUBLIC cornu::cornu)

add_executable(train_step train_step.cpp)
cornu_configure(train_step)
target_link_libraries(train_step PRIVATE cornu_workloads)
set_target_properties(train_step PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
