add_executable(tactus_cli check.c cli.c columns.c main.c progress.c run.c stand_ins.c summary.c)
set_target_properties(tactus_cli PROPERTIES OUTPUT_NAME tactus)
target_link_libraries(tactus_cli PRIVATE tactus::tactus tactus_strict PkgConfig::JANSSON ${CMAKE_DL_LIBS})
