# The peers are needed here and nowhere else.
enable_language(CXX)
pkg_check_modules(PEERS REQUIRED IMPORTED_TARGET ck glib-2.0 tbb)

add_executable(tactus_bench bench/main.c bench/support.c bench/release.c bench/tick_cost.c bench/dispatch.c
  bench/handoff.c bench/throughput.c bench/virtual_time.c bench/channel.c bench/watchdog.c
  bench/causes.c bench/readers.c bench/glib_peer.c bench/tbb_peer.cpp)
set_target_properties(tactus_bench PROPERTIES OUTPUT_NAME tactus-bench CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_link_libraries(tactus_bench PRIVATE tactus::tactus tactus_strict PkgConfig::JANSSON PkgConfig::PEERS
  Threads::Threads ${CMAKE_DL_LIBS})
