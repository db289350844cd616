# The public headers are those that cornu.h reaches. Run as a script, this prints them.

# Sets `result` to the headers given and all of Cornu's that they include, as paths from the repository's root.
function(cornu_reachable_headers result)
  set(waiting ${ARGN})
  set(reached)
  while(waiting)
    list(POP_FRONT waiting header)
    list(FIND reached ${header} position)
    if(position EQUAL -1)
      list(APPEND reached ${header})
      file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../${header} includes REGEX "^#include <cornu/")
      list(TRANSFORM includes REPLACE "^#include <cornu/([^>]*)>.*" "\\1")
      list(APPEND waiting ${includes})
    endif()
  endwhile()
  set(${result} ${reached} PARENT_SCOPE)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  cornu_reachable_headers(headers cornu.h)
  list(JOIN headers "\n" text)
  message("${text}")
endif()
