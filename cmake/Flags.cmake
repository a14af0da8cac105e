# Compiler settings. Every target of the project's own links tactus_strict.

add_library(tactus_strict INTERFACE)
target_compile_definitions(tactus_strict INTERFACE _GNU_SOURCE)
target_compile_options(tactus_strict INTERFACE
  -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
  $<$<BOOL:${TACTUS_WERROR}>:-Werror>)
# Resolving a symbol on its first call would be a lock and a page fault inside a tick.
target_link_options(tactus_strict INTERFACE LINKER:-z,now)

set(TACTUS_IS_SANITIZED 0)
if(TACTUS_SANITIZE)
  set(TACTUS_IS_SANITIZED 1)
  add_compile_options(-fsanitize=${TACTUS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
    "$<$<CONFIG:RelWithDebInfo>:-O1;-g1>") # these are enough for their reports, and take far less time to build
  add_link_options(-fsanitize=${TACTUS_SANITIZE})
endif()
