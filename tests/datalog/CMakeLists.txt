nj_add_unit_test(datalog_test datalog_test.c)
