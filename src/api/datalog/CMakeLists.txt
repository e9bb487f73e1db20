target_sources(nj_objects PRIVATE facts.c outputs.c query.c rulebook.c rules.c source_records.c sources.c why.c)
