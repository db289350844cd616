# Keras's files: HDF5 for the weights, and JSON for the rest.
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
find_package(nlohmann_json 3.11 REQUIRED)
target_link_libraries(cornu PRIVATE HDF5::HDF5 nlohmann_json::nlohmann_json)
