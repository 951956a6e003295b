# Debian's cross compiler for ${triple}, with the libraries that scripts/deps.sh unpacks in PICKET_SYSROOT.
set(PICKET_SYSROOT "" CACHE PATH "Where the target's -dev packages are unpacked")
set(PICKET_QEMU_PREFIX /usr CACHE PATH "Where qemu-user 10 is unpacked, if not installed")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PICKET_SYSROOT)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_CXX_COMPILER ${triple}-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR ${PICKET_QEMU_PREFIX}/bin/${emulator})
set(CMAKE_LIBRARY_ARCHITECTURE ${triple})
set(CMAKE_CXX_FLAGS_INIT --sysroot=${PICKET_SYSROOT})
# The compiler's own copy of glibc gets no security updates, so the sysroot's comes first.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static -B${PICKET_SYSROOT}/usr/lib/${triple}")

set(CMAKE_FIND_ROOT_PATH ${PICKET_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
