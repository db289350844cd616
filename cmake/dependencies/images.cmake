# Pictures: libjpeg-turbo, libpng, and libexif for the way up that a camera recorded.
find_package(JPEG REQUIRED)
find_package(PNG 1.6.31 REQUIRED)
find_path(CORNU_EXIF_INCLUDE_DIR libexif/exif-data.h REQUIRED)
find_library(CORNU_EXIF_LIBRARY exif REQUIRED)
target_include_directories(cornu SYSTEM PRIVATE ${CORNU_EXIF_INCLUDE_DIR})
target_link_libraries(cornu PRIVATE JPEG::JPEG PNG::PNG ${CORNU_EXIF_LIBRARY})
