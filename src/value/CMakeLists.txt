target_sources(nj_objects PRIVATE
  arithmetic.c conversion.c exact_sum.c format.c function.c functor.c hosted.c interner.c numeral.c ord.c order.c
  parse.c pattern.c reclaim.c replica.c restore.c string_functions.c texts.c values.c walk.c)
add_subdirectory(sql)

option(NJ_WITH_PCRE2 "Support match, through PCRE2" ON)
if(NJ_WITH_PCRE2)
  find_path(PCRE2_INCLUDE_DIR pcre2.h REQUIRED)
  find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
  target_include_directories(nj_objects SYSTEM PRIVATE ${PCRE2_INCLUDE_DIR})
  target_link_libraries(nj_objects PUBLIC ${PCRE2_LIBRARY})
  target_compile_definitions(nj_objects PRIVATE NJ_WITH_PCRE2)
endif()

option(NJ_WITH_FFI "Support C functors, through libffi and dlopen" ON)
if(NJ_WITH_FFI)
  find_path(FFI_INCLUDE_DIR ffi.h REQUIRED)
  find_library(FFI_LIBRARY ffi REQUIRED)
  target_include_directories(nj_objects SYSTEM PRIVATE ${FFI_INCLUDE_DIR})
  target_link_libraries(nj_objects PUBLIC ${FFI_LIBRARY} ${CMAKE_DL_LIBS})
  target_compile_definitions(nj_objects PRIVATE NJ_WITH_FFI)
endif()
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(nj_objects SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
