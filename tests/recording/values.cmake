# Values on their way into a recording and out of it.
foreach(name cdr differences decimals export)
  tactus_test(${name} tactus_objects)
endforeach()
