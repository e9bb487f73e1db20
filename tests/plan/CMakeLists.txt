nj_add_unit_test(rewrite_test rewrite_test.c)
