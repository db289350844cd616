# Unicode normalisation and case folding, for the names and labels in CSV tables.
find_path(CORNU_UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(CORNU_UTF8PROC_LIBRARY utf8proc REQUIRED)
target_include_directories(cornu SYSTEM PRIVATE ${CORNU_UTF8PROC_INCLUDE_DIR})
target_link_libraries(cornu PRIVATE ${CORNU_UTF8PROC_LIBRARY})
