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
target_compile_features(first_loop_cpp PRIVATE cxx_std_17)
target_link_libraries(first_loop_cpp PRIVATE tactus::tactus tactus_strict)
