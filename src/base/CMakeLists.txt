target_sources(nj_objects PRIVATE arena.c context.c graph.c memory.c pool.c text.c)
