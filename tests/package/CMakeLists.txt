# A project outside the checkout that uses boule: from an installed package, or from the git URL in BOULE_GIT.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)

if(BOULE_GIT)
  include(FetchContent)
  FetchContent_Declare(boule GIT_REPOSITORY "${BOULE_GIT}" GIT_TAG "${BOULE_COMMIT}")
  FetchContent_MakeAvailable(boule)
else()
  find_package(boule 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp source.cpp)
target_link_libraries(consumer PRIVATE boule::boule)
target_compile_options(consumer PRIVATE -Wall -Wextra -Werror)
