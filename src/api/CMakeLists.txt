target_sources(nj_objects PRIVATE
  arrow_column.c arrow_export.c arrow_import.c catalog.c cursor.c database.c datum.c destination.c extensions.c
  fact_files.c files.c load.c outputs.c query.c rows.c rulebook.c rules.c run.c saved.c saved_run.c shape.c
  source_records.c sources.c stored_rows.c subscriptions.c transaction.c turn.c why.c)
add_subdirectory(sql)

set_property(SOURCE database.c TARGET_DIRECTORY nj_objects PROPERTY COMPILE_DEFINITIONS NJ_VERSION="${PROJECT_VERSION}")
