# A user's project: the README's program as C and as C++, shared and static.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)

if(TACTUS_URL)
  include(FetchContent)
  FetchContent_Declare(tactus GIT_REPOSITORY ${TACTUS_URL} GIT_TAG main)
  FetchContent_MakeAvailable(tactus)
else()
  find_package(tactus 0.1 REQUIRED)
endif()

foreach(language c cpp)
  foreach(library tactus tactus_static)
    add_executable(${language}_${library} program.${language})
    target_link_libraries(${language}_${library} PRIVATE tactus::${library})
  endforeach()
endforeach()

add_executable(controller typed.c)
target_link_libraries(controller PRIVATE tactus::tactus)
tactus_add_header(controller walker.yaml)
