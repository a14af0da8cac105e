pkg_check_modules(NCURSES REQUIRED ncursesw)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(tactus_cli ${sources} ../hal/cpu_set.c)
set_target_properties(tactus_cli PROPERTIES OUTPUT_NAME tactus)
target_include_directories(tactus_cli PRIVATE . ..)
target_include_directories(tactus_cli SYSTEM PRIVATE ${NCURSES_INCLUDE_DIRS})
target_link_libraries(tactus_cli PRIVATE tactus::tactus tactus_strict PkgConfig::JANSSON ${NCURSES_LINK_LIBRARIES} m
  ${CMAKE_DL_LIBS})
