add_library(stateful MODULE stateful.c)
target_include_directories(stateful PRIVATE ${PROJECT_SOURCE_DIR}/include)

add_executable(example_live live.c)
target_link_libraries(example_live PRIVATE nj_static)

foreach(name functions logic_relation rewrite_rules coloured_tree)
  add_executable(example_${name} ${name}.c)
  target_link_libraries(example_${name} PRIVATE nj_static)
endforeach()
