picket_unit_tests(sched sched/scheduler.h)
find_package(rapidcheck CONFIG REQUIRED)
target_link_libraries(sched_tests PRIVATE rapidcheck)
