file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|sim_test)\\.cpp$")
picket_units(sources)
add_library(sim OBJECT ${sources})
picket_precompile(sim sched/scheduler.h agent/protocol/frames.h)
target_link_libraries(sim PUBLIC agent)
# What replaces RAND_set_rand_method is a whole provider.
target_compile_definitions(sim PRIVATE OPENSSL_SUPPRESS_DEPRECATED)

# See taps.h.
set(log_symbol _ZN6picket3log5writeENS0_5LevelESt17basic_string_viewIcSt11char_traitsIcEE)
set(check_symbol _ZN6picket6detail12check_failedEPKcS2_i)
target_compile_definitions(sim PRIVATE PICKET_LOG_SYMBOL="${log_symbol}" PICKET_CHECK_SYMBOL="${check_symbol}")
target_link_options(sim INTERFACE -Wl,--wrap=${log_symbol},--wrap=${check_symbol})

add_executable(simulate main.cpp)
target_link_libraries(simulate PRIVATE sim)

add_executable(sim_tests sim_test.cpp)
target_compile_definitions(sim_tests PRIVATE PICKET_FAST=$<NOT:$<OR:$<CONFIG:Debug>,$<BOOL:${CMAKE_CROSSCOMPILING}>>>)
target_link_libraries(sim_tests PRIVATE sim GTest::gtest_main)
add_dependencies(unit_tests sim_tests)
gtest_discover_tests(sim_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
