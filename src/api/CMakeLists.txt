target_sources(nj_objects PRIVATE database.c files.c load.c run.c)
set_property(SOURCE database.c TARGET_DIRECTORY nj_objects PROPERTY COMPILE_DEFINITIONS NJ_VERSION="${PROJECT_VERSION}")
target_sources(nj_objects PRIVATE extensions.c)
