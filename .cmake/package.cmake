include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/boule")
configure_package_config_file(.cmake/bouleConfig.cmake.in bouleConfig.cmake
  INSTALL_DESTINATION "${package_dir}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(bouleConfigVersion.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/boule TYPE INCLUDE)
install(FILES .cmake/targets.cmake "${PROJECT_BINARY_DIR}/bouleConfig.cmake"
  "${PROJECT_BINARY_DIR}/bouleConfigVersion.cmake" DESTINATION "${package_dir}")
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The boule authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libeigen3-dev, libxsimd-dev, libboost-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "nlohmann-json3-dev")
if(BOULE_BUILD_TOOL AND TARGET boule::modbus)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libmodbus5")
endif()
if(BOULE_BUILD_TOOL AND TARGET boule::xlsx)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libzip4, libpugixml1v5")
endif()
if(BOULE_BUILD_TOOL)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", tzdata")
endif()
include(CPack)
