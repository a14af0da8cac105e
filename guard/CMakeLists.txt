# libtactus-guard, which a program links or has preloaded.

# Its stand-ins run before a sanitizer has started, and inside that sanitizer's wrappers, so none of it is instrumented.
# They define the C library's names, which the compiler and the headers must leave as they are.
# They end in tail calls in every build, since LeakSanitizer knows the dynamic linker's memory by the caller of malloc.
add_library(guard_flags INTERFACE)
target_include_directories(guard_flags INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(guard_flags INTERFACE -O2 -fno-sanitize=all -fno-builtin -fno-lto -fexceptions -U_FORTIFY_SOURCE
  -D__NO_INLINE__)
target_link_libraries(guard_flags INTERFACE tactus_strict)

# The tests of the runtime's own calls use these too. They see the rest as system calls.
add_library(guard_shared_traps OBJECT traps/memory.c traps/locks.c traps/streams.c)
target_link_libraries(guard_shared_traps PRIVATE guard_flags)

add_library(tactus_guard SHARED $<TARGET_OBJECTS:guard_shared_traps> traps/cxx.c traps/descriptors.c traps/files.c
  traps/ipc.c traps/processes.c traps/sanitizers.c traps/sleeps.c endings.c excuses.c findings.c guard.c places.c reporter.c
  symbols.c tally.c watch.c ../base/error.c ../base/text.c ../hal/clock.c)
add_library(tactus::guard ALIAS tactus_guard)
set_target_properties(guard_shared_traps tactus_guard PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
set_target_properties(tactus_guard PROPERTIES OUTPUT_NAME tactus-guard EXPORT_NAME guard VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(tactus_guard PRIVATE guard_flags backtrace -l:libstdc++.so.6 Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(tactus_guard PRIVATE -fno-sanitize=all LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
# A program need not name any of its symbols, and the linker would then leave it out.
target_link_options(tactus_guard INTERFACE LINKER:--no-as-needed)

# libbacktrace comes with GCC, among headers that Clang does not search.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=include/backtrace.h OUTPUT_VARIABLE backtrace_header
  OUTPUT_STRIP_TRAILING_WHITESPACE)
set_source_files_properties(symbols.c PROPERTIES COMPILE_DEFINITIONS BACKTRACE_HEADER="${backtrace_header}")

if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(guard_shared_traps tactus_guard PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
