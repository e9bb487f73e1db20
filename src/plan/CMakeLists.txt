target_sources(nj_objects PRIVATE algebra.c logic.c node_map.c pattern.c print.c program.c rewrite.c)
