nj_add_unit_test(numeral_test numeral_test.c)
nj_add_unit_test(values_test values_test.c)
nj_add_unit_test(files_test files_test.c)
