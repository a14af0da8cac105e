# tactus_add_header(TARGET TABLE [HEADER name.h] [PREFIX name] [SET key=value...])
#
# Runs `tactus header` on TABLE before TARGET is compiled, and again whenever the table, a table that it extends or one
# of its .msg files changes. Each word after SET changes the table as --set does.
# TARGET, and whatever links it, can then include the header, which by default is named as the table: robot.yaml gives
# "robot.h". Set TACTUS_EXECUTABLE to choose the command that runs.

cmake_policy(VERSION 3.22)

# Gives the words that start the program, and what has to be built first.
function(_tactus_header_program command_variable depends_variable)
  set(can_run_target TRUE)
  set(launcher)
  if(CMAKE_CROSSCOMPILING)
    set(launcher ${CMAKE_CROSSCOMPILING_EMULATOR})
    if(NOT launcher)
      set(can_run_target FALSE)
    endif()
  endif()
  get_property(installed GLOBAL PROPERTY TACTUS_INSTALLED_EXECUTABLE)

  if(NOT TACTUS_EXECUTABLE AND can_run_target AND TARGET tactus_header_tool)
    get_target_property(wrapper tactus_header_tool TACTUS_WRAPPER)
    if(wrapper)
      list(PREPEND launcher ${wrapper})
    endif()
    set(${command_variable} ${launcher} $<TARGET_FILE:tactus_header_tool> PARENT_SCOPE)
    set(${depends_variable} tactus_header_tool PARENT_SCOPE)
  elseif(NOT TACTUS_EXECUTABLE AND can_run_target AND EXISTS "${installed}")
    set(${command_variable} ${launcher} ${installed} PARENT_SCOPE)
    set(${depends_variable} ${installed} PARENT_SCOPE)
  else()
    # Only on the PATH, since the other places that CMake knows may hold the target's.
    find_program(TACTUS_EXECUTABLE tactus PATHS ENV PATH NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
    if(NOT TACTUS_EXECUTABLE)
      message(FATAL_ERROR "tactus_add_header needs a tactus command that runs on this computer. "
        "Install one, or name it in TACTUS_EXECUTABLE.")
    endif()
    set(${command_variable} ${TACTUS_EXECUTABLE} PARENT_SCOPE)
    set(${depends_variable} ${TACTUS_EXECUTABLE} PARENT_SCOPE)
  endif()
endfunction()

function(tactus_add_header target table)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "HEADER;PREFIX" "SET")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "Usage: tactus_add_header(TARGET TABLE [HEADER name.h] [PREFIX name] [SET key=value...])")
  endif()
  get_filename_component(table "${table}" ABSOLUTE)
  if(NOT arg_HEADER)
    get_filename_component(arg_HEADER "${table}" NAME_WLE)
    string(APPEND arg_HEADER .h)
  endif()
  set(options)
  if(arg_PREFIX)
    set(options --prefix ${arg_PREFIX})
  endif()
  foreach(setting IN LISTS arg_SET)
    list(APPEND options --set "${setting}")
  endforeach()

  # Each target has its own copy, so that two of them never write one file at the same time.
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/${target}_headers)
  set(header ${directory}/${arg_HEADER})
  get_filename_component(parent "${header}" DIRECTORY)
  _tactus_header_program(command depends)
  add_custom_command(OUTPUT ${header}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${parent}
    COMMAND ${command} header ${table} -o ${header} --depfile ${header}.d ${options}
    DEPENDS ${table} ${depends}
    DEPFILE ${header}.d
    COMMENT "Generating ${arg_HEADER} from ${table}"
    VERBATIM)

  # A step of its own works for a target of any kind, and from any directory.
  string(MAKE_C_IDENTIFIER "${target}_${arg_HEADER}" step)
  add_custom_target(${step} DEPENDS ${header})
  add_dependencies(${target} ${step})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL INTERFACE_LIBRARY)
    target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${directory}>)
  else()
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${directory}>)
  endif()
endfunction()
