target_sources(nj_objects PRIVATE bytes.c disk.c functors.c roots.c row_codec.c value_frames.c)
