# ARMv7 with VFPv3. Debian 12 builds its libraries with a 32-bit time_t, so never define _TIME_BITS=64: that
# links, and then OpenSSL misreads dates.
set(triple arm-linux-gnueabihf)
set(CMAKE_SYSTEM_PROCESSOR armv7l)
set(emulator qemu-arm)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE armhf)
include(${CMAKE_CURRENT_LIST_DIR}/debian.cmake)
