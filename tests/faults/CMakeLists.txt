nj_add_unit_test(faults_test faults_test.c)
nj_add_unit_test(live_faults_test live_faults_test.c)
