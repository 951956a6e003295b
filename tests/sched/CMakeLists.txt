picket_unit_tests(sched)
