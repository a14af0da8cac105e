find_path(MUJOCO_INCLUDE_DIR mujoco/mujoco.h)
find_library(MUJOCO_LIBRARY mujoco)
if(NOT MUJOCO_INCLUDE_DIR OR NOT MUJOCO_LIBRARY)
  message(STATUS "MuJoCo was not found, so the arm example is left out")
  return()
endif()

foreach(part driver controller buggy_controller)
  string(REPLACE buggy_ "" source ${part})
  add_library(arm_${part}_part OBJECT ${source}.c)
  tactus_add_header(arm_${part}_part ${source}.yaml HEADER ${source}_types.h)
  target_compile_definitions(arm_${part}_part PUBLIC ARM_DIR="${CMAKE_CURRENT_SOURCE_DIR}" PRIVATE PART=${part}_part)
  target_link_libraries(arm_${part}_part PUBLIC tactus::tactus tactus_strict m)
  set_target_properties(arm_${part}_part PROPERTIES POSITION_INDEPENDENT_CODE ON)
  set_source_files_properties(${source}.c PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)

  add_executable(arm_${part} main.c)
  target_compile_definitions(arm_${part} PRIVATE PART=${part}_part)
  target_link_libraries(arm_${part} PRIVATE arm_${part}_part)
endforeach()
target_compile_definitions(arm_buggy_controller_part PRIVATE PLANTED_BUG)
target_include_directories(arm_driver_part SYSTEM PRIVATE ${MUJOCO_INCLUDE_DIR})
target_link_libraries(arm_driver_part PUBLIC ${MUJOCO_LIBRARY})

# A plugin has the very object code that its program has, so a replay computes as the robot did.
foreach(part controller buggy_controller)
  add_library(arm_${part}_plugin MODULE plugin.c)
  set_target_properties(arm_${part}_plugin PROPERTIES PREFIX "" OUTPUT_NAME arm_${part})
  target_compile_definitions(arm_${part}_plugin PRIVATE PART=${part}_part)
  target_link_libraries(arm_${part}_plugin PRIVATE arm_${part}_part)
endforeach()

add_executable(arm demo/options.c demo/processes.c demo/lockstep.c demo/bug_hunt.c)
target_include_directories(arm PRIVATE .)
target_compile_definitions(arm PRIVATE ARM_DRIVER="$<TARGET_FILE:arm_driver>"
  ARM_CONTROLLER="$<TARGET_FILE:arm_controller>" ARM_BUGGY_CONTROLLER="$<TARGET_FILE:arm_buggy_controller>"
  ARM_PLUGIN="$<TARGET_FILE:arm_controller_plugin>" ARM_BUGGY_PLUGIN="$<TARGET_FILE:arm_buggy_controller_plugin>"
  ARM_LIBRARY="$<TARGET_FILE:tactus::tactus>" ARM_TACTUS="$<TARGET_FILE:tactus_cli>" ARM_BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(arm PRIVATE arm_driver_part arm_controller_part arm_buggy_controller_part)
add_dependencies(arm arm_driver arm_controller arm_buggy_controller arm_controller_plugin arm_buggy_controller_plugin tactus_cli)
