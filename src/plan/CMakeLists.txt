target_sources(nj_objects PRIVATE algebra.c logic.c program.c)
