nj_add_unit_test(reclaim_test reclaim_test.c)
