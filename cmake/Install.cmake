# What `cmake --install` puts in place, under any --prefix. The components are the packages.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tactus)
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH package_to_bin ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/tactus ${CMAKE_INSTALL_FULL_BINDIR})
list(JOIN TACTUS_REQUIRES " " requires)
configure_file(cmake/tactus.pc.in tactus.pc @ONLY)
configure_file(guard/tactus-guard.pc.in tactus-guard.pc @ONLY)
configure_file(cmake/tactus-config.cmake.in tactus-config.cmake @ONLY)
write_basic_package_version_file(tactus-config-version.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS tactus tactus_static tactus_guard EXPORT tactus-targets
  LIBRARY COMPONENT library NAMELINK_COMPONENT development
  ARCHIVE COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
install(EXPORT tactus-targets NAMESPACE tactus:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/tactus-config.cmake ${PROJECT_BINARY_DIR}/tactus-config-version.cmake
  cmake/TactusHeader.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/tactus.pc ${PROJECT_BINARY_DIR}/tactus-guard.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY include/tactus TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/api.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/docs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME tools)
add_dependencies(tactus_cli tactus_guard) # which it preloads
install(TARGETS tactus_cli)
if(NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr")
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(tactus_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
endif()
install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/tactus)
install(FILES ${TACTUS_SCHEMA} DESTINATION ${CMAKE_INSTALL_DATADIR}/tactus)
install(FILES ${TACTUS_MAN_PAGES} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/tactus.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME tactus)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN .clang-tidy EXCLUDE PATTERN CMakeLists.txt EXCLUDE)
install(FILES packaging/controller.service packaging/realtime.conf DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging)

# Where Python looks depends on the prefix, which `cmake --install --prefix` gives only then.
set(TACTUS_PYTHON_DIR "" CACHE STRING "Where the Python package goes, under the prefix; by default Python is asked")
install(CODE "set(python_dir \"${TACTUS_PYTHON_DIR}\")" COMPONENT python)
install(SCRIPT cmake/InstallPython.cmake COMPONENT python)
