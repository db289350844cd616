# Installs Cornu, with files for CMake and pkg-config. Every path in them is relative, so the prefix can be moved.

include(CMakePackageConfigHelpers)

get_property(modules GLOBAL PROPERTY CORNU_MODULES)
install(TARGETS cornu EXPORT cornu INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(module IN LISTS modules)
  # A Debian package of its own, so that only those who want MPI have to install it.
  set(component cornu)
  if(module STREQUAL cornu-mpi)
    set(component mpi)
  endif()
  install(TARGETS ${module} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT ${component})
endforeach()

# Headers that cornu.h leaves out because they need another library.
set(optional_headers trainer/data/eigen.h)
# The list is made when installing, so that a change to a header doesn't make CMake run again.
install(CODE "
  include(\"${CMAKE_CURRENT_LIST_DIR}/PublicHeaders.cmake\")
  cornu_reachable_headers(headers cornu.h ${optional_headers})
  set(include_dir \"${CMAKE_INSTALL_INCLUDEDIR}\")
  cmake_path(ABSOLUTE_PATH include_dir BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}/\")
  foreach(header IN LISTS headers)
    cmake_path(GET header PARENT_PATH folder)
    file(INSTALL \"${PROJECT_SOURCE_DIR}/\${header}\" DESTINATION \"\${include_dir}/cornu/\${folder}\")
  endforeach()")
# Compiled modules differ between compilers, so Fortran's is installed as source.
install(FILES bindings/cornu.f90 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/cornu/bindings)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cornu)
install(EXPORT cornu NAMESPACE cornu:: FILE cornu-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(cornu-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/cornu-config.cmake ${PROJECT_BINARY_DIR}/cornu-config-version.cmake DESTINATION ${package_dir})

set(pkg_config_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH to_headers ${pkg_config_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/cornu.pc.in cornu.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cornu.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC FILES_MATCHING PATTERN *.md PATTERN *.svg)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Archives.cmake)
endif()
