# The CUDA language, for the example and the GPU check. The library itself needs no nvcc.

if(TACTUS_HAS_CUDA AND CUDAToolkit_NVCC_EXECUTABLE AND NOT TACTUS_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  set(TACTUS_HAS_NVCC TRUE)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "The CUDA compiler")
  # Newer GPUs compile the second's PTX for themselves.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80 CACHE STRING "The GPUs to compile kernels for")
  enable_language(CUDA)
  string(APPEND CMAKE_CUDA_FLAGS " -Xcompiler=-Wall,-Wextra")
  if(TACTUS_WERROR)
    string(APPEND CMAKE_CUDA_FLAGS " -Werror=all-warnings")
  endif()
endif()
