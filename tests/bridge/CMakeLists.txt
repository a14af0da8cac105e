include_directories(..)
tactus_test(ros_types tactus_objects)
if(NOT TARGET tactus_bridge)
  add_test(NAME bridge COMMAND sh -c "echo 'SKIPPED the bridge: it needs Cyclone DDS 0.10 and libmd'; exit 77")
  set_tests_properties(bridge PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()
tactus_test(bridge_parts tactus_bridge_parts)

# ThreadSanitizer cannot see how Cyclone, which is not built for it, orders its threads.
if(TACTUS_SANITIZE MATCHES "thread|fuzzer")
  return()
endif()
add_library(link_plugin MODULE link_plugin.c)
set_target_properties(link_plugin PROPERTIES PREFIX "")
target_link_libraries(link_plugin PRIVATE tactus::tactus test_flags)
set(parts lifecycle two_computers)

find_package(fastrtps 2 QUIET)
find_program(FASTDDSGEN fastddsgen)
if(fastrtps_FOUND AND FASTDDSGEN)
  add_custom_command(OUTPUT ros.h
    COMMAND ${FASTDDSGEN} -replace -cs -d . ${CMAKE_CURRENT_SOURCE_DIR}/ros.idl > fastddsgen.log
    DEPENDS ros.idl VERBATIM)
  add_executable(fast_dds_node fast_dds_node.cpp ros.h)
  target_include_directories(fast_dds_node SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(fast_dds_node PRIVATE fastrtps fastcdr test_flags)
  # It is not under test, and this builds it in a third of the time.
  target_compile_options(fast_dds_node PRIVATE -O0 -g0 -fno-sanitize=all)
  target_link_options(fast_dds_node PRIVATE -fno-sanitize=all)
  list(APPEND parts fast_dds)
else()
  add_test(NAME bridge_fast_dds COMMAND sh -c "echo 'SKIPPED the bridge with Fast DDS: it needs version 2 and fastddsgen'; exit 77")
  set_tests_properties(bridge_fast_dds PROPERTIES SKIP_RETURN_CODE 77)
endif()

foreach(part IN LISTS parts)
  add_test(NAME bridge_${part} COMMAND /usr/bin/python3 -B -m pytest -q -rs -p no:cacheprovider --confcutdir=. bridge/test_${part}.py
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/..)
  set_tests_properties(bridge_${part} PROPERTIES ENVIRONMENT TACTUS_BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()
