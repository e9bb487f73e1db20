target_sources(nj_objects PRIVATE
  causes.c file.c gzip.c io.c json.c lines.c loader.c read_text.c regular.c sorted.c source.c split.c sqlite.c
  target.c write_text.c writer.c)

# An option NJ_WITH_<name> that links one library.
function(nj_optional_format name header library description)
  option(NJ_WITH_${name} "${description}" ON)
  if(NJ_WITH_${name})
    find_path(NJ_${name}_INCLUDE_DIR ${header} REQUIRED)
    find_library(NJ_${name}_LIBRARY ${library} REQUIRED)
    target_include_directories(nj_objects SYSTEM PRIVATE ${NJ_${name}_INCLUDE_DIR})
    target_link_libraries(nj_objects PUBLIC ${NJ_${name}_LIBRARY})
    target_compile_definitions(nj_objects PUBLIC NJ_WITH_${name})
  endif()
endfunction()

nj_optional_format(ZLIB zlib.h z "Support gzip files, through zlib")
nj_optional_format(JSON jansson.h jansson "Support JSON files, through Jansson")
nj_optional_format(SQLITE sqlite3.h sqlite3 "Support SQLite files")
