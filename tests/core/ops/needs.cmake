find_package(nlohmann_json REQUIRED)
target_link_libraries(${target} PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(${folder}/keras_record.cpp PROPERTIES
  COMPILE_DEFINITIONS CORNU_KERAS_OP_RECORDS="${CMAKE_CURRENT_LIST_DIR}/keras.json")
