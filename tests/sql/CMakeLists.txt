nj_add_unit_test(sql_test sql_test.c)

# Python cannot load a library that was built with sanitizers.
if(NOT NJ_SANITIZE)
  set(library --library $<TARGET_FILE:nj_shared>)
  set(here WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_test(NAME sql/refusals COMMAND Python3::Interpreter logic.py ${library} refusals.slt ${here})
  add_test(NAME sql/views COMMAND Python3::Interpreter views.py ${library} ${here})
  add_test(NAME sql/false-rewrites COMMAND Python3::Interpreter views.py ${library} --plant --count 2000 ${here})
endif()
