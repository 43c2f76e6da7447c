# The Python package. In a build folder it can be imported from python/; scikit-build-core installs it as a wheel.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS core.cpp)
target_link_libraries(_core PRIVATE syncprove_driver)
target_compile_definitions(_core PRIVATE SYNCPROVE_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/syncprove)

file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/syncprove/_site)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} syncprove/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_BINARY_DIR}/syncprove/include SYMBOLIC)

if(NOT SKBUILD)
  return()
endif()

# The command is the program itself, since a script would start Python for every file that a build compiles. Its way to
# site-packages is not fixed, so it and the module each get their own copy of the shared libraries.
set(command_libraries libexec/syncprove)
set_target_properties(syncprove PROPERTIES INSTALL_RPATH "$ORIGIN/../${command_libraries}")
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
install(TARGETS syncprove DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
install(TARGETS _core DESTINATION syncprove COMPONENT wheel)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/syncprove DESTINATION syncprove/include COMPONENT wheel)
foreach(library fmt::fmt hwy::hwy)
  get_target_property(type ${library} TYPE)
  if(type STREQUAL "SHARED_LIBRARY")
    foreach(folder syncprove/lib ${SKBUILD_DATA_DIR}/${command_libraries})
      install(FILES $<TARGET_FILE:${library}> DESTINATION ${folder} RENAME $<TARGET_SONAME_FILE_NAME:${library}>
              COMPONENT wheel)
    endforeach()
  endif()
endforeach()
install(TARGETS syncprove_cupti syncprove_redirect syncprove_stand_in
        DESTINATION ${SKBUILD_DATA_DIR}/${command_libraries} COMPONENT wheel)
foreach(library lz4 zstd)
  file(REAL_PATH ${${library}_LIBRARY} path)
  foreach(folder syncprove/lib ${SKBUILD_DATA_DIR}/${command_libraries})
    install(FILES ${path} DESTINATION ${folder} RENAME lib${library}.so.1 COMPONENT wheel)
  endforeach()
endforeach()
foreach(package liblz4-dev libzstd-dev
                libfmt-dev libhwy-dev libcli11-dev nlohmann-json3-dev libtomlplusplus-dev libxxhash-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME ${package}
          COMPONENT wheel OPTIONAL)
endforeach()
