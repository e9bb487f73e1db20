target_sources(nj_objects PRIVATE
  aggregate.c catalog.c doubts.c fingerprint.c maintain.c module.c operators.c read.c retract.c schedule.c
  staging.c table.c team.c transaction.c update.c)
