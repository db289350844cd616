# The CUDA toolkit's headers. Its libraries are opened at run time, so nothing links them.
option(CORNU_WITH_CUDA "Build the CUDA backend if the toolkit's headers are found" ON)

set(CORNU_CUDA_FOUND FALSE)
set(CORNU_CUDNN_FOUND FALSE)
if(CORNU_WITH_CUDA)
  find_path(CORNU_CUDA_INCLUDE cuda.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
  if(EXISTS ${CORNU_CUDA_INCLUDE}/cuda.h AND EXISTS ${CORNU_CUDA_INCLUDE}/nvrtc.h
      AND EXISTS ${CORNU_CUDA_INCLUDE}/cublasLt.h)
    set(CORNU_CUDA_FOUND TRUE)
    if(EXISTS ${CORNU_CUDA_INCLUDE}/cudnn.h)
      set(CORNU_CUDNN_FOUND TRUE)
    endif()
  else()
    message(STATUS "No CUDA toolkit was found, so Cornu is built without the CUDA backend")
  endif()
endif()
