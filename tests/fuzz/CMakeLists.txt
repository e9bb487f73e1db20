# Most of what a target can find shows only under the sanitizers.
if(NOT NJ_SANITIZE MATCHES address)
  return()
endif()

add_library(fuzz_support OBJECT target.c)
target_link_libraries(fuzz_support PUBLIC nj_objects)
if(NJ_SANITIZE MATCHES fuzzer-no-link)
  target_link_options(fuzz_support PUBLIC -fsanitize=fuzzer)
else()
  target_sources(fuzz_support PRIVATE mutate.c)
endif()

foreach(target csv datalog facts sql state wire)
  add_executable(fuzz_${target} ${target}.c)
  target_link_libraries(fuzz_${target} PRIVATE fuzz_support nj_objects)
  set_target_properties(fuzz_${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME fuzz/${target} COMMAND Python3::Interpreter -B -m fuzz.run --build ${PROJECT_BINARY_DIR} ${target}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
endforeach()
