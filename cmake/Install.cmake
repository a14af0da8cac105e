# What `cmake --install` puts in place. It works under any --prefix.

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tactus_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN TACTUS_REQUIRES " " requires)
configure_file(cmake/tactus.pc.in tactus.pc @ONLY)

install(TARGETS tactus tactus_static tactus_cli)
install(DIRECTORY include/tactus TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/tactus.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/tactus)
install(FILES LICENSE TYPE DOC)
