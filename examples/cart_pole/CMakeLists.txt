cornu_add_program(cart_pole examples/cart_pole)
target_link_libraries(cart_pole PRIVATE Threads::Threads)
