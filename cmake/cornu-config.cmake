# find_package(cornu) gives cornu::cornu. The public headers need no other package.
include("${CMAKE_CURRENT_LIST_DIR}/cornu-targets.cmake")
