target_sources(nj_objects PRIVATE
  arrow_column.c arrow_export.c arrow_import.c catalog.c cursor.c database.c datum.c destination.c extensions.c
  fact_files.c files.c loading.c progress.c query.c rows.c saved.c shape.c stored_rows.c subscriptions.c transaction.c
  turn.c)
add_subdirectory(batch)
add_subdirectory(datalog)
add_subdirectory(sql)

set_property(SOURCE database.c TARGET_DIRECTORY nj_objects PROPERTY COMPILE_DEFINITIONS NJ_VERSION="${PROJECT_VERSION}")
