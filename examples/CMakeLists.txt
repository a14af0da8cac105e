add_executable(first_loop first_loop.c)
add_executable(ported_loop ported_loop.c)
add_executable(serial_receiver serial_receiver.c)
add_library(example_plugin MODULE plugin.c)
set_target_properties(example_plugin PROPERTIES PREFIX "")

# A callback's parameters are given, used or not; casting each to void would only clutter an example.
set_source_files_properties(first_loop.c serial_receiver.c PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)

foreach(example first_loop ported_loop serial_receiver example_plugin)
  target_link_libraries(${example} PRIVATE tactus::tactus tactus_strict)
endforeach()

add_subdirectory(arm)
add_subdirectory(can)
add_subdirectory(cpp)
add_subdirectory(policy)
add_subdirectory(service)
