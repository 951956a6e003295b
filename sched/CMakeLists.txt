picket_layer(sched)
target_link_libraries(sched PUBLIC base)
