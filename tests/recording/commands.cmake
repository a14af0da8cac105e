# The tactus commands that write, repair and replay recordings.
if(CMAKE_CROSSCOMPILING) # an emulated test cannot start the command
  return()
endif()

add_library(bot_plugin MODULE bot_plugin.c)
set_target_properties(bot_plugin PROPERTIES PREFIX "")
target_link_libraries(bot_plugin PRIVATE tactus::tactus test_flags)

foreach(name record_commands replay_command)
  tactus_test(${name} tactus_objects bot.c)
  target_include_directories(test_${name} PRIVATE ..)
  add_dependencies(test_${name} bot_plugin tactus_cli)
endforeach()
