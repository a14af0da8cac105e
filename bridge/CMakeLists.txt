# message.c is written for Cyclone DDS 0.10, which ROS 2 has from Humble to Kilted.
pkg_check_modules(CYCLONE QUIET IMPORTED_TARGET GLOBAL CycloneDDS>=0.10 CycloneDDS<0.11)
pkg_check_modules(MD QUIET IMPORTED_TARGET libmd)
if(NOT CYCLONE_FOUND OR NOT MD_FOUND)
  message(STATUS "Cyclone DDS 0.10 or libmd was not found, so the bridge to ROS 2 is left out")
  return()
endif()

# All but main, so that tests can use the parts.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(tactus_bridge_parts STATIC ${sources})
target_link_libraries(tactus_bridge_parts PUBLIC tactus_commands PkgConfig::CYCLONE PRIVATE PkgConfig::MD tactus_strict)
target_compile_definitions(tactus_bridge_parts PUBLIC asm=__asm__) # Cyclone's headers are not for strict C11
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter) # Cyclone's callbacks have many

add_executable(tactus_bridge main.c)
set_target_properties(tactus_bridge PROPERTIES OUTPUT_NAME tactus-bridge)
target_link_libraries(tactus_bridge PRIVATE tactus_bridge_parts tactus_strict)

if(NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr")
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(tactus_bridge PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}" INSTALL_RPATH_USE_LINK_PATH ON)
endif()
install(TARGETS tactus_bridge COMPONENT bridge)
install(FILES ../packaging/tactus-bridge@.service DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging COMPONENT bridge)
