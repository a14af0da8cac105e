# A recording's own topics, and its page.
foreach(name notes page)
  tactus_test(${name} tactus_objects synthetic.c)
endforeach()
