# The library in WebAssembly. Configure the top folder with: emcmake cmake -C web/engine/options.cmake
set_target_properties(nj_objects PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(nj_objects PRIVATE "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/libc.h")
target_sources(nj_objects PRIVATE libc.c)

add_executable(engine bridge.c json.c)
target_link_libraries(engine PRIVATE nj_objects)
target_link_options(engine PRIVATE
  --no-entry -sMODULARIZE -sENVIRONMENT=worker -sDYNAMIC_EXECUTION=0 -sWASM_BIGINT
  -sEXPORTED_FUNCTIONS=_malloc,_free -sEXPORTED_RUNTIME_METHODS=FS
  -sALLOW_MEMORY_GROWTH -sINITIAL_MEMORY=32MB -sTOTAL_STACK=8MB
  "SHELL:--js-library ${CMAKE_CURRENT_SOURCE_DIR}/host.js")
set_property(TARGET engine PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/host.js)
