picket_unit_tests(store)
