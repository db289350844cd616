include(tools/cli/needs.cmake)
