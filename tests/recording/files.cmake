# Writing and reading recordings, whole and damaged.
foreach(name recording_files)
  tactus_test(${name} tactus_objects sample.c)
endforeach()
