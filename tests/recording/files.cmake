# Writing and reading recordings, whole and damaged.
foreach(name recording_files recording_output recording_damage recording_repair)
  tactus_test(${name} tactus_objects sample.c)
  target_link_options(test_${name} PRIVATE LINKER:--wrap=clock_gettime)
endforeach()
target_link_options(test_recording_output PRIVATE LINKER:--wrap=fdatasync)
