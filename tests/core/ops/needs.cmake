set_source_files_properties(${folder}/keras_record.cpp PROPERTIES
  COMPILE_DEFINITIONS CORNU_KERAS_OP_RECORDS="${CMAKE_CURRENT_LIST_DIR}/keras.json")
