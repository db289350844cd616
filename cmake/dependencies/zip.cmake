# Zip archives and gzip. Debian's CMake package for libzip demands its command-line tools, so it is found by hand.
find_package(ZLIB REQUIRED)
find_path(CORNU_ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(CORNU_ZIP_LIBRARY zip REQUIRED)
target_include_directories(cornu SYSTEM PRIVATE ${CORNU_ZIP_INCLUDE_DIR})
target_link_libraries(cornu PRIVATE ${CORNU_ZIP_LIBRARY} ZLIB::ZLIB)
