# What is generated for users: the API reference, the table's JSON Schema, and the man pages.

file(GLOB headers CONFIGURE_DEPENDS include/tactus/*.h)
add_custom_command(OUTPUT api.md
  COMMAND awk -f ${PROJECT_SOURCE_DIR}/tools/api.awk ${headers} > api.md
  DEPENDS tools/api.awk ${headers} VERBATIM)

# The other two come from running what was built.
if(NOT CMAKE_CROSSCOMPILING AND NOT TACTUS_SANITIZE)
  add_executable(table_schema tools/schema.c)
  target_link_libraries(table_schema PRIVATE tactus_objects tactus_internal tactus_strict)
  set(TACTUS_SCHEMA ${PROJECT_BINARY_DIR}/table.schema.json)
  add_custom_command(OUTPUT ${TACTUS_SCHEMA} COMMAND table_schema > ${TACTUS_SCHEMA} DEPENDS table_schema VERBATIM)

  find_program(HELP2MAN help2man)
  if(HELP2MAN)
    set(pages tactus tactus-check tactus-header tactus-doctor tactus-validate tactus-run tactus-top tactus-stats tactus-record
      tactus-trace tactus-report tactus-list tactus-echo tactus-put tactus-get tactus-set tactus-call tactus-fault
      tactus-stop tactus-rearm tactus-dump tactus-export tactus-repair tactus-replay tactus-guard
      tactus-bridge)
    list(TRANSFORM pages REPLACE ".+" "${PROJECT_BINARY_DIR}/man/\\0.1.gz" OUTPUT_VARIABLE TACTUS_MAN_PAGES)
    add_custom_command(OUTPUT ${TACTUS_MAN_PAGES}
      COMMAND ${PROJECT_SOURCE_DIR}/tools/man.sh $<TARGET_FILE:tactus_cli> ${PROJECT_BINARY_DIR}/man
      DEPENDS tools/man.sh tactus_cli VERBATIM)
  else()
    message(STATUS "help2man was not found, so the man pages are left out")
  endif()
endif()
add_custom_target(tactus_reference ALL DEPENDS api.md ${TACTUS_SCHEMA} ${TACTUS_MAN_PAGES})
