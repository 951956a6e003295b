picket_unit_tests(sched)
find_package(rapidcheck CONFIG REQUIRED)
target_link_libraries(sched_tests PRIVATE rapidcheck)
