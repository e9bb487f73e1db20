target_sources(nj_objects PRIVATE arena.c context.c graph.c machine.c memory.c pool.c scanner.c text.c)
