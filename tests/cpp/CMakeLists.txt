# <tactus/tactus.hpp>.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)

add_library(cpp_types INTERFACE)
tactus_add_header(cpp_types robot.yaml)

add_library(cpp_plugin MODULE plugin.cpp)
set_target_properties(cpp_plugin PROPERTIES PREFIX "")
target_link_libraries(cpp_plugin PRIVATE tactus::tactus tactus_strict cpp_types)

add_executable(test_cpp test_calls.cpp test_lifetimes.cpp)
target_include_directories(test_cpp PRIVATE ..)
target_link_libraries(test_cpp PRIVATE test_support tactus_objects cpp_types)
add_dependencies(test_cpp cpp_plugin tactus_cli)
if(TACTUS_SANITIZE)
  target_sources(test_cpp PRIVATE sanitizer_traps.c)
  target_link_options(test_cpp PRIVATE LINKER:--wrap=pthread_mutex_lock)
else()
  target_sources(test_cpp PRIVATE ../support/traps.c $<TARGET_OBJECTS:guard_shared_traps>)
endif()
add_test(NAME cpp COMMAND test_cpp WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(cpp PROPERTIES RUN_SERIAL ON)

# This halves the time to compile them, and leaves in every allocation that an optimizer could take out.
set_source_files_properties(plugin.cpp test_calls.cpp test_lifetimes.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(NOT TACTUS_SANITIZE AND CMAKE_BUILD_TYPE STREQUAL RelWithDebInfo)
  add_executable(cpp_cost cost.cpp)
  target_link_libraries(cpp_cost PRIVATE tactus::tactus tactus_strict)
  foreach(name cost compilers)
    add_test(NAME cpp_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh ${PROJECT_BINARY_DIR}
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()
  set_tests_properties(cpp_cost PROPERTIES SKIP_RETURN_CODE 77)
endif()
