nj_add_unit_test(faults_test faults_test.c)
