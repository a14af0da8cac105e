# Tables that extend others, and settings.
tactus_test(variants tactus_objects)
target_include_directories(test_variants PRIVATE ..)

if(CMAKE_CROSSCOMPILING) # an emulated test cannot start the command
  return()
endif()
tactus_test(variant_commands tactus_objects ../recording/bot.c)
target_include_directories(test_variant_commands PRIVATE ..)
add_dependencies(test_variant_commands bot_plugin tactus_cli)
tactus_add_header(test_variant_commands tables/bench.yaml SET "types.joints.position=float64[6]" types.joints.mode=uint8)
