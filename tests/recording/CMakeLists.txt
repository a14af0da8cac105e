# The black box, recordings and replay.
foreach(part files values page commands box)
  include(${part}.cmake OPTIONAL)
endforeach()
