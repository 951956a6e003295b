add_executable(hold ../fixtures/hold.cpp ../fixtures/stalled_files.cpp ../fixtures/victim.cpp)
add_executable(bad_disk ../fixtures/bad_disk.cpp)
add_executable(old_kernel ../fixtures/old_kernel.cpp)

picket_unit_tests(platform platform/spec/pod.h)
if(CMAKE_CROSSCOMPILING)
  # Pods run the host's programs, and the emulator has no ptrace.
  target_compile_definitions(platform_tests PRIVATE PICKET_HOLD="${PROJECT_SOURCE_DIR}/build/hold")
else()
  add_dependencies(platform_tests hold)
  target_compile_definitions(platform_tests PRIVATE PICKET_HOLD="$<TARGET_FILE:hold>")
endif()
