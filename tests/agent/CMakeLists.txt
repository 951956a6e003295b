picket_unit_tests(agent)
