nj_add_unit_test(sql_test sql_test.c)

# Python cannot load a library that was built with sanitizers.
if(NOT NJ_SANITIZE)
  set(library --library $<TARGET_FILE:nj_shared>)
  set(here WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_test(NAME sql/refusals COMMAND Python3::Interpreter logic.py ${library} refusals.slt ${here})
  add_test(NAME sql/everyday COMMAND Python3::Interpreter logic.py ${library} everyday.slt ${here})
  add_test(NAME sql/everyday-views COMMAND Python3::Interpreter logic.py ${library} --views everyday.slt ${here})
  add_test(NAME sql/large COMMAND Python3::Interpreter large.py ${library} ${here})
  set_tests_properties(sql/large PROPERTIES TIMEOUT 60)
  add_test(NAME sql/views COMMAND Python3::Interpreter views.py ${library} ${here})
  add_test(NAME sql/false-rewrites COMMAND Python3::Interpreter views.py ${library} --plant --count 2000 ${here})
endif()
