# Debian's cross compiler for ${triple}, with the libraries that scripts/deps.sh unpacks in PICKET_SYSROOT.
set(PICKET_SYSROOT "" CACHE PATH "Where the target's -dev packages are unpacked")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PICKET_SYSROOT)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_CXX_COMPILER ${triple}-g++)
set(CMAKE_LIBRARY_ARCHITECTURE ${triple})
# The compiler brings its own libc. A sysroot keeps it from falling back on the host's /usr/include.
set(CMAKE_CXX_FLAGS_INIT --sysroot=${PICKET_SYSROOT})
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)

set(CMAKE_FIND_ROOT_PATH ${PICKET_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
