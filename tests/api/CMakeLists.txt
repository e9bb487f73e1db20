nj_add_test_support(api_session session.c)
foreach(suite rules rows queries transactions threads memory arrow why)
  nj_add_unit_test(api_${suite}_test ${suite}_test.c $<TARGET_OBJECTS:api_session>)
endforeach()

foreach(example live columns)
  add_test(NAME examples/${example} COMMAND sh -c "\"$0\" | diff - \"$1\""
    $<TARGET_FILE:example_${example}> ${PROJECT_SOURCE_DIR}/examples/${example}.expected)
endforeach()
