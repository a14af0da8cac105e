# Fails if a layer includes one above it. Run with -DROOT=<source directory> -DLAYERS=<lowest;...;highest>.
# Programs need no such check: only include/ is on their path.

set(allowed "")
foreach(layer IN LISTS LAYERS)
  list(APPEND allowed ${layer})
  list(JOIN allowed "|" alternatives)
  file(GLOB_RECURSE files "${ROOT}/${layer}/*.[ch]")
  foreach(file IN LISTS files)
    file(STRINGS "${file}" includes REGEX "^ *# *include *\"")
    foreach(include IN LISTS includes)
      if(NOT include MATCHES "\"(${alternatives})/[a-z_/]+\\.h\"")
        message(SEND_ERROR "${file}: ${include}: ${layer}/ may include only ${alternatives}")
      endif()
    endforeach()
  endforeach()
endforeach()
