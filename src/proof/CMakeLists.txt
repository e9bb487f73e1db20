target_sources(nj_objects PRIVATE aggregates.c inverses.c logic.c lookups.c proof.c row_ids.c search.c solver.c terms.c wording.c written.c)
