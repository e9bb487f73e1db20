target_sources(nj_objects PRIVATE
  calendar.c calendar_template.c code.c list.c numbers.c order.c texts.c type.c)
