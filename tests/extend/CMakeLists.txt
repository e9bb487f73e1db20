nj_add_unit_test(added_logic_test logic_test.c)
nj_add_unit_test(added_rewrites_test rewrites_test.c)
nj_add_unit_test(added_live_test live_test.c)

foreach(name functions logic_relation rewrite_rules coloured_tree)
  add_test(NAME example_${name}
    COMMAND bash -o pipefail -c "\"$0\" | diff examples/${name}.out -" $<TARGET_FILE:example_${name}>
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
