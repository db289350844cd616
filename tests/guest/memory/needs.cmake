set_tests_properties(${folder} PROPERTIES LABELS unsanitized)
# The allocator counts freed blocks as in use while a thread caches them.
set_property(TEST ${folder} APPEND PROPERTY ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)

# The test of shapes keeps 32 programs alive. On a heap that other tests have fragmented, the bytes counted for those drift
# for some thousands of shapes before they settle, so it gets a process of its own.
get_test_property(${folder} ENVIRONMENT environment)
add_test(NAME ${folder}/shapes COMMAND ${target} --gtest_filter=*Shapes)
set_tests_properties(${folder}/shapes PROPERTIES LABELS unsanitized ENVIRONMENT "${environment}")
set_property(TEST ${folder} APPEND PROPERTY ENVIRONMENT GTEST_FILTER=-*Shapes)
