nj_add_unit_test(setjoin_join_test join_test.c parties.c)
nj_add_unit_test(setjoin_matrix_test matrix_test.c)
