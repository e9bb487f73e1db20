target_sources(nj_objects PRIVATE dictionary.c fetch.c files.c parcels.c placement.c shipping.c survey.c team.c)
