set_tests_properties(${folder} PROPERTIES LABELS unsanitized)
# The allocator counts freed blocks as in use while a thread caches them.
set_property(TEST ${folder} APPEND PROPERTY ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
