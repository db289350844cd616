find_package(HDF5 REQUIRED COMPONENTS C)
target_link_libraries(${target} PRIVATE HDF5::HDF5)
