picket_unit_tests(agent <nlohmann/json.hpp> sched/scheduler.h agent/protocol/frames.h)

add_executable(skewed_picket ../../agent/main.cpp ../fixtures/skewed_clock.cpp)
target_link_libraries(skewed_picket PRIVATE agent)
if(NOT PICKET_SANITIZE)
  target_link_options(skewed_picket PRIVATE -static)
endif()
