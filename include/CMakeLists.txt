# The header library. Stands alone, so another project may add_subdirectory() just this folder.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(syncprove_async_copy INTERFACE)
add_library(syncprove::async_copy ALIAS syncprove_async_copy)
set_target_properties(syncprove_async_copy PROPERTIES EXPORT_NAME async_copy)
target_include_directories(syncprove_async_copy INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(syncprove_async_copy INTERFACE cuda_std_17)
# nvcc only warns about a discarded [[nodiscard]] type, and a discarded continuation is a copy that nobody waits for.
target_compile_options(syncprove_async_copy INTERFACE
  "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--diag-error=2810;--diag-error=3004>")

if(PROJECT_NAME STREQUAL "syncprove")
  set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/syncprove)
  write_basic_package_version_file(syncproveConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
  install(DIRECTORY syncprove DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT async_copy)
  install(TARGETS syncprove_async_copy EXPORT syncprove COMPONENT async_copy)
  install(EXPORT syncprove NAMESPACE syncprove:: FILE syncproveConfig.cmake DESTINATION ${package_dir}
          COMPONENT async_copy)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/syncproveConfigVersion.cmake DESTINATION ${package_dir}
          COMPONENT async_copy)
endif()
