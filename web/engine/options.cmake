# The initial cache of the WebAssembly build, which has none of the optional libraries.
foreach(library EDITLINE FFI JSON MPI PCRE2 SQLITE ZLIB)
  set(NJ_WITH_${library} OFF CACHE BOOL "")
endforeach()
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")

# xxHash is one header. It is copied so that the system's other headers stay out of sight.
find_file(NJ_XXHASH_HEADER xxhash.h PATHS /usr/include /usr/local/include /opt/homebrew/include REQUIRED)
file(COPY ${NJ_XXHASH_HEADER} DESTINATION ${CMAKE_BINARY_DIR}/xxhash)
set(XXHASH_INCLUDE_DIR ${CMAKE_BINARY_DIR}/xxhash CACHE PATH "")
