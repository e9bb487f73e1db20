add_library(stateful MODULE stateful.c)
target_include_directories(stateful PRIVATE ${PROJECT_SOURCE_DIR}/include)
