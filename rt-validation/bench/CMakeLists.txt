# The peers are needed here and nowhere else.
enable_language(CXX)
pkg_check_modules(PEERS REQUIRED IMPORTED_TARGET ck glib-2.0 tbb)
find_package(iceoryx_binding_c REQUIRED)

add_executable(tactus_bench main.c support.c release.c tick_cost.c dispatch.c
  handoff.c throughput.c virtual_time.c channel.c watchdog.c stop_gap.c
  causes.c readers.c round_trip.c python.c loop_with_peers.c recordings.c black_box.c recording.c hour.c
  iceoryx_peer.c glib_peer.c tbb_peer.cpp)
set_target_properties(tactus_bench PROPERTIES OUTPUT_NAME tactus-bench CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_link_libraries(tactus_bench PRIVATE tactus_commands tactus_strict PkgConfig::PEERS iceoryx_binding_c::iceoryx_binding_c
  Threads::Threads m ${CMAKE_DL_LIBS})
target_compile_definitions(tactus_bench PRIVATE BUILD_DIR="${PROJECT_BINARY_DIR}" BENCH_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
  HOUR_PLUGIN="$<TARGET_FILE:hour_plugin>"
  "PYTHON_ROUND_TRIP=\"/usr/bin/python3 '${CMAKE_CURRENT_SOURCE_DIR}/python_round_trip.py' '${PROJECT_BINARY_DIR}'\"")
add_library(hour_plugin MODULE hour_plugin.c)
target_link_libraries(hour_plugin PRIVATE tactus::tactus tactus_strict PkgConfig::JANSSON)
add_dependencies(tactus_bench tactus_cli hour_plugin)

find_program(IDLC idlc)
if(TARGET tactus_bridge AND IDLC)
  add_custom_command(OUTPUT bridge_types.c bridge_types.h
    COMMAND ${IDLC} -t ${CMAKE_CURRENT_SOURCE_DIR}/bridge_types.idl
    DEPENDS bridge_types.idl VERBATIM)
  target_sources(tactus_bench PRIVATE bridge.c bridge_types.c)
  set_source_files_properties(bridge.c PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR})
  target_include_directories(tactus_bench SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_definitions(tactus_bench PRIVATE HAS_BRIDGE)
  target_link_libraries(tactus_bench PRIVATE tactus_bridge_parts)
  add_dependencies(tactus_bench tactus_bridge)
endif()
