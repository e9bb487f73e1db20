target_sources(nj_objects PRIVATE bytes.c roots.c)
