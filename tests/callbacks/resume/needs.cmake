find_package(ZLIB REQUIRED)
target_link_libraries(${target} PRIVATE ZLIB::ZLIB)
target_sources(${target} PRIVATE callbacks/events.cpp)
