# One static library per folder. Each links only to earlier ones, which keeps the pipeline's order honest.
function(syncprove_part name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(syncprove_${name} STATIC ${sources})
  target_include_directories(syncprove_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(syncprove_${name} PUBLIC ${ARGN})
endfunction()

syncprove_part(support fmt::fmt Threads::Threads)
syncprove_part(ir syncprove_support)
syncprove_part(ptx syncprove_ir)
