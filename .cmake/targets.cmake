# Defines the boule:: targets, in the source tree and in an installed package alike.
# The caller sets boule_include_dir. An opt-in target exists only where its dependency is found.

if(TARGET boule::boule)
  return()
endif()

if(CMAKE_VERSION VERSION_LESS 4.4)
  message(FATAL_ERROR "boule needs CMake 4.4 or newer, not ${CMAKE_VERSION}")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "boule needs GCC 16 or newer, not ${CMAKE_CXX_COMPILER_VERSION}")
endif()

function(boule_add_target name)
  add_library(boule::${name} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(boule::${name} INTERFACE ${ARGN})
endfunction()

# Asking find_package for a version would skip newer major versions in silence.
find_package(Eigen3 REQUIRED CONFIG GLOBAL)
find_package(xsimd REQUIRED CONFIG GLOBAL)
if(Eigen3_VERSION VERSION_LESS 3.4 OR xsimd_VERSION VERSION_LESS 8.1)
  message(FATAL_ERROR "boule needs Eigen 3.4 and xsimd 8.1 or newer, not ${Eigen3_VERSION} and ${xsimd_VERSION}")
endif()
find_path(BOULE_BOOST_INCLUDE_DIR boost/math/special_functions.hpp REQUIRED)

# Only xsimd's headers are taken: Debian's target also names xtl, which is not needed and may be absent.
get_target_property(xsimd_headers xsimd INTERFACE_INCLUDE_DIRECTORIES)
boule_add_target(dependencies Eigen3::Eigen)
target_include_directories(boule::dependencies INTERFACE ${xsimd_headers} "${BOULE_BOOST_INCLUDE_DIR}")

boule_add_target(boule boule::dependencies)
target_include_directories(boule::boule INTERFACE "${boule_include_dir}")
target_compile_features(boule::boule INTERFACE cxx_std_23)

find_package(nlohmann_json QUIET CONFIG GLOBAL)
if(TARGET nlohmann_json::nlohmann_json)
  boule_add_target(io boule::boule nlohmann_json::nlohmann_json)
endif()

find_path(BOULE_ASIO_INCLUDE_DIR asio/serial_port.hpp)
if(BOULE_ASIO_INCLUDE_DIR AND TARGET boule::io)
  boule_add_target(serial boule::io)
  target_include_directories(boule::serial INTERFACE "${BOULE_ASIO_INCLUDE_DIR}")
endif()

# A compiled library, searched for under BOULE_BACKENDS_PREFIX too.
function(boule_add_library_target name base header library)
  string(TOUPPER "BOULE_${name}" key)
  find_path(${key}_INCLUDE_DIR "${header}" HINTS "${BOULE_BACKENDS_PREFIX}/include" PATH_SUFFIXES ${library} lib${library})
  find_library(${key}_LIBRARY ${library} HINTS "${BOULE_BACKENDS_PREFIX}/lib")
  if(NOT (${key}_INCLUDE_DIR AND ${key}_LIBRARY AND TARGET ${base}))
    return()
  endif()
  boule_add_target(${name} ${base} "${${key}_LIBRARY}")
  target_include_directories(boule::${name} INTERFACE "${${key}_INCLUDE_DIR}")
endfunction()

boule_add_library_target(modbus boule::io modbus.h modbus)
find_package(pugixml QUIET CONFIG GLOBAL)
if(TARGET pugixml::pugixml)
  boule_add_library_target(xlsx boule::boule zip.h zip)
  if(TARGET boule::xlsx)
    target_link_libraries(boule::xlsx INTERFACE pugixml::pugixml)
  endif()
endif()
boule_add_library_target(xgboost boule::boule xgboost/c_api.h xgboost)
boule_add_library_target(lightgbm boule::boule LightGBM/c_api.h _lightgbm)
boule_add_library_target(libsvm boule::boule svm.h svm)
