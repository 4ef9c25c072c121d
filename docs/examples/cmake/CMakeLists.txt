cmake_minimum_required(VERSION 3.20)
project(words C)

find_package(Cilc REQUIRED)

cilc_add_library(words SHARED Words/Words.csproj)
add_executable(count count.c)
target_link_libraries(count PRIVATE words)

cilc_add_library(words_static STATIC Words/Words.csproj)
add_executable(count_static count.c)
target_compile_definitions(count_static PRIVATE WORDS_STATIC)
target_link_libraries(count_static PRIVATE words_static)
