# Run by `cmake --install`: puts the Python package in `python_dir`, or else where the prefix's Python looks for packages.

if(NOT python_dir AND CMAKE_INSTALL_PREFIX MATCHES "/usr$" AND EXISTS /etc/debian_version) # also CPack's staging tree
  set(python_dir lib/python3/dist-packages)
elseif(NOT python_dir)
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  find_program(interpreter python3 HINTS "${prefix}/bin" /usr/bin NO_CACHE)
  if(interpreter)
    execute_process(COMMAND ${interpreter} -c [[
import os, site, sys
lib = os.path.join(sys.argv[1], "lib")
own = [path for path in site.getsitepackages() if path.startswith(lib)]
usual = os.path.join(lib, "python%d.%d" % sys.version_info[:2], "site-packages")
print(os.path.relpath(own[0] if own else usual, sys.argv[1]), end="")
]] "${prefix}" OUTPUT_VARIABLE python_dir)
  endif()
endif()

if(python_dir)
  cmake_path(ABSOLUTE_PATH python_dir BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
  file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/../python/tactus" DESTINATION "${python_dir}" PATTERN __pycache__ EXCLUDE)
else()
  message(STATUS "Leaving out the Python package, since there is no python3; TACTUS_PYTHON_DIR says where to put it")
endif()
