pkg_check_modules(NCURSES REQUIRED ncursesw)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

# All but main, so that tests and benchmarks can use the parts.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(tactus_commands STATIC ${sources} ../hal/cpu_set.c ../hal/file.c ../hal/irq.c ../hal/slow_cores.c
  ../hal/descriptor.c ../hal/draft.c ../record/notes/news.c)
tactus_check_layers(tactus_commands ".;verdict;recordings;page;run;doctor;check;validate;peers;watch")
# Its loops over rows of numbers are vectorised only at this level.
set_source_files_properties(page/envelope.c PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
target_include_directories(tactus_commands PUBLIC . PRIVATE ..)
target_include_directories(tactus_commands SYSTEM PRIVATE ${NCURSES_INCLUDE_DIRS})
target_link_libraries(tactus_commands PUBLIC tactus::tactus PkgConfig::JANSSON
  PRIVATE tactus_strict ${NCURSES_LINK_LIBRARIES} PkgConfig::ZLIB Threads::Threads m ${CMAKE_DL_LIBS})

add_executable(tactus_cli main.c)
set_target_properties(tactus_cli PROPERTIES OUTPUT_NAME tactus)
target_link_libraries(tactus_cli PRIVATE tactus_commands tactus_strict)
