target_sources(nj_objects PRIVATE computed.c lookups.c proof.c row_ids.c rulebook.c search.c solver.c terms.c wording.c)
