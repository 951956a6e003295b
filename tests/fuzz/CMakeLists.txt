file(GLOB sources CONFIGURE_DEPENDS targets/*.cpp)
picket_units(sources)
add_library(fuzz STATIC ${sources})
target_link_libraries(fuzz PUBLIC agent)
picket_unit_tests(fuzz)

if(PICKET_FUZZ)
  add_executable(fuzzer fuzzer.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz)
  # Coverage tables would keep even unused functions, which call into sources that cmake/fuzz.cmake leaves out.
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer -Wl,-z,start-stop-gc)
else()
  target_compile_options(fuzz PRIVATE -O0)
endif()
