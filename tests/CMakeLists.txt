pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# Tests fill structs by position and ignore most of a callback's parameters.
add_library(test_flags INTERFACE)
target_compile_options(test_flags INTERFACE -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
  $<$<BOOL:${TACTUS_WERROR}>:-Werror>)
target_compile_definitions(test_flags INTERFACE _GNU_SOURCE SANITIZED=${TACTUS_IS_SANITIZED}
  HAS_CUDA=$<BOOL:${TACTUS_HAS_CUDA}> EMULATED=$<BOOL:${CMAKE_CROSSCOMPILING}> BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_options(test_flags INTERFACE LINKER:-z,now)

add_library(test_support STATIC support/child.c support/harness.c support/rig.c)
target_link_libraries(test_support PUBLIC test_flags tactus_internal PkgConfig::CHECK)

# The library once more, with a call before every atomic operation.
add_library(tactus_preemptible OBJECT ${TACTUS_SOURCES})
target_compile_options(tactus_preemptible PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/support/preemptible.h -fexceptions)
target_link_libraries(tactus_preemptible PRIVATE tactus_internal tactus_strict)
set_target_properties(tactus_preemptible PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

function(tactus_test name library)
  add_executable(test_${name} test_${name}.c ${ARGN})
  target_link_libraries(test_${name} PRIVATE test_support ${library})
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
endfunction()

foreach(name units table time dispatch events lifecycle reentry caller pool waits graph executors workers
    channels faults signals endings outages sync rebind causes recorder monitor cli tools analysis doctor)
  tactus_test(${name} tactus_objects)
endforeach()
tactus_test(stop tactus_objects support/parts.c)
tactus_test(wind_down tactus_objects support/parts.c)
tactus_test(triggers tactus_objects support/device.c)
tactus_test(backlogs tactus_objects support/device.c)
tactus_test(validate tactus_commands)
tactus_test(process tactus::tactus)
add_library(huge_library MODULE plugins/huge.c)
set_target_properties(huge_library PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(huge_library PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(test_process PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(test_process huge_library)
tactus_test(frozen tactus_preemptible)

tactus_test(host tactus_objects support/fake_host.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS support/fake_host.c)
file(STRINGS support/fake_host.c wrapped REGEX "^WRAP\\(")
list(TRANSFORM wrapped REPLACE "^WRAP\\([^,]+, ([a-z_0-9]+),.*" "LINKER:--wrap=\\1")
target_link_options(test_host PRIVATE ${wrapped})

if(NOT CMAKE_CROSSCOMPILING)
  enable_language(CXX)
  add_executable(test_exceptions test_exceptions.cpp)
  target_link_libraries(test_exceptions PRIVATE tactus::tactus test_flags)
  add_test(NAME exceptions COMMAND test_exceptions)
endif()

if(TACTUS_HAS_CUDA)
  add_subdirectory(cuda)
  tactus_test(gpu "tactus_objects;cuda_double")
  tactus_test(stages "tactus_objects;cuda_double")
else()
  add_test(NAME gpu COMMAND sh -c "echo 'SKIPPED the GPU tests: their double needs cuda.h from the CUDA Toolkit'; exit 77")
  set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)
endif()
if(TACTUS_HAS_NVCC)
  add_test(NAME real_gpu COMMAND tactus-gpu-check --quick)
  set_tests_properties(real_gpu PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON)
endif()

add_library(hooks_plugin MODULE plugins/hooks.c)
set_target_properties(hooks_plugin PROPERTIES PREFIX "")
target_link_libraries(hooks_plugin PRIVATE tactus::tactus test_flags)

# A sanitizer's runtime has its own allocator, locks, system calls and idea of stacks, and is not what users install.
if(NOT TACTUS_SANITIZE)
  tactus_test(contexts tactus::tactus support/traps.c)
  if(TACTUS_HAS_CUDA)
    target_link_libraries(test_contexts PRIVATE -Wl,--no-as-needed cuda_double)
  endif()
  tactus_test(interleavings tactus_preemptible support/explorer.c)
  target_link_options(test_interleavings PRIVATE LINKER:--wrap=hal_wait,--wrap=hal_wake,--wrap=clock_gettime)
  if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CMAKE_CROSSCOMPILING)
    foreach(name install docs)
      add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh ${PROJECT_BINARY_DIR}
        WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    endforeach()
  endif()
endif()
add_subdirectory(fuzz)
