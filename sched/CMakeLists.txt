picket_layer(sched sched/state/cluster.h)
target_link_libraries(sched PUBLIC base)
picket_link(sched absl_throw_delegate absl_raw_logging_internal)

# The folders in which a step, `why` or a dry run spends its time.
foreach(folder lifecycle records state quota place queue preempt kinds explain model)
  set_source_files_properties(${PROJECT_BINARY_DIR}/units/sched/${folder}.cpp PROPERTIES COMPILE_OPTIONS
                              $<$<CONFIG:Release>:-O2>)
endforeach()
