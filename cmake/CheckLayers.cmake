# Fails if a folder includes one that comes after it, or has no place in the order. Run with
# -DROOT=<the directory that includes start from> -DLAYERS=<lowest;...;highest>, which names subfolders too and has
# "." for ROOT itself. An include of something outside those folders is left to the compiler.

list(TRANSFORM LAYERS REPLACE "^(.+)$" "${ROOT}/\\1/*.[ch]" OUTPUT_VARIABLE patterns)
list(TRANSFORM patterns REPLACE "/\\./" "/")
file(GLOB_RECURSE files RELATIVE "${ROOT}" ${patterns})
list(REMOVE_DUPLICATES files)
foreach(file IN LISTS files)
  get_filename_component(folder "./${file}" DIRECTORY)
  string(REGEX REPLACE "^\\./" "" folder "${folder}")
  list(FIND LAYERS "${folder}" rank)
  if(rank EQUAL -1)
    message(SEND_ERROR "${folder}/ has no place in the order of folders")
    continue()
  endif()

  file(STRINGS "${ROOT}/${file}" includes REGEX "^ *# *include *\"")
  foreach(include IN LISTS includes)
    string(REGEX REPLACE ".*\"(.*)/[^/]*\".*" "\\1" included "${include}")
    list(FIND LAYERS "${included}" included_rank)
    if(included_rank GREATER rank OR included MATCHES "^\\.\\.")
      message(SEND_ERROR "${file}: ${include}: ${included}/ comes after ${folder}/")
    endif()
  endforeach()
endforeach()
