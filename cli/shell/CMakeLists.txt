target_sources(nj_command PRIVATE
  captures.c commands.c completion.c database.c datalog.c editor.c files.c input.c language.c reader.c rows.c scripts.c
  session.c shell.c sql.c text.c why.c)

if(NJ_WITH_PCRE2)
  target_include_directories(nj_command SYSTEM PRIVATE ${PCRE2_INCLUDE_DIR})
  target_compile_definitions(nj_command PRIVATE NJ_WITH_PCRE2)
endif()

option(NJ_WITH_EDITLINE "Edit lines in the shell, through libedit" ON)
if(NJ_WITH_EDITLINE)
  # It is opened at run time, by the name that it has without its development files: libedit.so.2 for libedit.so.2.0.70.
  find_library(NJ_EDIT_LIBRARY edit REQUIRED)
  file(REAL_PATH ${NJ_EDIT_LIBRARY} edit_path)
  cmake_path(GET edit_path FILENAME edit_name)
  string(REGEX REPLACE "(\\.so\\.[0-9]+).*" "\\1" edit_name ${edit_name})
  target_compile_definitions(nj_command PRIVATE NJ_EDIT_LIBRARY="${edit_name}")
  target_link_libraries(nj_command PUBLIC ${CMAKE_DL_LIBS})
endif()
