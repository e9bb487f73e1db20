target_sources(nj_objects PRIVATE aggregate.c catalog.c compute.c doubts.c fingerprint.c maintain.c module.c read.c retract.c schedule.c
                                  staging.c operators.c table.c transaction.c)
target_sources(nj_objects PRIVATE team.c)
