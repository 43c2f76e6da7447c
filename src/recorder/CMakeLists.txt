# The libraries that `syncprove run` puts into a program. They need no CUDA to build.
if(SYNCPROVE_SANITIZE)
  # Those programs have no sanitizer's runtime.
  set_directory_properties(PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
endif()

add_library(syncprove_image STATIC image.cpp unpack.cpp)
target_include_directories(syncprove_image PUBLIC ${PROJECT_SOURCE_DIR}/src)
foreach(library lz4 zstd)
  find_path(${library}_INCLUDE_DIR ${library}.h REQUIRED)
  find_library(${library}_LIBRARY ${library} REQUIRED)
  target_include_directories(syncprove_image SYSTEM PRIVATE ${${library}_INCLUDE_DIR})
  # The command starts faster with the archive, which need not be fit for a shared library.
  find_library(${library}_ARCHIVE NAMES lib${library}.a ${library})
  target_link_libraries(syncprove_image PRIVATE
    "$<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${${library}_ARCHIVE},${${library}_LIBRARY}>")
endforeach()

add_library(syncprove_spool STATIC spool.cpp tensor_maps.cpp)
target_link_libraries(syncprove_spool PUBLIC syncprove_image Threads::Threads ${CMAKE_DL_LIBS})

function(syncprove_recorder name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE syncprove_spool)
  # The program may bring an older C++ library, or none.
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc
                      "LINKER:--as-needed,--exclude-libs,ALL,-Bsymbolic,-z,nodelete")
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${SYNCPROVE_UNITY} INSTALL_RPATH "$ORIGIN"
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/syncprove)
  add_dependencies(recorders ${name})
  install(TARGETS ${name} DESTINATION libexec/syncprove)
endfunction()

add_custom_target(recorders)
syncprove_recorder(syncprove_cupti cupti/injection.cpp cupti/kernels.cpp cupti/graphs.cpp)
syncprove_recorder(syncprove_redirect redirect.cpp)

function(stand_in_aliases function)
  foreach(name IN LISTS ARGN)
    string(APPEND aliases "${name} = ${function};\n")
  endforeach()
  set(aliases "${aliases}" PARENT_SCOPE)
endfunction()
include(stand_in/calls.cmake)
foreach(name IN LISTS per_thread_calls)
  string(REGEX REPLACE "_pt..$" "" function ${name})
  stand_in_aliases(${function} ${name})
endforeach()
foreach(name IN LISTS lacking_calls)
  string(APPEND lacking "CUDA_ENTRY Status ${name}() { return lack(\"${name}\"); }\n")
endforeach()
file(CONFIGURE OUTPUT lacking.cpp @ONLY
     CONTENT "#include \"recorder/stand_in/stand_in.h\"\nnamespace syncprove::recorder {\n@lacking@}\n")
file(CONFIGURE OUTPUT aliases.ld @ONLY
     CONTENT "@aliases@VERSION { libcudart.so.13 { global: cu*; __cuda*; local: *; }; }\n")

file(GLOB stand_in_sources CONFIGURE_DEPENDS stand_in/*.cpp)
syncprove_recorder(syncprove_stand_in ${stand_in_sources} ${CMAKE_CURRENT_BINARY_DIR}/lacking.cpp)
target_link_libraries(syncprove_stand_in PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/aliases.ld)
target_link_options(syncprove_stand_in PRIVATE "LINKER:-soname,libcudart.so.13")
