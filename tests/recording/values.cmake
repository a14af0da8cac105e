# Values on their way into a recording and out of it.
foreach(name cdr differences decimals)
  tactus_test(${name} tactus_objects)
endforeach()
if(NOT CMAKE_CROSSCOMPILING) # since it runs the command
  tactus_test(export tactus_objects)
endif()

if(NOT TACTUS_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME independent_readers COMMAND /usr/bin/python3 -B tests/recording/check_readers.py ${PROJECT_BINARY_DIR}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(independent_readers PROPERTIES SKIP_RETURN_CODE 77)
endif()
