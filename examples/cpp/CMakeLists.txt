# The library itself needs no C++ compiler.
include(CheckLanguage)
if(NOT CMAKE_CROSSCOMPILING)
  check_language(CXX)
endif()
if(NOT CMAKE_CXX_COMPILER)
  message(STATUS "No C++ compiler was found, so the C++ example is left out")
  return()
endif()
enable_language(CXX)

add_executable(first_loop_cpp first_loop.cpp)
set_target_properties(first_loop_cpp PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_link_libraries(first_loop_cpp PRIVATE tactus::tactus tactus_strict)
