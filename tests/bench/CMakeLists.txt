find_package(benchmark CONFIG REQUIRED)
add_executable(sched_bench sched.cpp)
target_link_libraries(sched_bench PRIVATE sched benchmark::benchmark)
