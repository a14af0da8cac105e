# A program that is linked to the double has it loaded by the time that the library asks for libcuda.so.1.
foreach(age double old)
  add_library(cuda_${age} SHARED double.c)
  set_target_properties(cuda_${age} PROPERTIES OUTPUT_NAME cuda SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/cuda/${age})
  target_include_directories(cuda_${age} SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(cuda_${age} PRIVATE test_flags Threads::Threads)
endforeach()
target_compile_definitions(cuda_old PRIVATE DOUBLE_IS_OLD)
set_target_properties(cuda_old PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(double_kernels OBJECT kernels.c)
target_include_directories(double_kernels PRIVATE ../../examples/policy ../../rt-validation/gpu)
target_link_libraries(double_kernels PUBLIC cuda_double PRIVATE tactus::tactus test_flags)

add_executable(policy_on_double ../../examples/policy/main.c)
target_link_libraries(policy_on_double PRIVATE policy_network double_kernels)
add_executable(gpu_check_on_double)
target_link_libraries(gpu_check_on_double PRIVATE gpu_check double_kernels)
