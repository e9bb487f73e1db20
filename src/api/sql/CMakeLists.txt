target_sources(nj_objects PRIVATE
  catalog.c columns.c definition.c edit.c feed.c fetch.c references.c shape.c statement.c write.c)
