target_sources(nj_objects PRIVATE
  catalog.c columns.c copy.c definition.c edit.c feed.c fetch.c keys.c references.c shape.c statement.c write.c)
