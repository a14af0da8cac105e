pkg_check_modules(CK REQUIRED IMPORTED_TARGET ck)

add_executable(tactus_bench bench/main.c bench/support.c bench/release.c bench/tick_cost.c bench/dispatch.c
  bench/virtual_time.c)
set_target_properties(tactus_bench PROPERTIES OUTPUT_NAME tactus-bench)
target_link_libraries(tactus_bench PRIVATE tactus::tactus tactus_strict PkgConfig::JANSSON PkgConfig::CK
  ${CMAKE_DL_LIBS})
