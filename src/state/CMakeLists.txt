target_sources(nj_objects PRIVATE
  batch_program.c bytes.c digests.c disk.c image_load.c image_save.c log_replay.c log_write.c roots.c row_codec.c
  value_frames.c)

# A file's cache is read only by an engine of the same version, in which these are the same. After any other change to
# what derived rows or ranks mean, raise the number.
set(layout "${PROJECT_VERSION} 2")
foreach(header kernel/set.h store/chunk.h store/leaf.h store/ranks.h store/sums.h)
  file(SHA256 ${PROJECT_SOURCE_DIR}/src/${header} digest)
  string(SHA256 layout "${layout} ${digest}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${header})
endforeach()
set_property(SOURCE image_save.c TARGET_DIRECTORY nj_objects PROPERTY COMPILE_DEFINITIONS NJ_LAYOUT_DIGEST="${layout}")
