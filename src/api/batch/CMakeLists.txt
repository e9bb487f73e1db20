target_sources(nj_objects PRIVATE load.c run.c saved_run.c)
