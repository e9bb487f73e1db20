foreach(subject context key memory pool)
  nj_add_unit_test(base_${subject} ${subject}_test.c)
endforeach()
