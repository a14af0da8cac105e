# libtactus, shared and static, from its layers.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
set(TACTUS_REQUIRES liburcu-bp numa libcap yaml-0.1 jansson libxxhash libzstd zlib)
pkg_check_modules(TACTUS_DEPS REQUIRED IMPORTED_TARGET GLOBAL ${TACTUS_REQUIRES})
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# Lowest first. A folder may include itself and those before it.
set(TACTUS_LAYERS hal hal/sim base telemetry telemetry/reports table data/types record/box data/channels data/peers
  executor executor/pool executor/backends data/kinds data/params data/commands gpu cycle/timing cycle/evidence cycle/hooks cycle cycle/supervisor
  record/mcap record/file record/notes record record/replay runtime)
list(TRANSFORM TACTUS_LAYERS APPEND "/*.[ch]" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE TACTUS_SOURCES CONFIGURE_DEPENDS ${patterns})
list(REMOVE_DUPLICATES TACTUS_SOURCES)
# These wrappers find the C library's functions at run time, which a program that is linked statically cannot do.
list(FILTER TACTUS_SOURCES EXCLUDE REGEX "/hal/spawn\\.c$")

# Only the toolkit's headers are needed; the driver is loaded at run time.
if(TACTUS_CUDA)
  find_package(CUDAToolkit 11.4 QUIET)
endif()
if(TACTUS_CUDA AND CUDAToolkit_FOUND)
  set(TACTUS_HAS_CUDA TRUE)
  list(FILTER TACTUS_SOURCES EXCLUDE REGEX "/gpu/no_cuda\\.c$")
else()
  message(STATUS "Building without the CUDA Toolkit, so GPUs will be reported as unavailable")
  list(FILTER TACTUS_SOURCES EXCLUDE REGEX "/gpu/cuda\\.c$")
endif()

# Has the target's build fail if its sources' folders do not keep to the order.
function(tactus_check_layers target layers)
  get_target_property(sources ${target} SOURCES)
  set(script ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
  add_custom_command(OUTPUT layers.checked
    COMMAND ${CMAKE_COMMAND} "-DROOT=${CMAKE_CURRENT_SOURCE_DIR}" "-DLAYERS=${layers}" -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch layers.checked
    DEPENDS ${sources} ${script}
    COMMENT "Checking that each folder of ${target} includes only those below it"
    VERBATIM)
  add_custom_target(${target}_layers DEPENDS layers.checked)
  add_dependencies(${target} ${target}_layers)
endfunction()

set(dependencies PkgConfig::TACTUS_DEPS Threads::Threads m ${CMAKE_DL_LIBS})

# For code that sees the internal headers: the library and its unit tests.
add_library(tactus_internal INTERFACE)
target_include_directories(tactus_internal INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(tactus_internal SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(tactus_internal INTERFACE ${dependencies})

add_library(tactus_objects OBJECT ${TACTUS_SOURCES})
tactus_check_layers(tactus_objects "${TACTUS_LAYERS}")
set_target_properties(tactus_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_link_libraries(tactus_objects PRIVATE tactus_internal tactus_strict)
target_compile_options(tactus_objects PRIVATE -fno-plt -fno-semantic-interposition
  -fexceptions # so that one that leaves a hook runs the cleanups on its way
  $<$<CONFIG:>:-O2>) # for an embedding project without a build type
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(tactus_objects PRIVATE -mprfchw) # a no-op on the few processors without it
endif()

add_library(tactus SHARED $<TARGET_OBJECTS:tactus_objects> hal/spawn.c)
set_target_properties(tactus PROPERTIES VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(tactus PRIVATE tactus_internal tactus_strict)
target_link_options(tactus PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/tactus.map
  LINKER:-z,nodelete) # a thread that was given up on, as when it waits for a GPU, may return into it after a dlclose
set_target_properties(tactus PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/tactus.map)

# Hidden visibility means nothing inside an archive. Merging the objects first lets the internal names be made local,
# so that they cannot collide with a program's.
add_custom_command(OUTPUT tactus.o
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib $<TARGET_OBJECTS:tactus_objects> -o tactus.o
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden tactus.o
  DEPENDS tactus_objects $<TARGET_OBJECTS:tactus_objects>
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(tactus_static STATIC ${PROJECT_BINARY_DIR}/tactus.o)
set_target_properties(tactus_static PROPERTIES OUTPUT_NAME tactus LINKER_LANGUAGE C
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_link_libraries(tactus_static INTERFACE ${dependencies})

foreach(library tactus tactus_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_options(${library} INTERFACE LINKER:-z,now) # see Flags.cmake
  add_library(tactus::${library} ALIAS ${library})
endforeach()

# What tactus_add_header runs in this tree, and in a project that embeds it. It is built only if it is needed.
add_executable(tactus_header_tool EXCLUDE_FROM_ALL tools/header.c)
target_link_libraries(tactus_header_tool PRIVATE tactus_static tactus_strict)
if(TACTUS_SANITIZE) # older sanitizers cannot cope with as much address randomisation as newer kernels use
  execute_process(COMMAND setarch -R true RESULT_VARIABLE setarch_failed ERROR_QUIET)
  if(NOT setarch_failed)
    set_target_properties(tactus_header_tool PROPERTIES TACTUS_WRAPPER "setarch;-R")
  endif()
endif()
include(${PROJECT_SOURCE_DIR}/cmake/TactusHeader.cmake)
