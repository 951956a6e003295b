picket_unit_tests(base)
