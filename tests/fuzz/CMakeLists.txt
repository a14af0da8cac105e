# Without libFuzzer they are only compiled.
foreach(name table telemetry field_log requests msg value recording replay)
  if(TACTUS_SANITIZE MATCHES fuzzer)
    add_executable(fuzz_${name} ${name}.c)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.c)
  endif()
  if(name MATCHES "table|requests|recording|replay") # these use the library's own headers
    target_link_libraries(fuzz_${name} PRIVATE tactus_objects tactus_internal test_flags)
  else()
    target_link_libraries(fuzz_${name} PRIVATE tactus_commands test_flags)
  endif()
endforeach()
if(TACTUS_SANITIZE MATCHES fuzzer) # so that inputs reach the limit, and ASan does not poison 64 MiB for each
  target_compile_definitions(tactus_commands PRIVATE LOG_LINE_BYTES=16384)
endif()
target_link_options(fuzz_table PRIVATE LINKER:--wrap=document_load) # see table.c
