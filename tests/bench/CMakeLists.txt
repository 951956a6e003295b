find_package(benchmark CONFIG REQUIRED)
add_executable(sched_bench sched.cpp)
target_link_libraries(sched_bench PRIVATE sched benchmark::benchmark)

add_executable(forks forks.cpp)
add_executable(stamp stamp.cpp)
if(NOT PICKET_SANITIZE)
  # Loading libraries would be counted as the time that a scheduler takes to start it.
  target_link_options(stamp PRIVATE -static)
endif()
