if(CMAKE_CROSSCOMPILING) # an emulated test cannot start a program
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_SHARED_MODULE_PREFIX "")
include_directories(${PROJECT_SOURCE_DIR}/include)
add_compile_options(-g)
link_libraries(test_flags)

add_library(guard_vendor SHARED vendor.c)

# As a distribution builds. The sanitizers do not go with _FORTIFY_SOURCE.
add_library(guard_plants OBJECT plants.c plants_cxx.cpp)
target_compile_options(guard_plants PRIVATE -O2 -D_FILE_OFFSET_BITS=64 -U_FORTIFY_SOURCE
  $<$<NOT:${TACTUS_IS_SANITIZED}>:-D_FORTIFY_SOURCE=2>)
target_link_libraries(guard_plants PUBLIC guard_vendor)
add_library(guard_plugin MODULE)
target_link_libraries(guard_plugin PRIVATE guard_plants tactus::tactus)

add_library(guard_debug_plugin MODULE plants.c)
target_compile_options(guard_debug_plugin PRIVATE -O0 -U_FORTIFY_SOURCE)
target_link_libraries(guard_debug_plugin PRIVATE guard_vendor tactus::tactus)

add_library(guard_subject OBJECT subject.c)
function(add_subject name)
  add_executable(guard_${name} $<TARGET_OBJECTS:guard_subject>)
  target_link_libraries(guard_${name} PRIVATE guard_plants ${ARGN})
  add_dependencies(test_guard guard_${name})
endfunction()

add_executable(test_guard test_guard.c)
target_include_directories(test_guard PRIVATE ..)
target_link_libraries(test_guard PRIVATE test_support tactus_objects)
add_dependencies(test_guard tactus_cli guard_plugin guard_debug_plugin)
set_target_properties(test_guard PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_test(NAME guard COMMAND test_guard WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(guard PROPERTIES RUN_SERIAL ON)

add_subject(plain tactus::tactus)
add_subject(linked tactus::tactus tactus::guard)
add_subject(archive tactus::tactus_static)
if(NOT TACTUS_SANITIZE)
  add_subject(own_allocator tactus::tactus tactus::guard)
  target_sources(guard_own_allocator PRIVATE allocator.c)
endif()
