# cmake -DROOT=$PWD -DLAYER=sched -P check_layers.cmake
# Fails if a file of LAYER includes what that layer may not know.
cmake_minimum_required(VERSION 3.25)

set(known "base|${LAYER}")
if(LAYER STREQUAL "agent")
  set(known "base|sched|store|platform|agent")
endif()
set(impure "<(.*\\.h|.*\\.hpp|thread|mutex|future|random|filesystem|fstream|iostream|cstdio|ctime)>|base/log\\.h")

file(GLOB_RECURSE files ${ROOT}/${LAYER}/*.cpp ${ROOT}/${LAYER}/*.h)
foreach(file ${files})
  file(STRINGS ${file} includes REGEX "^ *# *include")
  foreach(line ${includes})
    if(line MATCHES "\"|<(base|sched|store|platform|agent|tests)/" AND
       (NOT line MATCHES "[\"<](${known})/" OR line MATCHES "\\.\\./"))
      message(SEND_ERROR "${file}: ${LAYER} may not ${line}")
    elseif(LAYER STREQUAL "sched" AND line MATCHES "${impure}" AND NOT line MATCHES "<(fmt|absl/container)/")
      message(SEND_ERROR "${file}: sched is pure and may not ${line}")
    endif()
  endforeach()
endforeach()
