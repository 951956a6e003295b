picket_layer(sched)
target_link_libraries(sched PUBLIC base)

# The folders in which a step spends its time.
foreach(folder sched sched/lifecycle sched/placement sched/state)
  set_source_files_properties(${PROJECT_BINARY_DIR}/units/${folder}.cpp PROPERTIES COMPILE_OPTIONS
                              $<$<CONFIG:Release>:-O2>)
endforeach()
